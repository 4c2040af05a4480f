package rabbitmq

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
)

// consumer is a subscription, or a fetch, over AMQP 0-9-1.
type consumer struct {
	*feed
	counter *counter
	conn    *amqpconn.Conn
	channel *amqp.Channel
	node    int
	tags    []string // one for each basic.consume; none for a fetch
	window  int64    // how many messages the broker lets it hold; 0 is no limit

	exhausted bool // the broker ended its fetch

	part      atomic.Pointer[string] // the broker's queue; the sharding plugin picks it late
	fetched   atomic.Int64
	finished  atomic.Int64 // acks, nacks and rejects sent
	proven    atomic.Int64 // how many of those the queue is known to have taken
	cancelled atomic.Bool

	debts debts

	rationing sync.Mutex
	withheld  []uint64 // acks kept back for stop_after; guarded by rationing
	kept      atomic.Int64
}

// connect opens a consumer's connection and channel.
func (s *session) connect(ctx context.Context, options drivers.Consumer, q *queue, handle drivers.Handler) (_ *consumer, err error) {
	if err := s.topology.declareWaiting(ctx, q, options); err != nil {
		return nil, err
	}
	c := &consumer{counter: s.counter, conn: q.owner, node: s.pick(options.Node)}
	taken := slices.ContainsFunc(s.subscriptions.liveConsumers(), func(other *consumer) bool { return other.conn == q.owner })
	if c.conn == nil || c.conn.Closed() || taken {
		if c.conn, err = s.dialAs(ctx, options.User, c.node); err != nil {
			return nil, err
		}
	}
	if c.channel, err = c.conn.Channel(ctx); err != nil {
		c.conn.Reset()
		return nil, err
	}
	c.feed = s.newFeed(options, q, handle)
	c.arrived = func() int64 { return c.conn.Arrived() + c.fetched.Load() }
	c.part.Store(new(q.partFor(options)))
	return c, nil
}

// enrol makes the consumer count in the barrier, and watches for its end.
func (c *consumer) enrol(closed <-chan *amqp.Error, cancelled <-chan string) {
	c.subscriptions.addConsumer(c, func() {
		var cause error = amqp.ErrClosed
		select {
		case <-c.life.Done():
			return
		case _, open := <-cancelled:
			if open {
				cause = &drivers.Refusal{Code: "basic.cancel", Words: "the broker cancelled the consumer"}
			} else if e := <-closed; e != nil {
				cause = c.explain(e)
			}
		}
		if !c.leaving.Load() {
			c.lose(cause)
			c.conn.Reset()
		}
	})
}

// attach makes a consumer's requests and, for a pseudo-queue, learns which shard they reached.
func (c *consumer) attach(ctx context.Context, request func() error) error {
	closed := c.channel.NotifyClose(make(chan *amqp.Error, 1))
	cancelled := c.channel.NotifyCancel(make(chan string, len(c.tags)))
	attach := func() error { return c.conn.Run(ctx, request) }
	var err error
	if c.queue.pseudo() {
		var shard string
		shard, err = c.counter.pickedShard(ctx, c.queue, attach)
		c.part.Store(&shard)
	} else {
		err = attach()
	}
	if err == nil {
		c.enrol(closed, cancelled)
		return nil
	}
	if errors.Is(err, amqp.ErrClosed) {
		if e := <-closed; e != nil {
			err = e // a refusal that came between two requests
		}
	}
	c.end(err)
	if c.conn != c.queue.owner {
		c.conn.Close(ctx)
	}
	return c.explain(err)
}

func (s *session) consume(ctx context.Context, options drivers.Consumer, q *queue, handle drivers.Handler) (drivers.Subscription, error) {
	name := q.partFor(options)
	arguments, err := s.consumerArguments(ctx, options, q, name)
	if err != nil {
		return nil, err
	}
	c, err := s.connect(ctx, options, q, handle)
	if err != nil {
		return nil, err
	}
	c.tags = tagsFor(options)
	global, exclusive := setting(options.Native, "global_qos", false), setting(options.Native, "exclusive", false)
	prefetch := options.Prefetch
	if c.rationed() && (prefetch == 0 || prefetch > options.StopAfter) && options.StopAfter <= math.MaxUint16 {
		prefetch = options.StopAfter
		s.evidence.Note("Prefetch is capped at stop_after, so that the rest stay with the broker.")
	}
	if c.window = int64(prefetch); !global {
		c.window *= int64(len(c.tags))
	}
	if prefetch > 0 {
		s.record("basic.qos", map[string]any{"prefetch_count": prefetch, "global": global})
		if options.AutoAck {
			s.evidence.Note("Prefetch has no effect on a consumer with automatic acks.")
		}
	}
	for _, tag := range c.tags {
		s.record("basic.consume", withArguments(map[string]any{
			"queue": name, "consumer_tag": tag, "no_ack": options.AutoAck, "exclusive": exclusive, "no_wait": options.NoFlush,
		}, arguments))
	}

	sources := make([]<-chan amqp.Delivery, len(c.tags))
	err = c.attach(ctx, func() (err error) {
		if prefetch > 0 {
			if err := c.channel.Qos(prefetch, 0, global); err != nil {
				return err
			}
		}
		for i, tag := range c.tags {
			sources[i], err = c.channel.Consume(name, tag, options.AutoAck, exclusive, false, options.NoFlush, table(arguments))
			if err != nil {
				return err
			}
		}
		if options.NoFlush && !q.pseudo() {
			return nil
		}
		// Quorum queues and streams send consume-ok before they have attached the consumer.
		return c.channel.Flow(true)
	})
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		go c.pump(source)
	}
	return c, nil
}

// pump runs until the consumer is cancelled or its connection ends.
func (c *consumer) pump(source <-chan amqp.Delivery) {
	shard := c.queue.shardOf(*c.part.Load())
	for m := range source {
		c.offer(&receipt{consumer: c, message: m}, shard)
	}
}

func (c *consumer) offer(r *receipt, shard int) {
	d := c.topology.delivery(&r.message, shard)
	if d.Receipt = r; c.queue.kind == quorumKind {
		d.Attempt = attemptOf(d)
	}
	c.subscriptions.givenBack.undo(*c.part.Load(), &d)
	if c.keepsDebts() {
		c.debts.add(r.message.DeliveryTag, d)
	}
	if c.rationed() && c.arrived() >= c.quota() {
		_ = c.stop(c.life) // a broken connection is reported by Lost
	}
	if !c.pass(d, nil) && c.rationed() && !c.dropping.Load() && !c.ended() {
		c.giveBack(r.message.DeliveryTag, d)
	}
}

func (s *session) Fetch(ctx context.Context, options drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	q, err := s.topology.find(ctx, options.Queue)
	if err != nil {
		return nil, err
	}
	c, err := s.connect(ctx, options, q, handle)
	if err != nil {
		return nil, err
	}
	c.cancelled.Store(true)
	name := *c.part.Load()
	s.record("basic.get", map[string]any{"queue": name, "no_ack": options.AutoAck})

	// All are taken before any is handled, or a requeued message would be fetched again.
	var got []*receipt
	err = c.attach(ctx, func() error {
		for len(got) < count {
			m, ok, err := c.channel.Get(name, options.AutoAck)
			if !ok {
				c.exhausted = err == nil
				return err
			}
			c.fetched.Add(1)
			got = append(got, &receipt{consumer: c, message: m})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, r := range got {
		c.offer(r, q.shardOf(*c.part.Load()))
	}
	return c, nil
}

func (c *consumer) Status() (code, words string) {
	if c.exhausted {
		return "basic.get-empty", "the queue has no message ready"
	}
	return "", ""
}

// unacked counts what the broker is owed an answer for.
func (c *consumer) unacked() int64 {
	if c.options.AutoAck {
		return 0
	}
	finished := c.finished.Load()
	return c.arrived() - finished
}

// quorumWindow is what a quorum queue lets a consumer hold that sets no prefetch.
const quorumWindow = 2000

func (c *consumer) hasRoom() bool {
	window := c.window
	if window == 0 && c.queue.kind == quorumKind {
		window = quorumWindow
	}
	return !c.cancelled.Load() && !c.conn.Hushed() && (window == 0 || c.unacked() < window)
}

func (c *consumer) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: c.Stall, Suspend: c.Suspend, Heal: c.Heal, Status: c.Status, Unanswered: c.Unanswered}
}
