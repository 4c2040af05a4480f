package run

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

func TestAccountingCatchesARealLoss(t *testing.T) {
	t.Parallel()
	wantFacts(t, observe(t, "nats-jetstream", `
steps:
  - queue: {name: disk, topics: [kept]}
  - queue: {name: memory, topics: [fleeting], durable: false}
  - publish: {topic: kept, count: 2}
  - publish: {topic: fleeting, count: 3}
  - kill: {}
  - restart: {}
observe:
  stored: fates("disk", "memory").stored
  lost: fates("disk", "memory").lost
`), values{"stored": []int{1, 2}, "lost": []int{3, 4, 5}})
}

func TestClientsComeBackAfterAKill(t *testing.T) {
	t.Parallel()
	seen := observe(t, "nats-jetstream", `
steps:
  - queue: {name: work, topics: [jobs], ack_timeout: 1s}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs, count: 100000, rate: 200, background: true, as: load}
  - await: len(acked("worker")) >= 5
  - kill: {}
  - restart: {as: back}
  - await: deliveries("worker")[-1].at > step("back").at + step("back").took + 200
  - stop: load
observe:
  lost: fate("work").lost
  left_over: fate("work").stored
`)
	wantFacts(t, seen, values{"lost": 0, "left_over": 0})
	back := map[string]bool{}
	for _, event := range eventsOf(seen.History, facts.Reconnected) {
		back[seen.History.Text(event.Actor)] = true
	}
	if !back["worker"] || !back["load"] {
		t.Errorf("the history shows these reconnecting: %v", back)
	}
}

func TestAPublishWithNoAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	wantFacts(t, observe(t, "nats-jetstream", `
steps:
  - queue: {name: work, topics: [jobs]}
  - publish: {topic: jobs, count: 2, rate: 0.5, timeout: 1s, background: true, as: load}
  - await: len(sent("confirmed")) == 1
  - pause: {}
  - await: step("load").ok == false
  - kill: {}
  - restart: {}
observe:
  stored: fates("work").stored
  unknown: fates("work").unknown
  lost: fates("work").lost
`), values{"stored": []int{1}, "unknown": []int{2}, "lost": []int{}})
}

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

func (c talliedCluster) Apply(ctx context.Context, faultRequest launch.Order) error {
	c.tally.faults.Add(1)
	return errors.Join(c.Cluster.Apply(ctx, faultRequest), c.tally.faultErr)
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
	launcher := &tallied{Launcher: local(t)}
	seen := runCells(t, launcher, cellsOf(t, "nats-core nats-jetstream", restartScenario))
	wantFacts(t, seen[0], values{"lost": 2})
	wantFacts(t, seen[1], values{"lost": 0})
	if starts, faults := launcher.starts.Load(), launcher.faults.Load(); starts != 1 || faults != 1 {
		t.Errorf("%d launches and %d faults, want one of each", starts, faults)
	}
}

func TestAFaultThatDoesNotTakeHoldGivesNoFact(t *testing.T) {
	t.Parallel()
	launcher := &tallied{Launcher: local(t), faultErr: errors.New("node 1 still answers")}
	seen := runCells(t, launcher, cellsOf(t, "nats-jetstream", restartScenario))[0]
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
	var cells []Cell
	for _, node := range []string{"1", "2"} {
		cells = append(cells, cellsOf(t, "nats-jetstream", strings.Replace(text, "NODE", node, 1))...)
	}
	launcher := &tallied{Launcher: local(t)}
	for i, seen := range runCells(t, launcher, cells) {
		wantFacts(t, seen, values{"lost": 0})
		if node := eventsOf(seen.History, facts.Fault)[0].Value; node != int64(i+1) {
			t.Errorf("the queue on node %d saw node %d paused", i+1, node)
		}
	}
	if starts := launcher.starts.Load(); starts != 2 {
		t.Errorf("%d launches, want 2", starts)
	}
}
