package run

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func TestEveryWordCanBeRun(t *testing.T) {
	steps, _ := scenario.Language()
	for word, do := range steps {
		if operations[reflect.TypeOf(do)].take == nil {
			t.Errorf("the step %s has no entry in operations", word)
		}
		if fault, isFault := do.(scenario.Fault); isFault && !launch.Knows(fault.Kind) {
			t.Errorf("the fault %s has no entry in package launch", word)
		}
	}
	for _, verb := range scenario.Verbs() {
		if actionHandlers[verb] == nil {
			t.Errorf("the action %s has no entry in actionHandlers", verb)
		}
	}
}

func TestEveryWordIsKnownToBothDrivers(t *testing.T) {
	_, words := scenario.Language()
	for _, broker := range []drivers.Broker{nats.Broker(), rabbitmq.Broker()} {
		for _, word := range words {
			if !slices.Contains(broker.Words, word) {
				t.Errorf("%s does not list %s: serve it, or turn it down in Supports, and then list it", broker.Name, word)
			}
		}
		for _, word := range broker.Words {
			if !slices.Contains(words, word) {
				t.Errorf("%s lists %s, which the language lacks", broker.Name, word)
			}
		}
	}
}

func TestADriverWithNoListSkipsLaterWords(t *testing.T) {
	const queue = "  - queue: {name: q, topics: [a]}\n"
	for word, steps := range map[string]string{
		"queue.backoff":       "  - queue: {name: q, topics: [a], backoff: [1s]}\n",
		"purge":               queue + "  - purge: q\n",
		"consumer.keep_alive": queue + "  - consumer: {name: c, queue: q, work: 1s, keep_alive: 100ms}\n",
		"on_message.retry":    queue + "  - consumer: {name: c, queue: q, on_message: {if: n == 1, do: {retry: [1s]}}}\n",
		"publish.atomic":      queue + "  - publish: {topic: a, count: 2, atomic: commit}\n",
	} {
		cells := cellsOf(t, "nats-jetstream", "steps:\n"+steps+"observe: {left: stored('q')}")
		cells[0].Broker.Words = nil
		if seen := runCells(t, local(t), cells)[0]; seen.Status != facts.Skipped || !strings.Contains(seen.Reason, word) {
			t.Errorf("%s: the cell is %s: %s", word, seen.Status, seen.Reason)
		}
	}
}
