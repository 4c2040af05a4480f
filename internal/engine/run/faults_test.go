package run_test

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

func TestAccountingCatchesARealLoss(t *testing.T) {
	t.Parallel()
	celltest.WantFacts(t, celltest.Observe(t, "nats-jetstream", `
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
	seen := celltest.Observe(t, "nats-jetstream", `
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
	celltest.WantFacts(t, seen, values{"lost": 0, "left_over": 0})
	back := map[string]bool{}
	for _, event := range celltest.Events(seen.History, facts.Reconnected) {
		back[seen.History.Text(event.Actor)] = true
	}
	if !back["worker"] || !back["load"] {
		t.Errorf("the history shows these reconnecting: %v", back)
	}
}

func TestAPublishWithNoAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	celltest.WantFacts(t, celltest.Observe(t, "nats-jetstream", `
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
