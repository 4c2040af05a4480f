package schedule_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type values = map[string]facts.Value

// noLauncher is a machine on which no broker starts.
type noLauncher struct{ err error }

func (n noLauncher) Start(context.Context, launch.Spec) (launch.Cluster, error) { return nil, n.err }

func TestWithoutABroker(t *testing.T) {
	cells := celltest.Cells(t, "", "steps:\n- queue: {name: work, topics: [jobs], ttl: 1s}\nobserve: {one: 1}")
	for want, err := range map[facts.Status]error{
		facts.Error:   errors.Join(&drivers.Refusal{Code: "403", Words: "wrong password"}),
		facts.Skipped: drivers.Skipped("Not here."),
	} {
		seen := celltest.Run(t, noLauncher{err}, cells)
		if core, jetStream := seen[0].Status, seen[1].Status; core != facts.Unsupported || jetStream != want {
			t.Errorf("after %q the cells are %s and %s, want unsupported and %s", err, core, jetStream, want)
		}
	}
}

func TestRoundsLeaveOutTheWarmUp(t *testing.T) {
	seen := celltest.Observe(t, "nats-jetstream", `
rounds: 3
steps:
  - queue: {name: work, topics: [jobs]}
  - publish: {topic: jobs, count: 5}
observe: {kept: stored("work")}
measure: {sent: len(sent("confirmed"))}
`)
	celltest.WantFacts(t, seen, values{"kept": 5})
	if diff := cmp.Diff(map[string][]float64{"sent": {5, 5, 5}}, seen.Rounds); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyACostCellLooksAtTheMachine(t *testing.T) {
	defer func(measured func(context.Context) float64) { *schedule.CPUInUse = measured }(*schedule.CPUInUse)
	*schedule.CPUInUse = func(context.Context) float64 { return 0.75 }
	for head, want := range map[string]float64{"rounds: 2": 0.75, "tags: [cost]": 0.75, "": 0} {
		if seen := celltest.Observe(t, "nats-core", head+"\nsteps: [settle]\nobserve: {one: 1}\nmeasure: {two: 2}"); seen.Busy != want {
			t.Errorf("%q: the load is %v, want %v; the cell is %s %s", head, seen.Busy, want, seen.Status, seen.Reason)
		}
	}
}

func TestVersionsThatCannotBeVouchedFor(t *testing.T) {
	t.Parallel()
	cells := celltest.Cells(t, "nats-core", "steps: [settle]\nobserve: {one: 1}")
	cells[0].Broker.NewestTried = "2.10.0"
	if seen := celltest.Run(t, celltest.Local(t), cells)[0]; seen.Status != facts.Observed || !strings.Contains(strings.Join(seen.Notes, "\n"), "newer than 2.10.0") {
		t.Errorf("%s, with the notes %q", seen.Status, seen.Notes)
	}

	for step, want := range map[string]facts.Status{"{}": facts.Skipped, "{to: 2.10.27}": facts.Error} {
		cells = celltest.Cells(t, "nats-core", "versions: {nats: 2.99.0}\nsteps: [{upgrade: "+step+"}]\nobserve: {one: 1}")
		if seen := celltest.Run(t, noLauncher{errors.New("it was tried")}, cells)[0]; seen.Status != want {
			t.Errorf("a step down by %s is %s (%s), want %s", step, seen.Status, seen.Reason, want)
		}
	}
}
