package run_test

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

// A driver may survey only the queue that a step has added. The fates must be those that a whole survey gives.
func TestQueuesThatComeBetweenPublishesAreAccountedFor(t *testing.T) {
	const text = `
format: 1
id: in-turn
steps:
  - queue: {name: first, topics: [first]}
  - publish: {topic: first}
  - queue: {name: capped, topics: [capped], max_length: 2}
  - publish: {topic: capped, count: 3}
  - queue: {name: dead}
  - queue: {name: picky, topics: [picky], dead_letter: dead}
  - publish: {topic: picky}
  - queue: {name: another, topics: [another]}
  - publish: {topic: first}
  - consumer: {name: worker, queue: picky, on_message: reject}
  - await: stored("dead") == 1
observe:
  first: fates("first").stored
  capped: fates("capped").stored
  dead: fates("picky").dead_lettered
  another: fates("another").stored
  lost: fates("first", "picky").lost
`
	both := []drivers.Broker{nats.Broker(), rabbitmq.Broker()}
	s, err := scenario.Parse("in-turn.yaml", []byte(text), both)
	if err != nil {
		t.Fatal(err)
	}
	cells := run.Matrix([]*scenario.Scenario{s}, both, []string{"nats-jetstream", "rabbitmq-classic"}, run.DefaultVersions(both))
	for _, seen := range celltest.Run(t, celltest.Local(t), cells) {
		celltest.WantFacts(t, seen, values{"first": []int{1, 6}, "capped": []int{3, 4}, "dead": []int{5}, "another": []int{}, "lost": []int{}})
	}
}
