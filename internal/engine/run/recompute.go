package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/lastread"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Recompute works out a cell's facts and figures again from what an earlier run of the same steps recorded.
// It starts no broker. The error names a reading that the scenario needs and that run never took.
func Recompute(ctx context.Context, cell Cell, saved facts.Observation) (facts.Observation, error) {
	if !saved.Whole && saved.Status != facts.Refused {
		if saved.TimeUp {
			early := newAnswers(&cell, func(string) {})
			if err := early.retake(ctx, saved.History); err == nil {
				saved.Early = early.facts
			}
		}
		return saved, nil
	}
	if saved.Whole {
		if err := checkReadings(cell.Scenario, saved); err != nil {
			return saved, err
		}
	}
	notes := slices.Clone(saved.Notes)
	a := newAnswers(&cell, func(note string) { notes = append(notes, note) })
	err := a.retake(ctx, saved.History)
	if err == nil && saved.Whole {
		err = a.takeLast(ctx, saved.History)
	} else if err == nil {
		err = &drivers.Refusal{Code: saved.Code, Words: saved.Reason}
	}
	seen := a.conclude(err)
	if cell.Scenario.Rounds > 0 && saved.Whole {
		notes = append(notes, "These figures are of the last round alone, as only its history was saved.")
	}
	seen.Notes, seen.Calls, seen.Emulated, seen.History, seen.Took = notes, saved.Calls, saved.Emulated, saved.History, saved.Took
	seen.Reruns = saved.Reruns
	return seen, nil
}

// retake takes the values of the record and measure steps, each from as much of the history as it had.
func (a *answers) retake(ctx context.Context, history facts.History) error {
	steps := a.cell.Scenario.StepsFor(a.cell.Target)
	for event := range history.All() {
		if !event.OK() || event.N < 1 || int(event.N) > len(steps) {
			continue
		}
		step := steps[event.N-1]
		if do, ok := step.Do.(scenario.Record); ok {
			if err := a.take(ctx, history.First(int(event.Value)), step.Word, do.Facts); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkReadings(s *scenario.Scenario, saved facts.Observation) error {
	for _, counter := range lastread.NeedsOf(s).Counters {
		if !slices.Contains(saved.Counters, counter) {
			return fmt.Errorf("it needs %s(%s) at the end, which that run never read", counter.Counter, counter.Queue)
		}
	}
	needs, history := lastread.NeedsOf(s), saved.History
	if !needs.Read() {
		return nil
	}
	withBodies := map[string]bool{}
	for event := range history.All() {
		if event.Kind == facts.ReadBack {
			withBodies[history.Text(event.Queue)] = event.WithBodies()
		}
	}
	if needs.EveryQueue && !saved.EveryQueue && len(withBodies) == 0 {
		return errors.New("it needs the last read of every queue, which that run never made")
	}
	queues, _ := account.ToRead(history, needs.Names(history)...)
	for _, queue := range queues {
		switch bodies, read := withBodies[queue]; {
		case !read:
			return fmt.Errorf("it needs the last read of %s, which that run never made", queue)
		case !bodies && slices.Contains(needs.Bodies, queue):
			return fmt.Errorf("it needs the bodies in %s, which that run's last read left out", queue)
		}
	}
	return nil
}
