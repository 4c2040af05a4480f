package rabbitmq

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// subscriptions lists a cell's consumers and readers, and counts what they do that the barrier must wait for. It is
// safe for concurrent use.
type subscriptions struct {
	*vhost

	// disturbances counts the events whose effects no count can foretell: requeues, rejects and departures.
	// disturbancesAtRest is its value at the last quiet Sync.
	disturbances, disturbancesAtRest atomic.Int64
	published                        atomic.Int64 // counts batches
	consumed                         sync.Map     // the names of the queues that have had an AMQP consumer
	watchers                         sync.WaitGroup
	givenBack                        givenBack

	mu         sync.Mutex
	consumers  []*consumer
	exposed    []*consumer // under faults, all that a quorum queue has had
	readers    []*reader
	appClients []*appClient
}

// addConsumer makes a consumer count in the barrier, and runs watch until the session ends at the latest.
func (r *subscriptions) addConsumer(c *consumer, watch func()) {
	r.consumed.Store(c.queue.name, true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consumers = append(slices.DeleteFunc(r.consumers, (*consumer).ended), c)
	if c.queue.kind == quorumKind && r.cell.Plan.Faults {
		r.exposed = append(r.exposed, c)
	}
	if r.life.Err() == nil {
		r.watchers.Go(watch)
	}
}

func (r *subscriptions) addReader(added *reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readers = append(slices.DeleteFunc(r.readers, (*reader).ended), added)
}

// wait returns once every watcher has seen the session end.
func (r *subscriptions) wait() {
	r.mu.Lock() // no watcher is being added, and none will be
	defer r.mu.Unlock()
	r.watchers.Wait()
}

func (r *subscriptions) liveConsumers() []*consumer {
	return slices.DeleteFunc(snapshot(&r.mu, &r.consumers), (*consumer).ended)
}

func (r *subscriptions) liveReaders() []*reader {
	return slices.DeleteFunc(snapshot(&r.mu, &r.readers), (*reader).ended)
}

// moved grows with every delivery, every ack and every batch that is published.
func (r *subscriptions) moved() int64 {
	sum := r.published.Load()
	for _, c := range r.liveConsumers() {
		sum += c.arrived() + c.finished.Load()
	}
	for _, reader := range r.liveReaders() {
		sum += reader.arrived() + reader.handled.Load()
	}
	return sum
}

// busyTries is how often a proof is tried while messages flow. Counts may then never meet.
const busyTries = 8

// untilStill repeats a proof until it holds. It gives up, and returns false, only while the cell's own
// traffic or its faults may keep the proof from ever holding.
func (r *subscriptions) untilStill(ctx context.Context, prove func() (bool, error)) (held bool, err error) {
	busy, last := 0, r.moved()
	err = wait.Until(ctx, func() (_ bool, err error) {
		held, err = prove()
		if now := r.moved(); now != last || r.cell.Plan.Faults {
			busy, last = busy+1, now
		}
		return held || busy == busyTries, err
	})
	return held, err
}

// snapshot copies a list under its lock.
func snapshot[T any](mu *sync.Mutex, list *[]T) []T {
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(*list)
}

// mostConsumers is the most that the broker can count on a part when it has noticed all departures.
func (r *subscriptions) mostConsumers(part string) (most int64) {
	for _, c := range r.consumersOf(part) {
		switch {
		case !c.cancelled.Load():
			most += int64(len(c.tags))
		case c.queue.kind != quorumKind:
		// A quorum queue counts a cancelled consumer, and each basic.get, while it holds a message.
		case len(c.tags) == 0:
			most += c.unacked()
		default:
			most += min(c.unacked(), int64(len(c.tags)))
		}
	}
	return most
}

func (r *subscriptions) consumersOf(part string) (on []*consumer) {
	for _, c := range r.liveConsumers() {
		if *c.part.Load() == part {
			on = append(on, c)
		}
	}
	return on
}

// stranded counts a part's consumers that went down with their node. A quorum queue takes back what they
// held once its leader has lost that node, but goes on counting them until the node returns. One that the
// leader may still believe in is left out, so that no count passes while it holds messages.
func (r *subscriptions) stranded(ctx context.Context, part string) (n int64, err error) {
	down := r.appConsumersDown(part)
	for _, c := range r.downWithTheirNode(part) {
		down[c.node] += max(1, int64(len(c.tags)))
	}
	for node, consumers := range down {
		leader, err := r.leaderOf(ctx, part)
		if err != nil {
			return 0, err
		}
		switch err := server.Reaches(ctx, r.server, leader, node); {
		case errors.Is(err, server.ErrNoAnswer):
			n += consumers
		case err != nil:
			return 0, err
		}
	}
	return n, nil
}

func (r *subscriptions) downWithTheirNode(part string) []*consumer {
	return slices.DeleteFunc(snapshot(&r.mu, &r.exposed), func(c *consumer) bool {
		return !c.ended() || errors.Is(context.Cause(c.life), errEnded) || r.isUp(c.node) || *c.part.Load() != part
	})
}
