package queues

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Bind finds or makes the cursor that a scenario's consumer is to read.
func (r *Registry) Bind(ctx context.Context, c drivers.Consumer) (consume.Binding, error) {
	cursor, err := r.cursorFor(ctx, c)
	if err != nil {
		return consume.Binding{}, err
	}
	client := layout.PullClient
	if q := r.Get(c.Queue); q != nil && q.loaded && cursor.PushSubject != "" {
		client = layout.PushClient
	}
	return consume.Binding{Consumer: c, Cursor: cursor, Client: client, Unroute: func() { r.unroute(c) }}, nil
}

// unroute ends the routes to a plain subscriber. Those of a queue outlast its consumers.
func (r *Registry) unroute(c drivers.Consumer) {
	if c.Queue == "" {
		r.account.Routes.Set(c.Name, nil)
		if q := r.Get(c.Name); q != nil {
			q.Left.Store(true)
		}
	}
}

// cursorFor returns the JetStream consumer that a consumer pulls from, and makes it if it is its own.
func (r *Registry) cursorFor(ctx context.Context, c drivers.Consumer) (*consume.Cursor, error) {
	r.setup.Lock()
	defer r.setup.Unlock()
	if c.Queue == "" {
		return r.plainCursor(ctx, c)
	}
	q := r.Get(c.Queue)
	if c.From != nil {
		return r.ownCursor(ctx, q, c)
	}
	if q == nil {
		return r.lookUp(ctx, c.Queue)
	}
	shared := q.Cursors[c.Index%len(q.Cursors)]
	if native := c.Native.Section("consumer"); len(native) > 0 {
		r.inventory.Invalidate()
		return r.cursors.Configure(ctx, "", shared.ConsumerID, q.Queue, native.Over(shared.Config), "update")
	}
	return r.recheck(ctx, shared)
}

// recheck asks the server for a consumer that it once had, as a client does before it pulls.
func (r *Registry) recheck(ctx context.Context, c *consume.Cursor) (*consume.Cursor, error) {
	_, err := r.js.ConsumerInfo(ctx, c.ConsumerID)
	return c, err
}

// plainCursor gives a plain subscriber a consumer of its own, for what is published from now on.
func (r *Registry) plainCursor(ctx context.Context, c drivers.Consumer) (*consume.Cursor, error) {
	r.inventory.Invalidate()
	if q := r.Get(c.Name); q != nil {
		r.add(q)
		return r.recheck(ctx, q.Cursors[0])
	}
	st := r.planned[c.Name]
	if st == nil {
		return nil, fmt.Errorf("consumer %q is not in the plan", c.Name)
	}
	q := &Queue{Queue: st.First, Stream: st.First.Name}
	q.Name, q.Topics = c.Name, c.Topics
	if _, err := r.makeStream(ctx, st, q.Queue, false); err != nil {
		return nil, err
	}
	q.Queue, q.Plain = drivers.Queue{Name: c.Name, Topics: c.Topics}, true
	if c.From == nil {
		c.From = &drivers.Start{Kind: drivers.FromNext}
	}
	own, err := r.ownCursor(ctx, q, c)
	if err != nil {
		return nil, err
	}
	q.Cursors = []*consume.Cursor{own}
	r.add(q)
	return own, nil
}

// ownCursor makes a consumer's own cursor, on its queue's stream or on one that an api step made.
func (r *Registry) ownCursor(ctx context.Context, q *Queue, c drivers.Consumer) (*consume.Cursor, error) {
	if q == nil {
		q = &Queue{Stream: c.Queue}
	}
	id := jsapi.ConsumerID{Stream: q.Stream, Name: c.Name}
	if old := r.cursors.Get(id); old != nil {
		return r.recheck(ctx, old)
	}
	start, err := startSettings(ctx, r.js, q.Stream, *c.From)
	if err != nil {
		return nil, err
	}
	r.inventory.InvalidateInterest(q.Stream)
	var filters []string
	if q.Name != "" {
		filters = layout.Filters(r.account.Plan, q.Queue, c.Index%max(q.Shards, 1))
	}
	config := layout.ConsumerConfig(id, q.Queue, filters, []drivers.Consumer{c})
	own, err := r.cursors.Configure(ctx, c.User, id, q.Queue, c.Native.Section("consumer").Over(drivers.Native(start).Over(config)), "create")
	if err != nil {
		return nil, err
	}
	return own, r.account.Spread(ctx)
}

func startSettings(ctx context.Context, js *jsapi.Client, stream string, from drivers.Start) (jsapi.Settings, error) {
	switch from.Kind {
	case drivers.FromFirst:
		return jsapi.Settings{"deliver_policy": "all"}, nil
	case drivers.FromLast:
		return jsapi.Settings{"deliver_policy": "last"}, nil
	case drivers.FromNext:
		return jsapi.Settings{"deliver_policy": "new"}, nil
	case drivers.FromTime:
		return jsapi.Settings{"deliver_policy": "by_start_time", "opt_start_time": from.Time.UTC().Format(time.RFC3339Nano)}, nil
	case drivers.FromOffset:
		return jsapi.Settings{"deliver_policy": "by_start_sequence", "opt_start_seq": from.Value}, nil
	case drivers.FromMessage:
		seq, err := js.SequenceOf(ctx, stream, int(from.Value))
		return jsapi.Settings{"deliver_policy": "by_start_sequence", "opt_start_seq": seq}, err
	}
	return nil, fmt.Errorf("unknown start %q", from.Kind)
}

// lookUp asks the server for an undeclared queue: a consumer of that name on any stream.
func (r *Registry) lookUp(ctx context.Context, name string) (*consume.Cursor, error) {
	streams, err := r.account.Streams(ctx)
	if err != nil {
		return nil, err
	}
	if len(streams) == 0 {
		streams = []string{name}
	}
	for _, stream := range streams {
		id := jsapi.ConsumerID{Stream: stream, Name: name}
		r.account.Evidence.Call(wire.APIPrefix+"CONSUMER.INFO."+id.String(), "")
		var info jsapi.ConsumerInfo
		if info, err = r.js.ConsumerInfo(ctx, id); jsapi.Missing(err) {
			continue
		} else if err != nil {
			break
		}
		q := &Queue{Queue: drivers.Queue{Name: name}, Stream: stream}
		found, err := r.cursors.Adopt(ctx, id, q.Queue, jsapi.Settings{"durable_name": name}, &info)
		if err != nil {
			return nil, err
		}
		q.Cursors, q.Topics = []*consume.Cursor{found}, found.Filters
		r.inventory.Invalidate()
		r.add(q)
		return found, nil
	}
	return nil, err
}
