package rabbitmq

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// debts are the deliveries that a consumer has yet to answer. It is safe for concurrent use.
type debts struct {
	mu    sync.Mutex
	byTag map[uint64]drivers.Delivery
	added int64
}

func (b *debts) add(tag uint64, d drivers.Delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byTag == nil {
		b.byTag = map[uint64]drivers.Delivery{}
	}
	d.Receipt = nil
	b.byTag[tag], b.added = d, b.added+1
}

func (b *debts) settle(tag uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byTag, tag)
}

func (b *debts) settleUpTo(last uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.byTag, func(tag uint64, _ drivers.Delivery) bool { return tag <= last })
}

// list returns the debts in order of arrival, if that many deliveries have been added.
func (b *debts) list(arrived int64) (deliveries []drivers.Delivery, whole bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.added < arrived {
		return nil, false
	}
	for _, tag := range slices.Sorted(maps.Keys(b.byTag)) {
		deliveries = append(deliveries, b.byTag[tag])
	}
	return deliveries, true
}

// keepsDebts is false where the broker lends nothing, and where the work for each message would be measured.
func (c *consumer) keepsDebts() bool {
	return !c.options.AutoAck && c.queue.kind != streamKind && !c.cell.Plan.Timed
}

func (c *consumer) Unanswered(ctx context.Context) (deliveries []drivers.Delivery, err error) {
	// The broker may have taken back what a silent consumer has, and a queue that has gone has lent nothing.
	now := c.topology.known(c.queue.name)
	if !c.keepsDebts() || c.conn.Hushed() || c.ended() || now != nil && (now.gone || now.incarnation != c.queue.incarnation) {
		return nil, nil
	}
	err = c.collect(ctx)
	if err == nil {
		err = wait.Until(ctx, func() (whole bool, _ error) {
			deliveries, whole = c.debts.list(c.arrived())
			return whole || c.channel.IsClosed(), nil
		})
	}
	if c.channel.IsClosed() {
		return nil, nil
	}
	return deliveries, err
}

// collect returns once the client has what the queue has sent it, also in answer to its own last acks.
func (c *consumer) collect(ctx context.Context) error {
	if err := c.release(); err != nil {
		return err
	}
	if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
		return err
	}
	// Under faults the queue may not answer, and waiting for it would put off a crash.
	if c.cell.Plan.Faults || !c.hasRoom() {
		return nil
	}
	var err error
	if c.queue.kind == quorumKind {
		err = c.counter.flushLog(ctx, c.queue, *c.part.Load())
	} else {
		_, err = c.counter.count(ctx, c.queue, *c.part.Load())
	}
	if err != nil {
		return err
	}
	return c.flush(ctx)
}
