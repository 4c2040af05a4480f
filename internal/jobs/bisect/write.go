package bisect

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

// WriteJSON writes the outcome for programs.
func (o Bisection) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(o)
}

// WriteText tells the outcome in words, with all that the search could not see.
func (o Bisection) WriteText(w io.Writer) {
	line := func(indent, format string, values ...any) {
		fmt.Fprintln(w, indent+render.Plain(fmt.Sprintf(format, values...)))
	}
	cell := o.Scenario + " on " + o.Target
	for _, change := range o.Changes {
		line("", "%s changes between %s and %s", cell, change.From, change.To)
		for _, sentence := range diff.Sentences(change.Differences) {
			line("  ", "%s", sentence)
		}
		if len(change.SteppedOver) > 0 {
			line("  ", "it may have come with %s, which could not run", strings.Join(change.SteppedOver, " or "))
		}
		if change.Command != "" {
			line("  ", "repeat: %s", change.Command)
		}
	}
	tried := make([]string, len(o.Tried))
	for i, trial := range o.Tried {
		tried[i] = trial.Version
	}
	switch {
	case len(tried) < 2:
		line("", "Cannot tell whether %s changes: fewer than two versions could run.", cell)
	case len(o.Changes) == 0:
		line("", "%s is %s, with no change, at %s.", cell, o.Tried[0].Status, strings.Join(tried, ", "))
	default:
		line("", "Tried %s.", strings.Join(tried, ", "))
	}
	for _, failure := range o.SteppedOver {
		line("", "Stepped over %s: %s", failure.Version, failure.Reason)
	}
	if len(o.Untried) > 0 {
		line("", "Left untried: %s. Behaviour can change and change back between two versions that agree; --scan tries every one.",
			strings.Join(o.Untried, ", "))
	}
}
