package consume

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

// depart hangs up, once the queue has the acks.
func (c *consumer) depart(ctx context.Context, hangUp func()) error {
	c.pump.Drop()
	err := c.landAcks(ctx)
	broken := c.channel.IsClosed()
	hangUp()
	c.pump.End()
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
	if err := c.quota.release(); err != nil {
		return err
	}
	if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
		return err
	}
	part := *c.part.Load()
	unproven := c.settlements() - c.proven.Load()
	switch {
	case c.queue.Kind == queue.Quorum && unproven > quorumBurst:
		for range 2 { // the first frees the channel to send what it kept
			if err := c.counter.flushLog(ctx, c.queue, part); err != nil {
				return err
			}
			if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
				return err
			}
		}
	case c.queue.Kind == queue.Classic && unproven > 0 && c.cancelled.Load():
		// A closing channel tells only the queues that it consumes from, in order. Others see it die,
		// and that news overtakes acks.
		proved, err := c.traffic.untilStill(ctx, func() (bool, error) {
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
	stays := func(other *consumer) bool { return !other.cancelled.Load() && !other.quota.applies() }
	if !slices.ContainsFunc(c.registry.consumersOf(part), stays) {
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
	err = c.counter.conns.Tell(ctx, c.conn, 0, func(ch *amqp.Channel) error {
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
