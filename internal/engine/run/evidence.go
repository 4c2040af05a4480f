package run

import (
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// maxEvidence bounds each list, for a scenario with a thousand consumers or a call in a loop.
const maxEvidence = 200

// evidence is a cell's [drivers.Recorder].
type evidence struct {
	mu       sync.Mutex
	calls    []facts.Call
	notes    []string
	emulated []string
	cut      bool
}

func (e *evidence) Call(name, arguments string) {
	keep(e, &e.calls, facts.Call{Name: name, Arguments: arguments})
}

func (e *evidence) Note(text string) { keep(e, &e.notes, text) }

func (e *evidence) Emulated(recipe string) { keep(e, &e.emulated, recipe) }

func keep[T comparable](e *evidence, list *[]T, item T) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case slices.Contains(*list, item):
	case len(*list) < maxEvidence:
		*list = append(*list, item)
	default:
		e.cut = true
	}
}

func (e *evidence) addTo(seen *facts.Observation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen.Calls, seen.Notes, seen.Emulated = slices.Clone(e.calls), slices.Clone(e.notes), slices.Clone(e.emulated)
	if e.cut {
		seen.Notes = append(seen.Notes, "Further calls or notes were left out.")
	}
}
