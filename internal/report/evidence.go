package report

import (
	"strings"

	"github.com/brokerlab/brokerlab/internal/facts"
)

// Evidence is what a result rests on, bounded in size.
type Evidence struct {
	Calls []facts.Call `json:"calls,omitempty"`
	Notes []string     `json:"notes,omitempty"`
}

func newEvidence(seen facts.Observation) *Evidence {
	return &Evidence{Calls: seen.Calls, Notes: distinct(seen.Notes)}
}

// distinct drops repeats, and keeps the order.
func distinct(texts []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			kept = append(kept, strings.ToValidUTF8(text, "\uFFFD"))
		}
	}
	return kept
}
