package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Counter asks classic and quorum queues what they hold.
type Counter struct {
	vhost      *vhost.Vhost
	conns      *vhost.Conns
	registry   *Registry
	fence      *queue.Fence
	staleParts sync.Map   // those that have had a consumer of an earlier queue of their name
	picking    sync.Mutex // held while the sharding plugin picks a shard
}

// NewCounter returns a counter that knows the registry's consumers.
func NewCounter(v *vhost.Vhost, conns *vhost.Conns, registry *Registry, fence *queue.Fence) *Counter {
	return &Counter{vhost: v, conns: conns, registry: registry, fence: fence}
}

// Tally is what a classic or quorum queue says of itself.
type Tally struct {
	Ready, consumers int64
	Absent           error // the broker's 404, for a queue that is gone or whose node is down
}

// Count asks a part for its tally without keeping it alive.
func (k *Counter) Count(ctx context.Context, q *queue.Queue, part string) (Tally, error) {
	// Only classic queues take a passive declare as a use.
	mayExpire := q.Kind == queue.Classic && (q.InForce["expires"] != nil || q.Doubt != "")
	orphaned := q.Owner != nil && q.Owner.Closed()
	if !orphaned && (!mayExpire || k.registry.mostConsumers(part) > 0) {
		return k.countByDeclare(ctx, q, part)
	}
	counts, err := k.vhost.API.TotalsOf(ctx, part)
	switch {
	case err != nil:
		return Tally{}, err
	case counts == nil:
		return k.countByDeclare(ctx, q, part) // for the broker's words
	}
	return Tally{Ready: counts.Ready.N}, nil
}

func (k *Counter) countParts(ctx context.Context, q *queue.Queue) ([]Tally, error) {
	tallies := make([]Tally, len(q.Parts))
	for i, part := range q.Parts {
		var err error
		if tallies[i], err = k.countByDeclare(ctx, q, part); err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func (k *Counter) countByDeclare(ctx context.Context, q *queue.Queue, part string) (Tally, error) {
	on := q.Owner
	if on != nil && on.Closed() {
		on = nil
	}
	return k.CountOn(ctx, on, q, part)
}

// quorumPatience is how long the broker waits for a quorum queue's counts before it answers zero.
const quorumPatience = 250 * time.Millisecond

// CountOn makes a passive declare on a connection, or if that is nil on an admin connection.
func (k *Counter) CountOn(ctx context.Context, on *amqpconn.Conn, q *queue.Queue, part string) (Tally, error) {
	for {
		asked := time.Now()
		state, err := vhost.Ask(ctx, k.conns, on, 0, func(ch *amqp.Channel) (amqp.Queue, error) {
			return ch.QueueDeclarePassive(part, false, false, false, false, nil)
		})
		if vhost.IsRefusal(err, amqp.NotFound) {
			return Tally{Absent: err}, nil
		}
		n := Tally{Ready: int64(state.Messages), consumers: int64(state.Consumers)}
		if err != nil || q.Kind != queue.Quorum || n != (Tally{}) || time.Since(asked) < quorumPatience {
			return n, err
		}
	}
}

// agreesOnUnacked reports whether a classic queue has as many messages out as its consumers hold. Then
// no delivery, ack or reject is on its way, and what a departed consumer held is back.
func (k *Counter) agreesOnUnacked(ctx context.Context, part string) (bool, error) {
	if k.registry.outOfReach(part) {
		return true, nil
	}
	counts, err := k.vhost.API.TotalsOf(ctx, part)
	var held int64
	for _, c := range k.registry.consumersOf(part) {
		held += c.unacked()
	}
	return counts == nil || counts.Unacked.N == held, err
}

// IsEmpty reports whether a classic or quorum queue says that it has nothing ready, while no consumer holds anything.
func (k *Counter) IsEmpty(ctx context.Context, q *queue.Queue) (bool, error) {
	for _, part := range q.Parts {
		if q.Kind == queue.Stream || k.registry.outOfReach(part) || slices.ContainsFunc(k.registry.consumersOf(part), func(c *consumer) bool { return c.unacked() > 0 }) {
			return false, nil
		}
		if n, err := k.Count(ctx, q, part); err != nil || n.Ready > 0 {
			return false, err
		}
	}
	return true, nil
}

// flushLog returns once a quorum queue has applied the commands that had reached it.
func (k *Counter) flushLog(ctx context.Context, q *queue.Queue, part string) error {
	if _, err := k.Count(ctx, q, part); err != nil {
		return err
	}
	if err := k.fence.Pass(ctx); err != nil {
		return err
	}
	_, err := k.Count(ctx, q, part)
	return err
}

// AwaitProgram notes that a program has gone, and waits until its queue has noticed.
func (k *Counter) AwaitProgram(ctx context.Context, p *Program, find func(context.Context, string) (*queue.Queue, error)) error {
	p.left.Add(1)
	return kit.Until(ctx, func() (bool, error) {
		q, err := find(ctx, p.part)
		if err != nil {
			return false, err
		}
		n, countErr := k.Count(ctx, q, p.part)
		stranded, err := k.registry.stranded(ctx, p.part)
		return k.registry.outOfReach(p.part) || n.consumers <= k.registry.mostConsumers(p.part)+stranded, cmp.Or(countErr, err)
	})
}

// pickedShard runs attach, which consumes or gets from a queue of the sharding plugin, and returns the shard that the
// plugin picked. No answer names it, so it is the one that gained a consumer or else lost messages.
func (k *Counter) pickedShard(ctx context.Context, q *queue.Queue, attach func() error) (string, error) {
	k.picking.Lock()
	defer k.picking.Unlock()
	before, err := k.countParts(ctx, q)
	if err != nil {
		return "", err
	}
	if err := attach(); err != nil {
		return "", err
	}
	after, err := k.countParts(ctx, q)
	if err != nil {
		return "", err
	}
	picked := q.Name
	for i, part := range q.Parts {
		if after[i].consumers > before[i].consumers {
			return part, nil
		}
		if after[i].Ready < before[i].Ready {
			picked = part
		}
	}
	return picked, nil
}

// awaitDeparture waits until the queue counts no consumer beyond those that are left.
func (k *Counter) awaitDeparture(ctx context.Context, q *queue.Queue, part string) error {
	if q.Kind == queue.Stream {
		return nil // a stream keeps nothing for a reader
	}
	return kit.Until(ctx, func() (bool, error) {
		n, err := k.countByDeclare(ctx, q, part)
		if vhost.IsRefusal(err, amqp.ResourceLocked) {
			return false, nil // an exclusive queue whose owner has gone is about to go
		}
		return k.registry.outOfReach(part) || n.consumers <= k.registry.mostConsumers(part), err
	})
}

// proveEmpty checks a quorum queue's count of zero, which is also its answer while it has no leader or
// is replaying its log. A basic.get goes through the log.
func (k *Counter) proveEmpty(ctx context.Context, q *queue.Queue, part string) error {
	if _, err := k.vhost.LeaderOf(ctx, part); err != nil {
		return err
	}
	err := k.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		m, found, err := ch.Get(part, false)
		if !found {
			return err
		}
		k.vhost.Evidence.Note("A count of a recovering queue took a message and gave it back. The lab leaves that out of its later deliveries.")
		d := codec.Describe(m.RoutingKey, m.Headers, nil)
		d.Redelivered = m.Redelivered
		k.registry.givenBack.undo(part, &d)
		k.registry.givenBack.add(q, part, d)
		if err := m.Nack(false, true); err != nil {
			return err
		}
		return fmt.Errorf("queue %q was still recovering", part)
	})
	if vhost.IsRefusal(err, amqp.ResourceLocked) {
		return nil // a queue with a single active consumer takes no basic.get
	}
	return err
}
