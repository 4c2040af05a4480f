package queues

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

var changers = map[drivers.Word]func(*Registry, context.Context, drivers.Queue) (*drivers.Removal, error){
	"update": (*Registry).update,
	"purge":  (*Registry).purge,
	"delete": (*Registry).delete,
}

// Change serves an update, a purge or a delete.
func (r *Registry) Change(ctx context.Context, change drivers.Change) (*drivers.Removal, error) {
	r.setup.Lock()
	defer r.setup.Unlock()
	r.inventory.Invalidate()
	return changers[change.Word](r, ctx, change.Queue)
}

func (r *Registry) update(ctx context.Context, q drivers.Queue) (*drivers.Removal, error) {
	st := r.planned[q.Name]
	if known := r.Get(q.Name); known != nil && known.SingleActive != q.SingleActive {
		for _, c := range known.Cursors {
			if c.Attached() {
				return nil, drivers.Skipped("The lab cannot change single_active once a consumer has attached, as every pull must then name a group.")
			}
		}
	}
	subjects := wildcard.Cover(layout.TopicsOf(r.account.Plan, q))
	if st.Shared {
		subjects = wildcard.Cover(slices.Concat(st.Subjects, subjects))
	}
	config := r.streamConfig(st, q, subjects)
	if err := r.js.Configure(ctx, "", "STREAM.UPDATE."+st.First.Name, config, config, nil); err != nil {
		return nil, err
	}
	st.Subjects = subjects
	made, err := r.makeCursors(ctx, st, q, "update")
	if err != nil {
		return nil, err
	}
	r.add(made)
	return nil, r.account.Spread(ctx)
}

func (r *Registry) purge(ctx context.Context, q drivers.Queue) (*drivers.Removal, error) {
	stream := r.StreamOf(q.Name)
	var answer struct{ Purged int64 }
	if err := r.js.Command(ctx, "STREAM.PURGE."+stream, &answer); err != nil {
		return nil, err
	}
	for _, c := range r.cursors.All() {
		if c.Stream == stream {
			c.ForgetAll()
		}
	}
	return &drivers.Removal{Count: answer.Purged, Held: true}, nil
}

// delete removes the queue's stream or, where others share that or a raw call made it, its consumers.
func (r *Registry) delete(ctx context.Context, q drivers.Queue) (_ *drivers.Removal, err error) {
	stream, st, known := r.StreamOf(q.Name), r.planned[q.Name], r.Get(q.Name)
	cursors := slices.DeleteFunc(r.cursors.All(), func(c *consume.Cursor) bool { return c.Stream != stream })
	removal := &drivers.Removal{Count: drivers.None, Held: true}
	if known != nil && (st == nil || st.Shared) {
		cursors = known.Cursors
		for _, c := range cursors {
			if err := r.js.Command(ctx, "CONSUMER.DELETE."+c.String(), nil); err != nil {
				return nil, err
			}
		}
	} else {
		if info, err := r.js.StreamInfo(ctx, stream); err == nil {
			removal.Count = info.State.Messages
		}
		if err := r.js.Command(ctx, "STREAM.DELETE."+stream, nil); err != nil {
			return nil, err
		}
		if st != nil {
			st.Made, st.Subjects = false, nil
		}
	}
	r.mu.Lock()
	delete(r.byName, q.Name)
	r.mu.Unlock()
	r.account.Routes.Set(q.Name, nil)
	for _, c := range cursors {
		c.ForgetAll()
		c.AwaitDeletion(ctx)
	}
	return removal, r.account.Spread(ctx)
}
