package queues

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Custom is the stream and the consumer behind a program's queue. A configuration is nil where the lab's will do.
type Custom struct {
	jsapi.ConsumerID
	StreamConfig, ConsumerConfig jsapi.Settings
}

// The server gives these codes when a program has just made the same thing with other settings.
const (
	streamExists   = "10058"
	consumerExists = "10148"
)

// DeclareCustom is Declare with a program's own names and configuration. It leaves alone what exists already.
func (r *Registry) DeclareCustom(ctx context.Context, q drivers.Queue, custom Custom) (drivers.Limits, error) {
	r.setup.Lock()
	defer r.setup.Unlock()
	defer r.inventory.Invalidate()
	st := r.planned[q.Name]
	if st.Shared || q.Shards > 0 {
		return drivers.Limits{}, drivers.Skipped("The lab cannot follow a program on a stream that it has sharded, or shared between queues.")
	}
	st.First.Name, st.Made, st.Subjects = custom.Stream, true, wildcard.Cover(layout.TopicsOf(r.account.Plan, q))
	if custom.StreamConfig == nil {
		custom.StreamConfig = r.streamConfig(st, q, st.Subjects)
	}
	if err := r.js.Configure(ctx, "", "STREAM.CREATE."+custom.Stream, custom.StreamConfig, nil, nil); err != nil && !wire.Refused(err, streamExists) {
		return drivers.Limits{}, err
	}
	if custom.ConsumerConfig == nil {
		custom.ConsumerConfig = layout.DefaultConsumerConfig(r.account.Plan, q, custom.ConsumerID)
	}
	made := &Queue{Queue: q, Stream: custom.Stream}
	c, err := r.cursors.Configure(ctx, "", custom.ConsumerID, made.Queue, custom.ConsumerConfig, "create")
	if wire.Refused(err, consumerExists) {
		c, err = r.cursors.Track(ctx, custom.ConsumerID, made.Queue)
	}
	if err != nil {
		return drivers.Limits{}, err
	}
	c.Config, made.Cursors = custom.ConsumerConfig, []*consume.Cursor{c}
	if replicas, _ := custom.StreamConfig["num_replicas"].(int64); replicas > 1 {
		if err := r.place(ctx, made); err != nil {
			return drivers.Limits{}, err
		}
	}
	r.add(made)
	return layout.LimitsOf(custom.StreamConfig, custom.ConsumerConfig), r.account.Spread(ctx)
}

// Adopt makes a program's own consumer stand for its queue, in place of the one that the lab had told it of.
func (r *Registry) Adopt(ctx context.Context, q drivers.Queue, told, own jsapi.ConsumerID) error {
	r.cursors.Forget(told)
	c, err := r.cursors.Track(ctx, own, q)
	if err == nil {
		r.add(&Queue{Queue: q, Stream: own.Stream, Cursors: []*consume.Cursor{c}})
	}
	return err
}

// Load makes a consumer from a team's files, on a stream that exists. It returns nil if the name has a queue already.
func (r *Registry) Load(ctx context.Context, name string, id jsapi.ConsumerID, config jsapi.Settings) (*Queue, error) {
	r.setup.Lock()
	defer r.setup.Unlock()
	q := &Queue{Queue: drivers.Queue{Name: name}, Stream: id.Stream, loaded: true}
	c, err := r.cursors.Configure(ctx, "", id, q.Queue, config, "create")
	if err != nil || r.Get(name) != nil {
		return nil, err
	}
	q.Cursors, q.Topics = []*consume.Cursor{c}, c.Filters
	r.add(q)
	return q, nil
}
