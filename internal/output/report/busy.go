package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// withBusyNotes adds to the note of each figure, and of each of its parts, if the machine had other work.
func withBusyNotes(notes map[string]string, seen facts.Observation) map[string]string {
	if seen.Busy == 0 {
		return notes
	}
	busy := fmt.Sprintf("on a busy machine, whose CPU was %.0f%% in use while the lab rested", 100*seen.Busy)
	all := map[string]string{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(seen.Figures)), maps.Keys(seen.Rounds)) {
		all[name] = strings.TrimPrefix(notes[name]+"; "+busy, "; ")
	}
	return all
}
