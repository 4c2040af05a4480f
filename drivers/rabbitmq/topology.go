package rabbitmq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// topology is what the session knows of the cell's queues and of the ways into them. It is safe for concurrent use.
type topology struct {
	*pool

	mu        sync.Mutex // never held over a request
	queues    map[string]*queue
	bindings  []route.Binding // of queue steps; replaced, never changed
	exchanges map[string]bool // the dead-letter exchanges made so far
}

func newTopology(p *pool) *topology {
	return &topology{pool: p, queues: map[string]*queue{}, exchanges: map[string]bool{}}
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
	t.queues[q.name] = q
}

// find returns a declared queue, or one that an api step made. For a name that the broker does not
// know either it returns a queue of the target's type, so that the broker gets to say so.
func (t *topology) find(ctx context.Context, name string) (*queue, error) {
	if q := t.known(name); q != nil {
		return q, nil
	}
	q := &queue{name: name, kind: kinds[t.cell.Target], parts: []string{name}}
	state, exists, err := t.api.Queue(ctx, name)
	if exists {
		q.kind, q.arguments = kind(state.Type), state.Arguments
		q.singleActive = q.arguments["x-single-active-consumer"] == true
		t.keep(q)
	}
	return q, err
}

// nameOf returns the scenario's name for one of the broker's queues.
func (t *topology) nameOf(part string) string {
	for _, q := range t.allQueues() {
		if slices.Contains(q.parts, part) {
			return q.name
		}
	}
	return part
}

// addBindings notes bindings that the broker now has. Declaring a queue again removes none.
func (t *topology) addBindings(added []route.Binding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bindings = slices.Concat(t.bindings, added)
}

// retire stops a private queue from taking messages, as its subscriber has left.
func (t *topology) retire(ctx context.Context, q *queue) error {
	var gone []route.Binding
	t.mu.Lock()
	t.bindings = slices.DeleteFunc(slices.Clone(t.bindings), func(b route.Binding) bool {
		if b.Queue == q.name {
			gone = append(gone, b)
		}
		return b.Queue == q.name
	})
	t.mu.Unlock()
	if q.owner != nil {
		return nil // the broker deletes it with its connection
	}
	for _, b := range gone {
		t.record("queue.unbind", map[string]any{"queue": q.parts[0], "exchange": b.Exchange, "routing_key": b.Key})
		err := t.tell(ctx, nil, 0, func(ch *amqp.Channel) error { return ch.QueueUnbind(q.parts[0], b.Key, b.Exchange, nil) })
		if err != nil {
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
