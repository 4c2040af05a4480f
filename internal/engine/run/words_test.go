package run_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

func TestEveryWordIsKnownToBothDrivers(t *testing.T) {
	words := run.Words()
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

func TestAWordThatIsNotListedSkipsTheCell(t *testing.T) {
	const queue = "  - queue: {name: q, topics: [a]}\n"
	for word, steps := range map[drivers.Word]string{
		"exists":              queue + "  - await: exists('q')\n",
		"diverged":            queue + "  - record: {apart: diverged('q')}\n",
		"leader_of":           queue + "  - kill: {leader_of: q}\n",
		"queue.backoff":       "  - queue: {name: q, topics: [a], backoff: [1s]}\n",
		"purge":               queue + "  - purge: q\n",
		"consumer.keep_alive": queue + "  - consumer: {name: c, queue: q, work: 1s, keep_alive: 100ms}\n",
		"on_message.retry":    queue + "  - consumer: {name: c, queue: q, on_message: {if: n == 1, do: {retry: [1s]}}}\n",
		"publish.atomic":      queue + "  - publish: {topic: a, count: 2, atomic: commit}\n",
	} {
		cells := celltest.Cells(t, "nats-jetstream", "steps:\n"+steps+"observe: {left: stored('q')}")
		without(&cells[0].Broker, word)
		if seen := celltest.Run(t, celltest.Local(t), cells)[0]; seen.Status != facts.Skipped || !strings.Contains(seen.Reason, string(word)) {
			t.Errorf("%s: the cell is %s: %s", word, seen.Status, seen.Reason)
		}
	}
}

func without(broker *drivers.Broker, word drivers.Word) {
	broker.Words = slices.DeleteFunc(slices.Clone(broker.Words), func(listed drivers.Word) bool { return listed == word })
}

// bare is a session that has lost its extras, and whose subscriptions and receipts have too.
type bare struct{ drivers.Session }

func (b bare) Subscribe(ctx context.Context, consumer drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	sub, err := b.Session.Subscribe(ctx, consumer, func(d drivers.Delivery) {
		d.Receipt = struct{ drivers.Receipt }{d.Receipt}
		handle(d)
	})
	return struct{ drivers.Subscription }{sub}, err
}

func TestWordsAndExtrasMustAgree(t *testing.T) {
	t.Parallel()
	strip := func(b *drivers.Broker) {
		celltest.WrapSessions(b, func(s drivers.Session) drivers.Session { return bare{s} })
	}
	var cells []run.Cell
	var wants []string
	for _, test := range []struct {
		steps  string
		change func(*drivers.Broker)
		want   string
	}{
		{"- purge: q", strip, "lists the word purge, but has no SessionExtras.Change"},
		{"- consumer: {name: c, queue: q}\n- stall: c", strip, "lists the word stall, but has no SubscriptionExtras.Stall"},
		{"- consumer: {name: c, queue: q, on_message: ack-all}\n- publish: {topic: a}", strip, "has no ReceiptExtras.AckAll"},
		{"", func(b *drivers.Broker) { without(b, "fetch") }, "has SessionExtras.Fetch, but does not list fetch"},
		{"", func(b *drivers.Broker) { b.Words = nil }, "lists no words"},
	} {
		cell := celltest.Cells(t, "nats-jetstream", "steps:\n- queue: {name: q, topics: [a]}\n"+test.steps+"\nobserve: {left: stored('q')}")[0]
		test.change(&cell.Broker)
		cells, wants = append(cells, cell), append(wants, test.want)
	}
	for i, seen := range celltest.Run(t, celltest.Local(t), cells) {
		if seen.Status != facts.Error || !strings.Contains(seen.Reason, wants[i]) {
			t.Errorf("the cell is %s (%s), want an error with %q", seen.Status, seen.Reason, wants[i])
		}
	}
}
