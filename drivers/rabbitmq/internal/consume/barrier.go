package consume

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streams"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Barrier proves that a cell is at rest.
type Barrier struct {
	vhost      *vhost.Vhost
	directory  *queue.Directory
	publishers *publish.Pool
	scanner    *streams.Scanner
	readers    *streams.Readers
	registry   *Registry
	counter    *Counter
	traffic    *traffic

	settled atomic.Int64 // the traffic's disturbances at the last quiet Sync
}

// Sync looks at the queues, and is quiet if none has a message that a consumer has room for and
// nothing moved meanwhile. That is enough after confirmed publishes and acks, whose effects show in the
// counts. A requeue, a departure or a dead letter can be in transit while every count stands still, so
// then it pushes each hop through and looks again.
func (b *Barrier) Sync(ctx context.Context) (bool, error) {
	if b.vhost.Plan.Probe != "" {
		return true, nil // the trials have a barrier of their own, and no other step of their cell sends or reads
	}
	if err := b.registry.givenBack.harm(); err != nil {
		return false, err
	}
	quiet, err := b.sync(ctx)
	return quiet, kit.OwnTrouble("the barrier", err)
}

func (b *Barrier) sync(ctx context.Context) (bool, error) {
	if err := b.publishers.Flush(ctx); err != nil {
		return false, err
	}
	if err := b.directory.CatchUp(ctx); err != nil {
		return false, err
	}
	r := b.newRound()
	if b.vhost.Plan.Faults || b.vhost.Plan.Live {
		// Only a fault or the broker's own counters could show that an ack was withheld.
		for _, c := range r.consumers {
			_ = c.quota.release() // a broken connection is reported by Lost
		}
	}
	disturbances, moved := b.traffic.disturbances(), r.moved()
	settlements := make([]int64, len(r.consumers))
	for i, c := range r.consumers {
		settlements[i] = c.settlements()
	}

	disturbed := disturbances != b.settled.Load()
	hops := r.hops(disturbed)
	quiet, err := r.queuesAtRest(ctx, hops, disturbed)
	if quiet && err == nil {
		quiet, err = r.streamsAtRest(ctx)
	}
	if !quiet || err != nil || r.broken || r.moved() != moved || b.traffic.disturbances() != disturbances {
		return false, err
	}
	b.settled.Store(disturbances)
	if hops > 0 {
		for i, c := range r.consumers {
			c.proven.Store(settlements[i])
		}
	}
	return true, nil
}

// round is one Sync's view of the cell.
type round struct {
	vhost    *vhost.Vhost
	scanner  *streams.Scanner
	registry *Registry
	counter  *Counter

	queues    []*queue.Queue // classic and quorum
	consumers []*consumer
	readers   streams.Group
	broken    bool // a consumer's channel has closed, and it is about to be reported as lost
}

func (b *Barrier) newRound() *round {
	return &round{
		vhost: b.vhost, scanner: b.scanner, registry: b.registry, counter: b.counter,
		queues:    slices.DeleteFunc(b.directory.All(), func(q *queue.Queue) bool { return q.Kind == queue.Stream || q.Gone && !q.Declared }),
		consumers: b.registry.live(),
		readers:   b.readers.Live(),
	}
}

// moved grows with every delivery and every ack.
func (r *round) moved() int64 { return movedBy(r.consumers) + r.readers.Moved() }

func (r *round) hasQuorum() bool {
	return slices.ContainsFunc(r.queues, func(q *queue.Queue) bool { return q.Kind == queue.Quorum })
}

// hops returns how many steps a message may be from showing in a count or at a consumer.
func (r *round) hops(disturbed bool) (hops int) {
	first := 0
	for _, q := range r.queues {
		own := 0
		if q.DeadLetters() {
			own++
		}
		if q.KeepsDeadLetters() {
			own++ // at-least-once dead letters pass through a worker
		}
		// A team's topology has too many dead-letter routes to count them all. Most can only be a message's first.
		if len(r.vhost.Plan.Loads) > 0 && !q.PassesOn(r.vhost.Plan) {
			first = max(first, own)
		} else {
			hops += own
		}
	}
	hops += first
	if !disturbed && hops == 0 && !kit.Clustered(r.vhost.Server, r.vhost.Plan) && !r.vhost.Plan.Faults {
		return 0
	}
	hops++ // from a channel to its queue
	if r.hasQuorum() {
		hops++ // a busy channel keeps commands back until earlier ones are applied
	}
	if kit.Clustered(r.vhost.Server, r.vhost.Plan) {
		hops += 2 // to the followers and back
	}
	return hops
}

func (r *round) queuesAtRest(ctx context.Context, hops int, disturbed bool) (bool, error) {
	if hops == 0 {
		consumed := slices.DeleteFunc(r.queues, func(q *queue.Queue) bool {
			return !slices.ContainsFunc(r.consumers, func(c *consumer) bool { return c.queue.Name == q.Name })
		})
		_, drained, err := r.look(ctx, consumed)
		return drained, err
	}
	if err := r.flushConsumers(ctx); err != nil {
		return false, err
	}
	if disturbed || r.vhost.Plan.Faults {
		if agreed, err := r.classicQueuesAgree(ctx); !agreed || err != nil {
			return false, err
		}
	}
	first, drained, err := r.look(ctx, r.queues)
	for i := 0; i < 2*hops && drained && err == nil; i++ {
		// A hop takes two counts. The first lets the queues take what was sent to them, and the second lets them act
		// on what they have written to their logs.
		if i%2 == 0 && r.hasQuorum() {
			if err := r.counter.fence.Pass(ctx); err != nil {
				return false, err
			}
		}
		var again []int64
		again, drained, err = r.look(ctx, r.queues)
		drained = drained && slices.Equal(again, first)
	}
	return drained, err
}

func (r *round) classicQueuesAgree(ctx context.Context) (bool, error) {
	for _, q := range r.queues {
		if _, consumed := r.registry.consumed.Load(q.Name); q.Kind != queue.Classic || !consumed {
			continue
		}
		for _, part := range q.Parts {
			if agreed, err := r.counter.agreesOnUnacked(ctx, part); !agreed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// look counts the queues' ready messages and then collects what they sent before they answered. It
// reports whether they have none left that a consumer is due.
func (r *round) look(ctx context.Context, queues []*queue.Queue) (ready []int64, drained bool, err error) {
	drained = true
	for _, q := range queues {
		for _, part := range q.Parts {
			n, err := r.counter.Count(ctx, q, part)
			if err != nil {
				return nil, false, err
			}
			stranded, err := r.registry.stranded(ctx, part)
			if err != nil {
				return nil, false, err
			}
			ready = append(ready, n.Ready)
			drained = drained && r.atRest(q, part, n, stranded)
		}
	}
	return ready, drained, r.flushConsumers(ctx)
}

func (r *round) atRest(q *queue.Queue, part string, n Tally, stranded int64) bool {
	consumers := r.registry.consumersOf(part)
	attached := slices.ContainsFunc(consumers, func(c *consumer) bool { return !c.cancelled.Load() })
	switch {
	case r.registry.outOfReach(part):
		// Its count of consumers proves nothing. If a suspended one is the single active one, the others wait too.
		return n.Ready == 0 || q.SingleActive || !slices.ContainsFunc(consumers, (*consumer).hasRoom)
	case n.consumers > r.registry.mostConsumers(part)+stranded:
		return false // it has yet to notice a departure
	case attached && n.consumers == 0:
		return false // it has no leader, or is gone and the consumer has yet to be told
	case n.Ready == 0:
		return true
	case q.SingleActive && slices.ContainsFunc(consumers, func(c *consumer) bool { return c.unacked() > 0 }):
		return true // the others' room does not count; whether the active one gets more shows in the next looks
	}
	return !slices.ContainsFunc(consumers, (*consumer).hasRoom)
}

// flushConsumers makes a round trip on every consumer's channel.
func (r *round) flushConsumers(ctx context.Context) error {
	for _, c := range r.consumers {
		err := c.flush(ctx)
		if err != nil && c.channel.IsClosed() {
			r.broken = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) streamsAtRest(ctx context.Context) (bool, error) {
	if atRest, err := r.scanner.AtRest(ctx, r.readers); !atRest || err != nil {
		return false, err
	}
	overAMQP := slices.DeleteFunc(slices.Clone(r.consumers), func(c *consumer) bool { return c.queue.Kind != queue.Stream })
	for _, c := range overAMQP {
		part := *c.part.Load()
		if caughtUp, err := r.scanner.CaughtUp(ctx, part, c.node); !caughtUp || err != nil {
			return false, err
		}
		err := r.scanner.PassWriter(ctx, c.queue, part, c.node)
		if err != nil && !c.pump.Ended() {
			if streams.Deleted(err) {
				return false, nil
			}
			return false, err
		}
	}
	if len(overAMQP) == 0 {
		return true, nil
	}
	return true, r.flushConsumers(ctx)
}
