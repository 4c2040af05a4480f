package consume

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

// quota holds a consumer to its stop_after. The broker sends a message for each one that is finished, and one that is
// sent and given back counts as redelivered. So the consumer must not open its window past that number.
type quota struct {
	consumer *consumer

	mu       sync.Mutex
	withheld []uint64     // the acks that are kept back; guarded by mu
	kept     atomic.Int64 // counts them
}

// applies reports whether the consumer must take care not to get too much. Reading a stream takes nothing.
func (q *quota) applies() bool {
	c := q.consumer
	return c.options.StopAfter > 0 && len(c.tags) > 0 && c.queue.Kind != queue.Stream
}

// wouldOverdraw reports whether finishing one more message lets the broker send past the quota.
func (q *quota) wouldOverdraw() bool {
	c := q.consumer
	return q.applies() && !c.cancelled.Load() && c.window > 0 && c.finished.Load()+c.window >= c.pump.Quota()
}

// withhold keeps an ack back until the consumer has been cancelled.
func (q *quota) withhold(tag uint64) bool {
	if !q.applies() {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.wouldOverdraw() {
		return false
	}
	q.withheld = append(q.withheld, tag)
	q.kept.Add(1)
	return true
}

// release sends the withheld acks.
func (q *quota) release() (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, tag := range q.withheld {
		err = errors.Join(err, q.consumer.ack(tag))
		q.kept.Add(-1)
	}
	q.withheld = nil
	return err
}

// catchUp is called before a nack, which cannot be kept back as an ack can. It takes what the queue has for the
// consumer, and cancels it if that fills the quota.
func (q *quota) catchUp() error {
	c := q.consumer
	if !q.wouldOverdraw() {
		return nil
	}
	return kit.Until(c.pump.Life(), func() (bool, error) {
		n, err := c.counter.Count(c.pump.Life(), c.queue, *c.part.Load())
		if err == nil {
			err = c.conn.RoundTrip(c.pump.Life(), c.channel)
		}
		if err == nil && c.pump.Arrived() >= c.pump.Quota() {
			return true, c.stop(c.pump.Life())
		}
		return n.Ready == 0 || !c.hasRoom() || c.queue.SingleActive, err
	})
}

// giveBack returns a message that came past the quota all the same.
func (q *quota) giveBack(tag uint64, d drivers.Delivery) {
	c := q.consumer
	c.vhost.Evidence.Note("A message came past stop_after and was given back. The lab leaves that out of its later deliveries.")
	c.registry.givenBack.add(c.queue, *c.part.Load(), d)
	_ = c.nack(tag, true) // a broken connection is reported by Lost
}
