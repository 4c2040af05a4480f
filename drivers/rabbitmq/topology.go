package rabbitmq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// topology is what the session knows of the cell's queues and of the ways into them. It is safe for concurrent use.
type topology struct {
	*pool

	changes               atomic.Int64 // counts the requests that can change a queue or a route
	listedAt              atomic.Int64 // its value when the queues were last listed
	changesAtFirstPublish atomic.Int64 // and when the first message was sent
	putPolicy             atomic.Bool  // a queue step has set one

	mu        sync.Mutex // never held over a request
	queues    map[string]*queue
	names     map[string]string // of the queue that each part belongs to
	bindings  []route.Binding   // of queue steps; replaced, never changed
	exchanges map[string]bool   // the dead-letter exchanges made so far
}

func newTopology(p *pool) *topology {
	return &topology{pool: p, queues: map[string]*queue{}, names: map[string]string{}, exchanges: map[string]bool{}}
}

func (t *topology) known(name string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queues[name]
}

func (t *topology) allQueues() []*queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.queues), func(a, b *queue) int { return cmp.Compare(a.name, b.name) })
}

func (t *topology) keep(q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enter(q)
}

// enter is keep for a caller that holds the lock.
func (t *topology) enter(q *queue) {
	t.queues[q.name] = q
	for _, part := range q.parts {
		t.names[part] = q.name
	}
}

// find returns a declared queue, or one that an api step made. For a name that the broker does not
// know either it returns a queue of the target's type, so that the broker gets to say so.
func (t *topology) find(ctx context.Context, name string) (*queue, error) {
	if err := t.catchUp(ctx); err != nil {
		return nil, err
	}
	if q := t.known(name); q != nil {
		return q, nil
	}
	q := &queue{name: name, kind: kinds[t.cell.Target], parts: []string{name}}
	state, exists, err := t.api.Queue(ctx, name)
	if exists {
		q.adopt(listed{Queue: state})
		t.keep(q)
	}
	return q, err
}

// nameOf returns the scenario's name for one of the broker's queues.
func (t *topology) nameOf(part string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.names[part], part)
}

// addBindings notes bindings that the broker now has. Declaring a queue again removes none.
func (t *topology) addBindings(added []route.Binding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bindings = slices.Concat(t.bindings, added)
}

// dropBindings forgets some bindings, and returns them.
func (t *topology) dropBindings(chosen func(route.Binding) bool) (gone []route.Binding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bindings = slices.DeleteFunc(slices.Clone(t.bindings), func(b route.Binding) bool {
		if chosen(b) {
			gone = append(gone, b)
		}
		return chosen(b)
	})
	return gone
}

func (t *topology) unbind(ctx context.Context, on *amqpconn.Conn, part string, b route.Binding) error {
	t.record("queue.unbind", map[string]any{"queue": part, "exchange": b.Exchange, "routing_key": b.Key})
	return t.tell(ctx, on, 0, func(ch *amqp.Channel) error { return ch.QueueUnbind(part, b.Key, b.Exchange, table(b.Arguments)) })
}

// retire stops a private queue from taking messages, as its subscriber has left.
func (t *topology) retire(ctx context.Context, q *queue) error {
	defer t.changed()
	gone := t.dropBindings(func(b route.Binding) bool { return b.To == q.name })
	if q.owner != nil {
		return nil // the broker deletes it with its connection
	}
	for _, b := range gone {
		if err := t.unbind(ctx, nil, q.parts[0], b); err != nil {
			return err
		}
	}
	return nil
}

func (t *topology) currentBindings() []route.Binding {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bindings
}
