package schedule

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// measure runs a cell once or, if it has rounds, once to warm up and then round by round. The error is what
// ended it early, and is already in the observation.
func (d *deployment) measure(ctx context.Context, e *entry) (seen facts.Observation, err error) {
	began := time.Now()
	var rounds []map[string]facts.Value
	var agreed map[string]facts.Value
	var busy float64
	lookAtLoad := func() {
		if e.Plan.Timed && busy == 0 {
			busy = loadAtRest(ctx, cpuInUse)
		}
	}
	for i, name := range e.names {
		if i > 0 || len(e.names) == 1 { // the warm-up gives no figure
			lookAtLoad()
		}
		if seen, err = run.Run(ctx, e.Cell, d.place(e, name)); err != nil {
			return seen, err
		}
		if i > 0 && !maps.EqualFunc(agreed, seen.Facts, facts.Equal) {
			seen.Status, seen.Facts, seen.Whole = facts.Inconclusive, nil, false
			seen.Reason = "its rounds gave different facts; what varies belongs under measure"
			return seen, nil
		}
		agreed = seen.Facts
		if i > 0 {
			rounds = append(rounds, seen.Figures)
		}
		if i+1 < len(e.names) {
			seen = facts.Observation{} // frees the history before the next one grows
		}
	}
	if len(rounds) > 0 {
		seen.Rounds = map[string][]float64{}
		seen.Figures = medians("", rounds, seen.Rounds)
	}
	lookAtLoad()
	seen.Took, seen.Busy = time.Since(began), busy
	return seen, nil
}

// medians folds the figures of several rounds into one set, and lists each number's values in spread.
// What is not a number in every round stands as it was in the last.
func medians(prefix string, rounds []map[string]facts.Value, spread map[string][]float64) map[string]facts.Value {
	folded := maps.Clone(rounds[len(rounds)-1])
	for name := range folded {
		var numbers []float64
		var nested []map[string]facts.Value
		for _, figures := range rounds {
			switch value := figures[name].(type) {
			case int:
				numbers = append(numbers, float64(value))
			case float64:
				numbers = append(numbers, value)
			case map[string]facts.Value:
				nested = append(nested, value)
			}
		}
		switch len(rounds) {
		case len(numbers):
			spread[prefix+name] = numbers
			sorted := slices.Sorted(slices.Values(numbers))
			middle := (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
			folded[name] = facts.Normalize(math.Round(middle*1e6) / 1e6) // halving leaves digits that were never measured
		case len(nested):
			folded[name] = medians(prefix+name+".", nested, spread)
		}
	}
	return folded
}
