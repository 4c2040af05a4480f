package consume

import (
	"context"
	"errors"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// consumer is a channel that takes messages from a queue, by basic.consume or basic.get, and the account of what it holds.
type consumer struct {
	vhost    *vhost.Vhost
	registry *Registry
	counter  *Counter
	traffic  *traffic

	options drivers.Consumer
	queue   *queue.Queue
	pump    *kit.Pump[drivers.Delivery]
	conn    *amqpconn.Conn
	channel *amqp.Channel
	node    int
	tags    []string // one for each basic.consume; none for a fetch
	window  int64    // how many messages the broker lets it hold; 0 is no limit

	part      atomic.Pointer[string] // the broker's queue; the sharding plugin picks it late
	fetched   atomic.Int64
	finished  atomic.Int64 // acks, nacks and rejects sent
	proven    atomic.Int64 // how many of those the queue is known to have taken
	cancelled atomic.Bool

	unanswered unanswered
	quota      quota
}

// unacked counts what the broker is owed an answer for.
func (c *consumer) unacked() int64 {
	if c.options.AutoAck {
		return 0
	}
	finished := c.finished.Load()
	return c.pump.Arrived() - finished
}

// quorumWindow is what a quorum queue lets a consumer hold that sets no prefetch.
const quorumWindow = 2000

func (c *consumer) hasRoom() bool {
	window := c.window
	if window == 0 && c.queue.Kind == queue.Quorum {
		window = quorumWindow
	}
	return !c.cancelled.Load() && !c.conn.Silent() && (window == 0 || c.unacked() < window)
}

func (c *consumer) ended() bool { return c.pump.Ended() }

// settlements counts the acks and nacks that the broker's channel has passed to the queue.
func (c *consumer) settlements() int64 {
	if c.options.AutoAck {
		return c.pump.Arrived()
	}
	return c.finished.Load()
}

// listsUnanswered is false where the broker lends nothing, and where the work for each message would be measured.
func (c *consumer) listsUnanswered() bool {
	return !c.options.AutoAck && c.queue.Kind != queue.Stream && !c.vhost.Plan.Timed
}

// ack counts the ack once it is written, so that a round trip that starts later is behind it.
func (c *consumer) ack(tag uint64) error {
	defer c.finished.Add(1)
	c.unanswered.settle(tag)
	return c.channel.Ack(tag, false)
}

func (c *consumer) nack(tag uint64, requeue bool) error {
	defer c.finished.Add(1)
	c.unanswered.settle(tag)
	return c.sendNack(tag, requeue)
}

func (c *consumer) sendNack(tag uint64, requeue bool) error {
	if c.options.Native["method"] == "reject" {
		return c.channel.Reject(tag, requeue)
	}
	return c.channel.Nack(tag, false, requeue)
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
		for _, tag := range c.tags {
			c.vhost.Record("basic.cancel", map[string]any{"consumer_tag": tag})
			if err := c.channel.Cancel(tag, false); err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, c.quota.release())
}

// flush returns once the client has all that the broker's channel has been given for it.
func (c *consumer) flush(ctx context.Context) error {
	if c.conn.Silent() {
		return nil
	}
	if kit.Clustered(c.vhost.Server, c.vhost.Plan) && c.queue.Kind != queue.Stream && !c.cancelled.Load() {
		// Between nodes, only an answer that comes the same way is sure to be behind the deliveries.
		if _, err := c.counter.CountOn(ctx, c.conn, c.queue, *c.part.Load()); err != nil {
			return err
		}
	}
	return c.conn.RoundTrip(ctx, c.channel)
}

// collect returns once the client has what the queue has sent it, also in answer to its own last acks.
func (c *consumer) collect(ctx context.Context) error {
	if err := c.quota.release(); err != nil {
		return err
	}
	if err := c.conn.RoundTrip(ctx, c.channel); err != nil {
		return err
	}
	// Under faults the queue may not answer, and waiting for it would put off a crash.
	if c.vhost.Plan.Faults || !c.hasRoom() {
		return nil
	}
	var err error
	if c.queue.Kind == queue.Quorum {
		err = c.counter.flushLog(ctx, c.queue, *c.part.Load())
	} else {
		_, err = c.counter.Count(ctx, c.queue, *c.part.Load())
	}
	if err != nil {
		return err
	}
	return c.flush(ctx)
}
