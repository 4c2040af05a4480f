package rabbitmq

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// Sync looks at the queues, and is quiet if none has a message that a consumer has room for and
// nothing moved meanwhile. That is enough after confirmed publishes and acks, whose effects show in the
// counts. A requeue, a departure or a dead letter can be in transit while every count stands still, so
// then it pushes each hop through and looks again.
func (s *session) Sync(ctx context.Context) (bool, error) {
	if s.cell.Plan.Probe != "" {
		return true, nil // a probe has a barrier of its own, and no other step of its cell sends or reads
	}
	if err := s.subscriptions.givenBack.harm(); err != nil {
		return false, err
	}
	quiet, err := s.sync(ctx)
	return quiet, ownTrouble("the barrier", err)
}

func (s *session) sync(ctx context.Context) (bool, error) {
	if err := s.publisherPool.flush(ctx); err != nil {
		return false, err
	}
	if err := s.topology.catchUp(ctx); err != nil {
		return false, err
	}
	b := s.newBarrier()
	if s.cell.Plan.Faults || s.cell.Plan.Live {
		// Only a fault or the broker's own counters could show that an ack was withheld.
		for _, c := range b.consumers {
			_ = c.release() // a broken connection is reported by Lost
		}
	}
	disturbances, moved := s.subscriptions.disturbances.Load(), b.moved()
	settlements := make([]int64, len(b.consumers))
	for i, c := range b.consumers {
		settlements[i] = c.settlements()
	}

	hops := b.hops(disturbances != s.subscriptions.disturbancesAtRest.Load())
	quiet, err := b.queuesAtRest(ctx, hops, disturbances != s.subscriptions.disturbancesAtRest.Load())
	if quiet && err == nil {
		quiet, err = b.streamsAtRest(ctx)
	}
	if !quiet || err != nil || b.moved() != moved || s.subscriptions.disturbances.Load() != disturbances {
		return false, err
	}
	s.subscriptions.disturbancesAtRest.Store(disturbances)
	if hops > 0 {
		for i, c := range b.consumers {
			c.proven.Store(settlements[i])
		}
	}
	return true, nil
}

// barrier is one Sync's view of the cell.
type barrier struct {
	*session
	queues    []*queue // classic and quorum
	consumers []*consumer
	readers   []*reader
}

func (s *session) newBarrier() barrier {
	return barrier{
		session:   s,
		queues:    slices.DeleteFunc(s.topology.allQueues(), func(q *queue) bool { return q.kind == streamKind || q.gone && !q.declared }),
		consumers: s.subscriptions.liveConsumers(),
		readers:   s.subscriptions.liveReaders(),
	}
}

// moved grows with every delivery and every ack.
func (b barrier) moved() (sum int64) {
	for _, c := range b.consumers {
		sum += c.arrived() + c.finished.Load()
	}
	for _, r := range b.readers {
		sum += r.arrived() + r.handled.Load()
	}
	return sum
}

func (b barrier) hasQuorum() bool {
	return slices.ContainsFunc(b.queues, func(q *queue) bool { return q.kind == quorumKind })
}

// hops returns how many steps a message may be from showing in a count or at a consumer.
func (b barrier) hops(disturbances bool) (hops int) {
	first := 0
	for _, q := range b.queues {
		own := 0
		if q.deadLetters() {
			own++
		}
		if q.keepsDeadLetters() {
			own++ // at-least-once dead letters pass through a worker
		}
		// A team's topology has too many dead-letter routes to count them all. Most can only be a message's first.
		if len(b.cell.Plan.Loads) > 0 && !q.passesOn(b.cell.Plan) {
			first = max(first, own)
		} else {
			hops += own
		}
	}
	hops += first
	if !disturbances && hops == 0 && !b.clustered() && !b.cell.Plan.Faults {
		return 0
	}
	hops++ // from a channel to its queue
	if b.hasQuorum() {
		hops++ // a busy channel keeps commands back until earlier ones are applied
	}
	if b.clustered() {
		hops += 2 // to the followers and back
	}
	return hops
}

// passesOn reports whether a message that enters the queue can make it dead-letter one before any count shows that.
func (q *queue) passesOn(plan drivers.Plan) bool {
	ttl := q.inForce.limit("message-ttl")
	return q.doubt != "" || ttl != nil && *ttl < time.Second.Milliseconds() || q.inForce["max-length"] != nil || q.inForce["max-length-bytes"] != nil ||
		slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool { return p.TTL != nil })
}

func (b barrier) queuesAtRest(ctx context.Context, hops int, disturbances bool) (bool, error) {
	if hops == 0 {
		consumed := slices.DeleteFunc(b.queues, func(q *queue) bool {
			return !slices.ContainsFunc(b.consumers, func(c *consumer) bool { return c.queue.name == q.name })
		})
		_, drained, err := b.look(ctx, consumed)
		return drained, err
	}
	if err := b.flushConsumers(ctx); err != nil {
		return false, err
	}
	if disturbances || b.cell.Plan.Faults {
		if agreed, err := b.classicQueuesAgree(ctx); !agreed || err != nil {
			return false, err
		}
	}
	first, drained, err := b.look(ctx, b.queues)
	for i := 0; i < 2*hops && drained && err == nil; i++ {
		// Two looks to a hop: one lets the queues take what was sent, one lets them act on what was written.
		if i%2 == 0 && b.hasQuorum() {
			if err := b.fence.pass(ctx); err != nil {
				return false, err
			}
		}
		var again []int64
		again, drained, err = b.look(ctx, b.queues)
		drained = drained && slices.Equal(again, first)
	}
	return drained, err
}

func (b barrier) classicQueuesAgree(ctx context.Context) (bool, error) {
	for _, q := range b.queues {
		if _, consumed := b.subscriptions.consumed.Load(q.name); q.kind != classicKind || !consumed {
			continue
		}
		for _, part := range q.parts {
			if agreed, err := b.counter.agreesOnUnacked(ctx, part); !agreed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// look counts the queues' ready messages and then collects what they sent before they answered. It
// reports whether they have none left that a consumer is due.
func (b barrier) look(ctx context.Context, queues []*queue) (ready []int64, drained bool, err error) {
	drained = true
	for _, q := range queues {
		for _, part := range q.parts {
			n, err := b.counter.count(ctx, q, part)
			if err != nil {
				return nil, false, err
			}
			stranded, err := b.subscriptions.stranded(ctx, part)
			if err != nil {
				return nil, false, err
			}
			ready = append(ready, n.ready)
			drained = drained && b.atRest(q, part, n, stranded)
		}
	}
	return ready, drained, b.flushConsumers(ctx)
}

func (b barrier) atRest(q *queue, part string, n tally, stranded int64) bool {
	consumers := b.subscriptions.consumersOf(part)
	attached := slices.ContainsFunc(consumers, func(c *consumer) bool { return !c.cancelled.Load() })
	switch {
	case b.subscriptions.outOfReach(part):
		// Its count of consumers proves nothing. If a suspended one is the single active one, the others wait too.
		return n.ready == 0 || q.singleActive || !slices.ContainsFunc(consumers, (*consumer).hasRoom)
	case n.consumers > b.subscriptions.mostConsumers(part)+stranded:
		return false // it has yet to notice a departure
	case attached && n.consumers == 0:
		return false // it has no leader, or is gone and the consumer has yet to be told
	case n.ready == 0:
		return true
	case q.singleActive && slices.ContainsFunc(consumers, func(c *consumer) bool { return c.unacked() > 0 }):
		return true // the others' room does not count; whether the active one gets more shows in the next looks
	}
	return !slices.ContainsFunc(consumers, (*consumer).hasRoom)
}

// flushConsumers makes a round trip on every consumer's channel.
func (b barrier) flushConsumers(ctx context.Context) error {
	for _, c := range b.consumers {
		err := c.flush(ctx)
		if err != nil && c.channel.IsClosed() {
			b.subscriptions.disturbances.Add(1) // it is about to be reported as lost
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) flush(ctx context.Context) error {
	if c.conn.Hushed() {
		return nil
	}
	if c.clustered() && c.queue.kind != streamKind && !c.cancelled.Load() {
		// Between nodes, only an answer that comes the same way is sure to be behind the deliveries.
		if _, err := c.counter.countOn(ctx, c.conn, c.queue, *c.part.Load()); err != nil {
			return err
		}
	}
	return c.conn.RoundTrip(ctx, c.channel)
}
