package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func TestEveryFigureOfABusyMachineSaysSo(t *testing.T) {
	seen := facts.Observation{
		Status:  facts.Observed,
		Figures: map[string]facts.Value{"rate": 5, "latency": map[string]facts.Value{"p50": 1}},
		Rounds:  map[string][]float64{"rate": {5}, "latency.p50": {1}},
	}
	if notes := NewResult(&scenario.Scenario{}, "t", "1.0.0", seen).FigureNotes; len(notes) > 0 {
		t.Errorf("on a quiet machine: %v", notes)
	}
	seen.Busy = 0.5
	const note = "on a busy machine, whose CPU was 50% in use while the lab rested"
	want := map[string]string{"rate": note, "latency": note, "latency.p50": note}
	if diff := cmp.Diff(want, NewResult(&scenario.Scenario{}, "t", "1.0.0", seen).FigureNotes); diff != "" {
		t.Error(diff)
	}
}
