package schedule_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

// tallied counts launches and faults, and can make a fault fail.
type tallied struct {
	launch.Launcher
	starts, faults atomic.Int32
	faultErr       error
}

func (l *tallied) Start(ctx context.Context, spec launch.Spec) (launch.Cluster, error) {
	l.starts.Add(1)
	cluster, err := l.Launcher.Start(ctx, spec)
	return talliedCluster{cluster, l}, err
}

type talliedCluster struct {
	launch.Cluster
	tally *tallied
}

func (c talliedCluster) Apply(ctx context.Context, order launch.Order) error {
	c.tally.faults.Add(1)
	return errors.Join(c.Cluster.Apply(ctx, order), c.tally.faultErr)
}

const restartScenario = `
steps:
  - queue: {name: work, topics: [jobs]}
  - publish: {topic: jobs, count: 2}
  - restart: {node: 1}
observe:
  lost: fate("work").lost
`

func TestCellsMeetAFaultTogether(t *testing.T) {
	t.Parallel()
	launcher := &tallied{Launcher: celltest.Local(t)}
	seen := celltest.Run(t, launcher, celltest.Cells(t, "nats-core nats-jetstream", restartScenario))
	celltest.WantFacts(t, seen[0], values{"lost": 2})
	celltest.WantFacts(t, seen[1], values{"lost": 0})
	if starts, faults := launcher.starts.Load(), launcher.faults.Load(); starts != 1 || faults != 1 {
		t.Errorf("%d launches and %d faults, want one of each", starts, faults)
	}
}

func TestAFaultThatDoesNotTakeHoldGivesNoFact(t *testing.T) {
	t.Parallel()
	launcher := &tallied{Launcher: celltest.Local(t), faultErr: errors.New("node 1 still answers")}
	seen := celltest.Run(t, launcher, celltest.Cells(t, "nats-jetstream", restartScenario))[0]
	if seen.Status != facts.Inconclusive || !strings.Contains(seen.Reason, "node 1 still answers") || seen.Facts != nil {
		t.Errorf("%s %q with %v", seen.Status, seen.Reason, seen.Facts)
	}
}

func TestACellThatWantsAnotherNodeRunsAlone(t *testing.T) {
	t.Parallel()
	const text = `
nodes: 3
steps:
  - queue: {name: work, topics: [jobs], node: NODE}
  - publish: {topic: jobs, count: 2}
  - pause: {leader_of: work}
  - resume: {}
observe:
  lost: fate("work").lost
`
	var cells []run.Cell
	for _, node := range []string{"1", "2"} {
		cells = append(cells, celltest.Cells(t, "nats-jetstream", strings.Replace(text, "NODE", node, 1))...)
	}
	launcher := &tallied{Launcher: celltest.Local(t)}
	for i, seen := range celltest.Run(t, launcher, cells) {
		celltest.WantFacts(t, seen, values{"lost": 0})
		if node := celltest.Events(seen.History, facts.Fault)[0].Value; node != int64(i+1) {
			t.Errorf("the queue on node %d saw node %d paused", i+1, node)
		}
	}
	if starts := launcher.starts.Load(); starts != 2 {
		t.Errorf("%d launches, want 2", starts)
	}
}
