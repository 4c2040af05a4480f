package decide

import (
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// NewVocabulary gathers the scenarios and facts that a report or the catalogue knows. A fact that only
// the catalogue has is null in the report, and leaves a need unknown.
func NewVocabulary(r *report.Report, catalogue []*scenario.Scenario) Vocabulary {
	known := Vocabulary{}
	for _, s := range catalogue {
		known[s.ID] = factsOf(s)
	}
	for _, cell := range r.Results {
		names := known[cell.Scenario]
		if cell.Status == facts.Observed { // another may have stopped before it had them all
			names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(cell.Facts)))))
		}
		known[cell.Scenario] = names
	}
	return known
}

func factsOf(s *scenario.Scenario) []string {
	taken := slices.Clone(s.Observe)
	for _, step := range s.Steps {
		if record, ok := step.Do.(scenario.Record); ok && step.Word == "record" { // a measure step takes figures
			taken = append(taken, record.Facts...)
		}
	}
	names := make([]string, len(taken))
	for i, fact := range taken {
		names[i] = fact.Name
	}
	return names
}
