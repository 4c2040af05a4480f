package consume

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Registry lists a cell's AMQP consumers: the lab's own, and users' programs. It is safe for concurrent use.
type Registry struct {
	vhost *vhost.Vhost

	consumed  sync.Map // the names of the queues that have had an AMQP consumer
	watchers  sync.WaitGroup
	givenBack givenBack

	mu        sync.Mutex
	consumers []*consumer // some may have ended
	added     int64
	exposed   []*consumer // under faults, all that a quorum queue has had
	programs  []*Program
}

// NewRegistry returns an empty registry.
func NewRegistry(v *vhost.Vhost) *Registry { return &Registry{vhost: v} }

// addConsumer makes a consumer count in the barrier, and runs watch until the session ends at the latest.
func (r *Registry) addConsumer(c *consumer, watch func()) {
	r.consumed.Store(c.queue.Name, true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consumers = append(slices.DeleteFunc(r.consumers, (*consumer).ended), c)
	r.added++
	if c.queue.Kind == queue.Quorum && r.vhost.Plan.Faults {
		r.exposed = append(r.exposed, c)
	}
	if r.vhost.Life.Err() == nil {
		r.watchers.Go(watch)
	}
}

// Wait returns once every watcher has seen the session end.
func (r *Registry) Wait() {
	r.mu.Lock() // no watcher is being added, and none will be
	defer r.mu.Unlock()
	r.watchers.Wait()
}

func (r *Registry) live() []*consumer {
	return slices.DeleteFunc(snapshot(&r.mu, &r.consumers), (*consumer).ended)
}

// departures counts the consumers that have ended, by whatever cause, and the programs that have left.
func (r *Registry) departures() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consumers = slices.DeleteFunc(r.consumers, (*consumer).ended)
	n := r.added - int64(len(r.consumers))
	for _, program := range r.programs {
		n += program.left.Load()
	}
	return n
}

// HasConsumers reports whether any consumer of the lab's is live.
func (r *Registry) HasConsumers() bool { return len(r.live()) > 0 }

// Consumes reports whether a consumer of the lab's is attached to a queue.
func (r *Registry) Consumes(name string) bool {
	return slices.ContainsFunc(r.live(), func(c *consumer) bool { return c.queue.Name == name && !c.cancelled.Load() })
}

// snapshot copies a list under its lock.
func snapshot[T any](mu *sync.Mutex, list *[]T) []T {
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(*list)
}

// mostConsumers is the most that the broker can count on a part when it has noticed all departures.
func (r *Registry) mostConsumers(part string) (most int64) {
	for _, c := range r.consumersOf(part) {
		switch {
		case !c.cancelled.Load():
			most += int64(len(c.tags))
		case c.queue.Kind != queue.Quorum:
		// A quorum queue counts a cancelled consumer, and each basic.get, while it holds a message.
		case len(c.tags) == 0:
			most += c.unacked()
		default:
			most += min(c.unacked(), int64(len(c.tags)))
		}
	}
	return most
}

func (r *Registry) consumersOf(part string) (on []*consumer) {
	for _, c := range r.live() {
		if *c.part.Load() == part {
			on = append(on, c)
		}
	}
	return on
}

// stranded counts a part's consumers that went down with their node. A quorum queue takes back what they
// held once its leader has lost that node, but goes on counting them until the node returns. One that the
// leader may still believe in is left out, so that no count passes while it holds messages.
func (r *Registry) stranded(ctx context.Context, part string) (n int64, err error) {
	down := r.programsDown(part)
	for _, c := range r.downWithTheirNode(part) {
		down[c.node] += max(1, int64(len(c.tags)))
	}
	for node, consumers := range down {
		leader, err := r.vhost.LeaderOf(ctx, part)
		if err != nil {
			return 0, err
		}
		switch err := server.Reaches(ctx, r.vhost.Server, leader, node); {
		case errors.Is(err, server.ErrNoAnswer):
			n += consumers
		case err != nil:
			return 0, err
		}
	}
	return n, nil
}

func (r *Registry) downWithTheirNode(part string) []*consumer {
	return slices.DeleteFunc(snapshot(&r.mu, &r.exposed), func(c *consumer) bool {
		return !c.pump.Ended() || errors.Is(context.Cause(c.pump.Life()), kit.ErrEnded) || r.vhost.IsUp(c.node) || *c.part.Load() != part
	})
}
