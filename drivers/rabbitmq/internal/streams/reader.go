package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// reader is a subscription over the stream protocol.
type reader struct {
	vhost      *vhost.Vhost
	editor     *queue.Editor // nil in a scan, as responder is
	responder  *publish.Responder
	pump       *kit.Pump[drivers.Delivery]
	options    drivers.Consumer
	queue      *queue.Queue
	streamConn *streamconn.Conn
	client     *stream.Consumer
	node       int
	part       string
	shard      int

	floor     atomic.Int64 // the client drops what a chunk holds before this offset
	received  atomic.Int64
	cancelled atomic.Bool
	active    atomic.Bool  // false while it waits to be the single active consumer
	acked     atomic.Int64 // the highest offset acked, or None
	seen      atomic.Int64 // the last offset whose handler has returned, or None
	acks      atomic.Int64
}

func newReader(v *vhost.Vhost, l *streamconn.Conn, options drivers.Consumer, q *queue.Queue, part string, handle drivers.Handler) *reader {
	r := &reader{vhost: v, options: options, queue: q, streamConn: l, part: part, shard: q.ShardOf(part)}
	r.pump = kit.NewPump(v.Life, options.StopAfter, func(d drivers.Delivery) {
		handle(d)
		r.seen.Store(d.Offset)
	})
	r.pump.Arrived = r.received.Load
	r.acked.Store(drivers.None)
	r.seen.Store(drivers.None)
	l.Watch(r.admit)
	return r
}

// admit counts a chunk's messages. The client cannot stop taking chunks without dropping those that it
// has, so a reader that takes no more has them kept from it.
func (r *reader) admit(first int64, records int) bool {
	if r.cancelled.Load() || r.received.Load() >= r.pump.Quota() {
		return false
	}
	end := first + int64(records)
	r.received.Add(max(0, end-max(first, r.floor.Load())))
	return true
}

// start returns where the reader begins: at its own cursor, or after the queue's stored offset.
func (r *reader) start(env *stream.Environment) (stream.OffsetSpecification, error) {
	from := drivers.Start{Kind: drivers.FromFirst}
	if r.options.From != nil {
		from = *r.options.From
	} else if stored, err := env.QueryOffset(r.queue.Name, r.part); err == nil {
		from = drivers.Start{Kind: drivers.FromOffset, Value: stored + 1}
	} else if !errors.Is(err, stream.OffsetNotFoundError) {
		return specification(from), err
	}
	if from.Kind == drivers.FromOffset {
		r.floor.Store(from.Value)
	}
	return specification(from), nil
}

func (r *reader) subscribe(ctx context.Context, single bool, record func(string, map[string]any)) error {
	client, err := streamconn.Call(ctx, r.streamConn, func(env *stream.Environment) (*stream.Consumer, error) {
		from, err := r.start(env)
		if err != nil {
			return nil, err
		}
		options := stream.NewConsumerOptions().SetConsumerName(r.queue.Name).SetOffset(from)
		r.active.Store(!single)
		if single {
			options.SetSingleActiveConsumer(stream.NewSingleActiveConsumer(func(_ string, active bool) stream.OffsetSpecification {
				return r.takeTurn(env, active)
			}))
		}
		record("stream subscribe", map[string]any{
			"stream": r.part, "name": r.queue.Name, "offset": strings.Replace(from.String(), ", value:", "", 1), "single-active-consumer": single,
		})
		client, err := env.NewConsumer(r.part, r.receive, options)
		if err == nil {
			go r.watch(client.NotifyClose())
		}
		return client, err
	})
	r.client = client
	if err != nil {
		r.pump.End()
	}
	return r.vhost.Explain(err)
}

// takeTurn answers the broker when it makes the reader the single active consumer, or ends its turn.
func (r *reader) takeTurn(env *stream.Environment, active bool) stream.OffsetSpecification {
	from, err := streamconn.Call(r.pump.Life(), r.streamConn, func(*stream.Environment) (stream.OffsetSpecification, error) { return r.start(env) })
	if err != nil {
		r.pump.Lose(err)
		return from.Next()
	}
	r.active.Store(active)
	return from
}

func (r *reader) watch(closed stream.ChannelClose) {
	select {
	case <-r.pump.Life().Done():
		if r.pump.Leaving() {
			return
		}
	case <-r.streamConn.Life().Done():
		r.pump.Lose(context.Cause(r.streamConn.Life()))
	case event := <-closed:
		if r.pump.Leaving() {
			return
		}
		if event.Reason == stream.MetaDataUpdate && !r.vhost.Plan.Faults {
			r.pump.Lose(&drivers.Refusal{Code: "metadata-update", Words: "the stream is no longer available"})
		} else {
			r.pump.Lose(fmt.Errorf("the stream subscription ended: %s", event.Reason))
		}
	}
	r.streamConn.Cut()
}

func (r *reader) receive(from stream.ConsumerContext, m *amqp.Message) {
	key, _ := m.Annotations["x-routing-key"].(string)
	d := codec.Describe(key, streamHeaders(m), m.GetData())
	d.Offset, d.Shard = from.Consumer.GetOffset(), r.shard
	d.Receipt = &streamReceipt{reader: r, client: from.Consumer, message: m, offset: d.Offset}
	r.pump.Pass(d)
}

// streamHeaders returns a message's headers. Of one that came over AMQP 0-9-1 the broker keeps those
// that start with "x-" as annotations, beside notes of its own.
func streamHeaders(m *amqp.Message) map[string]any {
	headers := m.ApplicationProperties
	for key, value := range m.Annotations {
		name, _ := key.(string)
		if name == "x-routing-key" || name == "x-exchange" || strings.HasPrefix(name, "x-basic-") || !strings.HasPrefix(name, "x-") {
			continue
		}
		if headers == nil {
			headers = map[string]any{}
		}
		headers[name] = value
	}
	return headers
}

func (r *reader) Cancel(ctx context.Context, drain bool) error {
	return r.pump.CancelWith(ctx, drain, func() error {
		r.cancelled.Store(true)
		if !drain {
			return nil
		}
		// admit may have let a chunk pass that it has yet to count. A round trip ends after it has.
		return r.roundTrip(ctx)
	})
}

func (r *reader) Close(ctx context.Context) error { return r.leave(ctx, true) }

func (r *reader) Crash(ctx context.Context) error { return r.leave(ctx, false) }

func (r *reader) leave(ctx context.Context, politely bool) error {
	if !r.pump.Leave() {
		return nil
	}
	r.pump.Drop()
	err := r.roundTrip(ctx)
	if err == nil && politely {
		err = r.unsubscribe(ctx)
	}
	broken := r.streamConn.Closed()
	r.pump.End()
	r.streamConn.Cut()
	switch {
	case err != nil && !broken:
		return err
	case r.queue.Private:
		return r.editor.Retire(ctx, r.queue)
	}
	return nil
}

func (r *reader) unsubscribe(ctx context.Context) error {
	_, err := streamconn.Call(ctx, r.streamConn, func(*stream.Environment) (struct{}, error) { return struct{}{}, r.client.Close() })
	return err
}

func (r *reader) Backlog() int { return r.pump.Backlog() }

func (r *reader) Lost() <-chan error { return r.pump.Lost() }

func (r *reader) ended() bool { return r.pump.Ended() }

// specification is a start in the stream client's terms.
func specification(from drivers.Start) stream.OffsetSpecification {
	var spec stream.OffsetSpecification
	switch from.Kind {
	case drivers.FromLast:
		return spec.Last()
	case drivers.FromNext:
		return spec.Next()
	case drivers.FromOffset:
		return spec.Offset(from.Value)
	case drivers.FromTime:
		return spec.Timestamp(from.Time.UnixMilli())
	}
	return spec.First()
}

// commit stands for the timer of the client's automatic commits: it acks all that the handler has seen.
func (r *reader) commit() {
	if r.options.AutoAck && r.options.From == nil {
		raise(&r.acked, r.seen.Load())
	}
}
