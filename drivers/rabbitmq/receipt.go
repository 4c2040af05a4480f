package rabbitmq

import (
	"context"
	"errors"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// receipt finishes a delivery that came over AMQP.
type receipt struct {
	consumer *consumer
	message  amqp.Delivery
	answered bool
}

// isExtra reports whether an answer is one more than the delivery is owed, so that it must not be counted.
func (r *receipt) isExtra() bool {
	extra := r.answered || r.consumer.options.AutoAck
	if r.answered = true; extra {
		r.consumer.subscriptions.disturbances.Add(1) // the broker is about to close the channel
	}
	return extra
}

func (r *receipt) Ack() error {
	c := r.consumer
	switch {
	case c.options.AutoAck && !c.options.Uses.Several:
		return nil
	case r.isExtra():
		return errors.Join(c.release(), c.channel.Ack(r.message.DeliveryTag, false))
	case c.withhold(r.message.DeliveryTag):
		return nil
	}
	return c.ack(r.message.DeliveryTag)
}

// AckAll leaves none of the channel's deliveries up to this one unanswered, and their tags count from 1.
func (r *receipt) AckAll() error {
	c := r.consumer
	c.evidence.Call("basic.ack", `{"multiple":true}`)
	if !r.isExtra() {
		defer c.subscriptions.disturbances.Add(1)
		defer raise(&c.finished, int64(r.message.DeliveryTag))
		c.debts.settleUpTo(r.message.DeliveryTag)
	}
	return c.channel.Ack(r.message.DeliveryTag, true)
}

func (r *receipt) Requeue(delay time.Duration) error {
	if delay > 0 {
		return drivers.Unsupported(noDelayedRequeue)
	}
	return r.refuse(true)
}

func (r *receipt) Reject() error { return r.refuse(false) }

func (r *receipt) refuse(requeue bool) error {
	if err := r.consumer.catchUp(); err != nil {
		return err
	}
	method := "basic." + setting(r.consumer.options.Native, "method", "nack")
	r.consumer.evidence.Call(method, `{"requeue":`+strconv.FormatBool(requeue)+"}")
	if r.isExtra() {
		return errors.Join(r.consumer.release(), r.consumer.sendNack(r.message.DeliveryTag, requeue))
	}
	return r.consumer.nack(r.message.DeliveryTag, requeue)
}

func (r *receipt) Reply(body []byte) error { return r.consumer.reply(r.envelope(), body) }

func (r *receipt) Republish(topic string) (drivers.Outcome, error) {
	return r.consumer.republish(topic, r.envelope())
}

func (r *receipt) envelope() envelope {
	m := &r.message
	l := envelopeOf(m.MessageId, m.Headers, m.Body)
	l.replyTo, l.correlation, l.persistent = m.ReplyTo, m.CorrelationId, m.DeliveryMode == amqp.Persistent
	if m.Priority > 0 {
		l.priority = new(int64(m.Priority))
	}
	return l
}

// ack counts the ack once it is written, so that a round trip that starts later is behind it.
func (c *consumer) ack(tag uint64) error {
	defer c.finished.Add(1)
	c.debts.settle(tag)
	if c.queue.singleActive {
		defer c.subscriptions.disturbances.Add(1) // it may let another consumer take over
	}
	return c.channel.Ack(tag, false)
}

func (c *consumer) nack(tag uint64, requeue bool) error {
	defer c.finished.Add(1)
	defer c.subscriptions.disturbances.Add(1)
	c.debts.settle(tag)
	return c.sendNack(tag, requeue)
}

func (c *consumer) sendNack(tag uint64, requeue bool) error {
	if c.options.Native["method"] == "reject" {
		return c.channel.Reject(tag, requeue)
	}
	return c.channel.Nack(tag, false, requeue)
}

// The broker sends a message for each one that is finished, and one that is sent and given back counts
// as redelivered. So a consumer with stop_after must not open its window past that number.

// rationed reports whether the consumer must take care not to get too much. Reading a stream takes nothing.
func (c *consumer) rationed() bool {
	return c.options.StopAfter > 0 && len(c.tags) > 0 && c.queue.kind != streamKind
}

// wouldOverdraw reports whether finishing one more message lets the broker send past the quota.
func (c *consumer) wouldOverdraw() bool {
	return c.rationed() && !c.cancelled.Load() && c.window > 0 && c.finished.Load()+c.window >= c.quota()
}

// withhold keeps an ack back until the consumer has been cancelled.
func (c *consumer) withhold(tag uint64) bool {
	if !c.rationed() {
		return false
	}
	c.rationing.Lock()
	defer c.rationing.Unlock()
	if !c.wouldOverdraw() {
		return false
	}
	c.withheld = append(c.withheld, tag)
	c.kept.Add(1)
	return true
}

// release sends the withheld acks.
func (c *consumer) release() (err error) {
	c.rationing.Lock()
	defer c.rationing.Unlock()
	for _, tag := range c.withheld {
		err = errors.Join(err, c.ack(tag))
		c.kept.Add(-1)
	}
	c.withheld = nil
	return err
}

// catchUp precedes a nack, which cannot wait as an ack can. It takes what the queue has for the
// consumer, and cancels it if that fills the quota.
func (c *consumer) catchUp() error {
	if !c.wouldOverdraw() {
		return nil
	}
	return wait.Until(c.life, func() (bool, error) {
		n, err := c.counter.count(c.life, c.queue, *c.part.Load())
		if err == nil {
			err = c.conn.RoundTrip(c.life, c.channel)
		}
		if err == nil && c.arrived() >= c.quota() {
			return true, c.stop(c.life)
		}
		return n.ready == 0 || !c.hasRoom() || c.queue.singleActive, err
	})
}

// giveBack returns a message that came past the quota all the same.
func (c *consumer) giveBack(tag uint64, d drivers.Delivery) {
	c.evidence.Note("A message came past stop_after and was given back. The lab leaves that out of its later deliveries.")
	c.subscriptions.givenBack.add(c.queue, *c.part.Load(), d)
	_ = c.nack(tag, true) // a broken connection is reported by Lost
}

// stop cancels the consumer, once.
func (c *consumer) stop(ctx context.Context) error {
	if c.cancelled.Load() {
		return nil
	}
	err := c.conn.Run(ctx, func() error {
		if c.cancelled.Load() {
			return nil
		}
		defer c.cancelled.Store(true)
		defer c.subscriptions.disturbances.Add(1)
		for _, tag := range c.tags {
			c.record("basic.cancel", map[string]any{"consumer_tag": tag})
			if err := c.channel.Cancel(tag, false); err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, c.release())
}

func (r *receipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{Retry: r.Retry, AckAll: r.AckAll}
}
