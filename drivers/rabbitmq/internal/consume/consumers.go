package consume

import (
	"context"
	"math"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streams"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Consumers makes the cell's subscriptions and fetches over AMQP 0-9-1.
type Consumers struct {
	vhost      *vhost.Vhost
	conns      *vhost.Conns
	directory  *queue.Directory
	editor     *queue.Editor
	publishers *publish.Pool
	scanner    *streams.Scanner
	registry   *Registry
	counter    *Counter
	traffic    *traffic
}

// Subscribe attaches a consumer to a queue, with basic.consume.
func (cs *Consumers) Subscribe(ctx context.Context, options drivers.Consumer, q *queue.Queue, handle drivers.Handler) (drivers.Subscription, error) {
	name := q.PartFor(options)
	arguments, err := cs.consumerArguments(ctx, options, q, name)
	if err != nil {
		return nil, err
	}
	sub, err := cs.connect(ctx, options, q, handle)
	if err != nil {
		return nil, err
	}
	c := sub.consumer
	c.tags = tagsFor(options)
	global, exclusive := kit.Setting(options.Native, "global_qos", false), kit.Setting(options.Native, "exclusive", false)
	prefetch := options.Prefetch
	if c.quota.applies() && (prefetch == 0 || prefetch > options.StopAfter) && options.StopAfter <= math.MaxUint16 {
		prefetch = options.StopAfter
		cs.vhost.Evidence.Note("Prefetch is capped at stop_after, so that the rest stay with the broker.")
	}
	c.window = int64(prefetch)
	if !global {
		c.window *= int64(len(c.tags))
	}
	if prefetch > 0 {
		cs.vhost.Record("basic.qos", map[string]any{"prefetch_count": prefetch, "global": global})
		if options.AutoAck {
			cs.vhost.Evidence.Note("Prefetch has no effect on a consumer with automatic acks.")
		}
	}
	for _, tag := range c.tags {
		cs.vhost.Record("basic.consume", vhost.WithArguments(map[string]any{
			"queue": name, "consumer_tag": tag, "no_ack": options.AutoAck, "exclusive": exclusive, "no_wait": options.NoFlush,
		}, arguments))
	}

	sources := make([]<-chan amqp.Delivery, len(c.tags))
	err = sub.attach(ctx, func() (err error) {
		if prefetch > 0 {
			if err := c.channel.Qos(prefetch, 0, global); err != nil {
				return err
			}
		}
		for i, tag := range c.tags {
			sources[i], err = c.channel.Consume(name, tag, options.AutoAck, exclusive, false, options.NoFlush, codec.Table(arguments))
			if err != nil {
				return err
			}
		}
		if options.NoFlush && !q.PluginShards() {
			return nil
		}
		// Quorum queues and streams send consume-ok before they have attached the consumer.
		return c.channel.Flow(true)
	})
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		go sub.receive(source)
	}
	return sub, nil
}

// Fetch takes up to count messages with basic.get.
func (cs *Consumers) Fetch(ctx context.Context, options drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	q, err := cs.directory.Find(ctx, options.Queue)
	if err != nil {
		return nil, err
	}
	sub, err := cs.connect(ctx, options, q, handle)
	if err != nil {
		return nil, err
	}
	c := sub.consumer
	c.cancelled.Store(true)
	name := *c.part.Load()
	cs.vhost.Record("basic.get", map[string]any{"queue": name, "no_ack": options.AutoAck})

	// All are taken before any is handled, or a requeued message would be fetched again.
	var got []*receipt
	err = sub.attach(ctx, func() error {
		for len(got) < count {
			m, ok, err := c.channel.Get(name, options.AutoAck)
			if !ok {
				sub.exhausted = err == nil
				return err
			}
			c.fetched.Add(1)
			got = append(got, &receipt{consumer: c, responder: sub.responder, message: m})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, r := range got {
		sub.offer(r, q.ShardOf(*c.part.Load()))
	}
	return sub, nil
}

// connect opens a consumer's connection and channel.
func (cs *Consumers) connect(ctx context.Context, options drivers.Consumer, q *queue.Queue, handle drivers.Handler) (_ *subscription, err error) {
	if err := cs.editor.DeclareWaiting(ctx, q, options); err != nil {
		return nil, err
	}
	c := &consumer{
		vhost: cs.vhost, registry: cs.registry, counter: cs.counter, traffic: cs.traffic,
		options: options, queue: q, conn: q.Owner, node: cs.vhost.Pick(options.Node),
	}
	taken := slices.ContainsFunc(cs.registry.live(), func(other *consumer) bool { return other.conn == q.Owner })
	if c.conn == nil || c.conn.Closed() || taken {
		if c.conn, err = cs.conns.Dial(ctx, options.User, c.node); err != nil {
			return nil, err
		}
	}
	if c.channel, err = c.conn.Channel(ctx); err != nil {
		c.conn.Reset()
		return nil, err
	}
	// An ack can let the next single active consumer take over, or follow a retry's copy, or be one too many for the broker.
	if uses := options.Uses; q.SingleActive || uses.Retry != nil || uses.AckAll || uses.Several {
		c.conn.AcksDisturb()
	}
	c.quota.consumer = c
	c.pump = kit.NewPump(cs.vhost.Life, options.StopAfter, handle)
	c.pump.Arrived = func() int64 { return c.conn.Arrived() + c.fetched.Load() }
	c.part.Store(new(q.PartFor(options)))
	return &subscription{
		consumer: c, directory: cs.directory, editor: cs.editor,
		responder: cs.publishers.ResponderFor(c.pump.Life(), options),
	}, nil
}

// consumerArguments maps a consumer's options onto basic.consume.
func (cs *Consumers) consumerArguments(ctx context.Context, options drivers.Consumer, q *queue.Queue, part string) (map[string]any, error) {
	arguments := map[string]any{}
	if options.Priority != nil {
		arguments["x-priority"] = *options.Priority
	}
	if options.From != nil {
		from, err := cs.scanner.Resolve(ctx, *options.From, q, part)
		if err != nil {
			return nil, err
		}
		switch from.Kind {
		case drivers.FromOffset, drivers.FromMessage:
			arguments["x-stream-offset"] = from.Value
		case drivers.FromTime:
			arguments["x-stream-offset"] = from.Time
			cs.vhost.Evidence.Note("AMQP 0-9-1 carries a time in whole seconds.")
		default:
			arguments["x-stream-offset"] = string(from.Kind)
		}
	}
	return options.Native.Section("arguments").Over(arguments), nil
}

func tagsFor(options drivers.Consumer) []string {
	tags := []string{options.Name}
	for i := int64(2); i <= kit.Setting(options.Native, "subscriptions", int64(1)); i++ {
		tags = append(tags, options.Name+"."+strconv.FormatInt(i, 10))
	}
	return tags
}
