package consume

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

// subscription is a consumer as the runner sees it.
type subscription struct {
	consumer  *consumer
	directory *queue.Directory
	editor    *queue.Editor
	responder *publish.Responder

	exhausted bool // the broker ended its fetch
}

func (s *subscription) Backlog() int { return s.consumer.pump.Backlog() }

func (s *subscription) Lost() <-chan error { return s.consumer.pump.Lost() }

// attach makes a consumer's requests and, for a queue of the sharding plugin, learns which shard they reached.
func (s *subscription) attach(ctx context.Context, request func() error) error {
	c := s.consumer
	closed := c.channel.NotifyClose(make(chan *amqp.Error, 1))
	cancelled := c.channel.NotifyCancel(make(chan string, len(c.tags)))
	attach := func() error { return c.conn.Run(ctx, request) }
	var err error
	if c.queue.PluginShards() {
		var shard string
		shard, err = c.counter.pickedShard(ctx, c.queue, attach)
		c.part.Store(&shard)
	} else {
		err = attach()
	}
	if err == nil {
		s.enrol(closed, cancelled)
		return nil
	}
	if errors.Is(err, amqp.ErrClosed) {
		if e := <-closed; e != nil {
			err = e // a refusal that came between two requests
		}
	}
	c.pump.End()
	if c.conn != c.queue.Owner {
		c.conn.Close(ctx)
	}
	return c.vhost.Explain(err)
}

// enrol makes the consumer count in the barrier, and watches for its end.
func (s *subscription) enrol(closed <-chan *amqp.Error, cancelled <-chan string) {
	c := s.consumer
	c.registry.addConsumer(c, func() {
		var cause error = amqp.ErrClosed
		select {
		case <-c.pump.Life().Done():
			return
		case _, open := <-cancelled:
			if open {
				cause = &drivers.Refusal{Code: "basic.cancel", Words: "the broker cancelled the consumer"}
			} else if e := <-closed; e != nil {
				cause = c.vhost.Explain(e)
			}
		}
		if !c.pump.Leaving() {
			c.pump.Lose(cause)
			c.conn.Reset()
		}
	})
}

// receive runs until the consumer is cancelled or its connection ends.
func (s *subscription) receive(source <-chan amqp.Delivery) {
	c := s.consumer
	shard := c.queue.ShardOf(*c.part.Load())
	for m := range source {
		s.offer(&receipt{consumer: c, responder: s.responder, message: m}, shard)
	}
}

func (s *subscription) offer(r *receipt, shard int) {
	c := s.consumer
	d := s.directory.Delivery(&r.message, shard)
	d.Receipt = r
	if c.queue.Kind == queue.Quorum {
		d.Attempt = codec.AttemptOf(d)
	}
	c.registry.givenBack.undo(*c.part.Load(), &d)
	if c.listsUnanswered() {
		c.unanswered.add(r.message.DeliveryTag, d)
	}
	if c.quota.applies() && c.pump.Arrived() >= c.pump.Quota() {
		_ = c.stop(c.pump.Life()) // a broken connection is reported by Lost
	}
	if !c.pump.Pass(d) && c.quota.applies() && !c.pump.Dropping() {
		c.quota.giveBack(r.message.DeliveryTag, d)
	}
}

func (s *subscription) Status() (code, words string) {
	if s.exhausted {
		return "basic.get-empty", "the queue has no message ready"
	}
	return "", ""
}

func (s *subscription) Cancel(ctx context.Context, drain bool) error {
	c := s.consumer
	return c.pump.CancelWith(ctx, drain, func() error { return c.stop(ctx) })
}

func (s *subscription) Close(ctx context.Context) error {
	return s.leave(ctx, func() { s.consumer.conn.Close(ctx) })
}

func (s *subscription) Crash(ctx context.Context) error { return s.leave(ctx, s.consumer.conn.Reset) }

func (s *subscription) Stall(ctx context.Context) error {
	c := s.consumer
	if !c.pump.Leave() {
		return nil
	}
	return c.depart(ctx, c.conn.Silence)
}

func (s *subscription) Suspend(ctx context.Context) error {
	c := s.consumer
	err := c.landAcks(ctx)
	c.conn.Silence()
	if c.channel.IsClosed() {
		return nil // Lost reports it
	}
	return err
}

func (s *subscription) Heal() { s.consumer.conn.Heal() }

// leave departs, and waits for the broker to notice.
func (s *subscription) leave(ctx context.Context, hangUp func()) error {
	c := s.consumer
	if !c.pump.Leave() {
		return nil
	}
	if err := c.depart(ctx, hangUp); err != nil {
		return err
	}
	if c.queue.Private {
		if err := s.editor.Retire(ctx, c.queue); err != nil {
			return err
		}
	}
	return c.counter.awaitDeparture(ctx, c.queue, *c.part.Load())
}

func (s *subscription) Unanswered(ctx context.Context) (deliveries []drivers.Delivery, err error) {
	c := s.consumer
	// The broker may have taken back what a silent consumer has, and a queue that has gone has lent nothing.
	now := s.directory.Known(c.queue.Name)
	if !c.listsUnanswered() || c.conn.Silent() || c.pump.Ended() || now != nil && (now.Gone || now.Incarnation != c.queue.Incarnation) {
		return nil, nil
	}
	err = c.collect(ctx)
	if err == nil {
		err = kit.Until(ctx, func() (whole bool, _ error) {
			deliveries, whole = c.unanswered.list(c.pump.Arrived())
			return whole || c.channel.IsClosed(), nil
		})
	}
	if c.channel.IsClosed() {
		return nil, nil
	}
	return deliveries, err
}

func (s *subscription) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: s.Stall, Suspend: s.Suspend, Heal: s.Heal, Status: s.Status, Unanswered: s.Unanswered}
}
