package consume

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streams"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// traffic is the one source of what the barrier must know has happened. Nothing reports to it: it reads the parts
// through which each kind of event has to pass.
type traffic struct {
	vhost      *vhost.Vhost
	conns      *vhost.Conns
	directory  *queue.Directory
	publishers *publish.Pool
	readers    *streams.Readers
	registry   *Registry
}

// disturbances grows with each event whose effect can be on its way while every count stands still.
func (t *traffic) disturbances() int64 {
	return t.conns.Disturbances() + // a message given back or a consumer cancelled, as seen on the wire
		t.registry.departures() + t.readers.Departures() +
		t.directory.Edits() +
		t.publishers.Unconfirmed()
}

// moved grows with every delivery, every ack and every batch that is published.
func (t *traffic) moved() int64 {
	return t.publishers.Batches() + movedBy(t.registry.live()) + t.readers.Live().Moved()
}

func movedBy(consumers []*consumer) (sum int64) {
	for _, c := range consumers {
		sum += c.pump.Arrived() + c.finished.Load()
	}
	return sum
}

// busyTries is how often a proof is tried while messages flow. Counts may then never meet.
const busyTries = 8

// untilStill repeats a proof until it holds. It gives up, and returns false, only while the cell's own
// traffic or its faults may keep the proof from ever holding.
func (t *traffic) untilStill(ctx context.Context, prove func() (bool, error)) (held bool, err error) {
	busy, last := 0, t.moved()
	err = kit.Until(ctx, func() (_ bool, err error) {
		held, err = prove()
		if now := t.moved(); now != last || t.vhost.Plan.Faults {
			busy, last = busy+1, now
		}
		return held || busy == busyTries, err
	})
	return held, err
}
