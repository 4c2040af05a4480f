package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Directory is what the session knows of the cell's queues and their bindings. It is safe for concurrent use.
type Directory struct {
	vhost *vhost.Vhost

	changes   atomic.Int64 // counts the requests that can change a queue or a route
	listedAt  atomic.Int64 // its value when the queues were last listed
	edits     atomic.Int64 // counts those of them that can also move messages
	putPolicy atomic.Bool  // a queue step has set one

	mu     sync.Mutex // never held over a request
	queues map[string]*Queue
	names  map[string]string // of the queue that each part belongs to
	bound  []route.Binding   // of queue steps; replaced, never changed
}

// NewDirectory returns a directory that knows no queue yet.
func NewDirectory(v *vhost.Vhost) *Directory {
	return &Directory{vhost: v, queues: map[string]*Queue{}, names: map[string]string{}}
}

// Known returns a queue without asking the broker, or nil.
func (d *Directory) Known(name string) *Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queues[name]
}

// All lists the known queues, in the order of their names.
func (d *Directory) All() []*Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Values(d.queues), func(a, b *Queue) int { return cmp.Compare(a.Name, b.Name) })
}

func (d *Directory) keep(q *Queue) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(q)
}

// enter is keep for a caller that holds the lock.
func (d *Directory) enter(q *Queue) {
	d.queues[q.Name] = q
	for _, part := range q.Parts {
		d.names[part] = q.Name
	}
}

// Find returns a declared queue, or one that an api step made. For a name that the broker does not
// know either it returns a queue of the target's type, so that the broker gets to say so.
func (d *Directory) Find(ctx context.Context, name string) (*Queue, error) {
	if err := d.CatchUp(ctx); err != nil {
		return nil, err
	}
	if q := d.Known(name); q != nil {
		return q, nil
	}
	q := &Queue{Name: name, Kind: Kinds[d.vhost.Target], Parts: []string{name}}
	state, exists, err := d.vhost.API.Queue(ctx, name)
	if exists {
		q.adopt(Listed{Queue: state})
		d.keep(q)
	}
	return q, err
}

// nameOf returns the scenario's name for one of the broker's queues.
func (d *Directory) nameOf(part string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.names[part], part)
}

// addBindings notes bindings that the broker now has. Declaring a queue again removes none.
func (d *Directory) addBindings(added []route.Binding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bound = slices.Concat(d.bound, added)
}

// dropBindings forgets some bindings, and returns them.
func (d *Directory) dropBindings(chosen func(route.Binding) bool) (gone []route.Binding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bound = slices.DeleteFunc(slices.Clone(d.bound), func(b route.Binding) bool {
		if chosen(b) {
			gone = append(gone, b)
		}
		return chosen(b)
	})
	return gone
}

// Bindings lists the bindings of the queue steps. The list is replaced when they change.
func (d *Directory) Bindings() []route.Binding {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.bound
}

// Delivery describes a message that came over AMQP from a part of a queue.
func (d *Directory) Delivery(m *amqp.Delivery, shard int) drivers.Delivery {
	got := codec.Describe(m.RoutingKey, m.Headers, m.Body)
	got.Redelivered, got.Shard = m.Redelivered, shard
	got.Offset = kit.Setting(got.Headers, "x-stream-offset", got.Offset)
	if last := len(got.Deaths) - 1; last >= 0 && isWaiting(got.Deaths[last].Queue) {
		got.Reason = "" // a retry is no dead letter
	}
	got.Deaths = slices.DeleteFunc(got.Deaths, func(death drivers.Death) bool { return isWaiting(death.Queue) })
	for i := range got.Deaths {
		got.Deaths[i].Queue = d.nameOf(got.Deaths[i].Queue)
	}
	return got
}
