package run

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// Secrets knows those of the cell's settings and programs.
func (c Cell) Secrets() secret.Mask {
	mask := c.Scenario.Secrets()
	for _, program := range c.Programs {
		mask = mask.And(program.Secrets)
	}
	return mask
}

// Shown is what the cell saw, with no secret in its words. Its facts, and the events that they rest on, are as they were.
func (r Record) Shown() facts.Observation {
	mask, seen := r.Cell.Secrets(), r.Seen
	seen.Reason, seen.Reruns = mask.Hide(seen.Reason), mask.HideAll(seen.Reruns)
	seen.Notes, seen.Calls = slices.Clone(seen.Notes), slices.Clone(seen.Calls)
	for i, note := range seen.Notes {
		if !strings.HasPrefix(note, facts.OutputNote) { // that was masked before its lines were cut
			seen.Notes[i] = mask.Hide(note)
		}
	}
	for i, call := range seen.Calls {
		seen.Calls[i] = facts.Call{Name: mask.Hide(call.Name), Arguments: mask.Hide(call.Arguments)}
	}
	return seen
}
