package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

func (c *consumer) Cancel(ctx context.Context, drain bool) error {
	if !drain {
		c.dropping.Store(true)
	}
	if err := c.stop(ctx); err != nil && !c.ended() {
		return err
	}
	if !drain {
		return nil
	}
	return c.drain(ctx)
}

func (c *consumer) Close(ctx context.Context) error {
	return c.leave(ctx, func() { c.conn.Close(ctx) })
}

func (c *consumer) Crash(ctx context.Context) error { return c.leave(ctx, c.conn.Reset) }

func (c *consumer) Stall(ctx context.Context) error {
	if c.leaving.Swap(true) {
		return nil
	}
	return c.depart(ctx, c.conn.Hush)
}

// leave departs, and waits for the broker to notice.
func (c *consumer) leave(ctx context.Context, hangUp func()) error {
	if c.leaving.Swap(true) {
		return nil
	}
	if err := c.depart(ctx, hangUp); err != nil {
		return err
	}
	if c.queue.private {
		if err := c.topology.retire(ctx, c.queue); err != nil {
			return err
		}
	}
	return c.counter.awaitDeparture(ctx, c.queue, *c.part.Load())
}

// depart lands the acks, and hangs up.
func (c *consumer) depart(ctx context.Context, hangUp func()) error {
	c.dropping.Store(true)
	err := c.landAcks(ctx)
	broken := c.channel.IsClosed()
	hangUp()
	c.end(errEnded)
	c.subscriptions.disturbances.Add(1)
	if broken {
		return nil
	}
	return err
}

// quorumBurst is well under the 32 commands that a channel has in flight to a quorum queue before it
// keeps further acks to itself, where they die with it.
const quorumBurst = 16

// landAcks returns once the queue has the acks sent so far, or will take them before it sees the
// consumer go.
func (c *consumer) landAcks(ctx context.Context) error {
	if err := c.release(); err != nil {
		return err
	}
	if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
		return err
	}
	part := *c.part.Load()
	unproven := c.settlements() - c.proven.Load()
	switch {
	case c.queue.kind == quorumKind && unproven > quorumBurst:
		for range 2 { // the first frees the channel to send what it kept
			if err := c.counter.flushLog(ctx, c.queue, part); err != nil {
				return err
			}
			if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
				return err
			}
		}
	case c.queue.kind == classicKind && unproven > 0 && c.cancelled.Load():
		// A closing channel tells only the queues that it consumes from, in order. Others see it die,
		// and that news overtakes acks.
		proved, err := c.subscriptions.untilStill(ctx, func() (bool, error) {
			if agreed, err := c.counter.agreesOnUnacked(ctx, part); agreed || err != nil {
				return agreed, err
			}
			return c.queueBehindAcks(ctx, part)
		})
		if !proved && err == nil {
			return c.unprovedAcks()
		}
		return err
	}
	return nil
}

// queueBehindAcks proves that a classic queue has taken the acks, while other consumers keep its counts from standing
// still. It answers a count ahead of acks, but a basic.consume in turn, and refuses an exclusive one while it has consumers.
func (c *consumer) queueBehindAcks(ctx context.Context, part string) (proved bool, err error) {
	stays := func(other *consumer) bool { return !other.cancelled.Load() && !other.rationed() }
	if !slices.ContainsFunc(c.subscriptions.consumersOf(part), stays) {
		return false, nil
	}
	// The answer to this shows that the acks have reached the queue's mailbox, on whichever node.
	err = c.conn.Run(ctx, func() error {
		_, err := c.channel.QueueDeclarePassive(part, false, false, false, false, nil)
		return err
	})
	if err != nil {
		return false, err
	}
	err = c.counter.tell(ctx, c.conn, 0, func(ch *amqp.Channel) error {
		_, err := ch.Consume(part, "", false, true, false, false, nil)
		return err
	})
	if refused, ok := errors.AsType[*drivers.Refusal](err); ok && strings.Contains(refused.Words, "exclusive use") {
		return true, nil
	}
	return false, cmp.Or(ctx.Err(), c.unprovedAcks()) // if it was let in, it has taken messages
}

func (c *consumer) unprovedAcks() error {
	return drivers.Unproved(c.options.Name + " left while others were at work, and the lab could not prove that the queue had its last acks")
}

// settlements counts the acks and nacks that the broker's channel has passed to the queue.
func (c *consumer) settlements() int64 {
	if c.options.AutoAck {
		return c.arrived()
	}
	return c.finished.Load()
}

// awaitDeparture waits until the queue counts no consumer beyond those that are left.
func (k *counter) awaitDeparture(ctx context.Context, q *queue, part string) error {
	if q.kind == streamKind {
		return nil // a stream keeps nothing for a reader
	}
	return wait.Until(ctx, func() (bool, error) {
		n, err := k.countByDeclare(ctx, q, part)
		if isRefusal(err, amqp.ResourceLocked) {
			return false, nil // an exclusive queue whose owner has gone is about to go
		}
		return k.subscriptions.outOfReach(part) || n.consumers <= k.subscriptions.mostConsumers(part), err
	})
}
