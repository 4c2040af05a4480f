package schedule

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

type values = map[string]facts.Value

func TestMedians(t *testing.T) {
	spread := map[string][]float64{}
	got := medians("", []values{
		{"rate": 30, "latency": values{"p50": 0.5}, "patchy": 1},
		{"rate": 10, "latency": values{"p50": 2.5}, "patchy": nil},
		{"rate": 20, "latency": values{"p50": 1.5}, "patchy": nil},
	}, spread)
	if diff := cmp.Diff(values{"rate": 20, "latency": values{"p50": 1.5}, "patchy": nil}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string][]float64{"rate": {30, 10, 20}, "latency.p50": {0.5, 2.5, 1.5}}, spread); diff != "" {
		t.Error(diff)
	}
}

func TestTheMedianOfTwoRoundsFavoursNeither(t *testing.T) {
	if got := medians("", []values{{"ratio": 3.27}, {"ratio": 14.1}}, map[string][]float64{}); got["ratio"] != 8.685 {
		t.Errorf("got %v", got)
	}
}
