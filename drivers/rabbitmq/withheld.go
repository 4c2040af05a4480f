package rabbitmq

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// A quorum queue can keep messages that are neither ready nor with a consumer of the lab's: for a consumer
// that is gone, as delayed retries, or as dead letters that no queue has confirmed. Only its statistics count those.

// quorumTick is how often a quorum queue writes its statistics.
const quorumTick = 5 * time.Second

// mayHoldForGhost reports whether a queue may believe in a consumer that gets nothing: one that it had
// before it was deleted and made again, or from 4.3 one whose node is down.
func (k *counter) mayHoldForGhost(q *queue, part string) bool {
	if q.kind != quorumKind {
		return false
	}
	if slices.ContainsFunc(k.subscriptions.consumersOf(part), func(c *consumer) bool { return c.queue.incarnation != q.incarnation }) {
		k.haunted.Store(part, true) // the last read closes that consumer, which the queue need not notice
	}
	_, haunted := k.haunted.Load(part)
	return haunted || !k.olderThan("4.3.0") && len(k.subscriptions.downWithTheirNode(part)) > 0
}

// mayKeepDeadLetters reports whether a queue may have dead letters that no other queue has confirmed. Counting those
// takes a tick, in which the scenario stands still, so it rules them out where it can.
func (s *session) mayKeepDeadLetters(ctx context.Context, q *queue) (bool, error) {
	plan := s.cell.Plan
	_, consumed := s.subscriptions.consumed.Load(q.name)
	mortal := slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool { return p.TTL != nil })
	changed := s.subscriptions.published.Load() == 0 || s.topology.changesAtFirstPublish.Load() != s.topology.changes.Load()
	switch {
	case !q.keepsDeadLetters():
		return false, nil
	case !plan.Live && (s.subscriptions.published.Load() == 0 || !consumed && !mortal && q.inForce["message-ttl"] == nil):
		return false, nil
	case plan.Faults, changed, q.doubt != "":
		return true, nil
	}
	bindings, err := s.api.Bindings(ctx)
	if err != nil {
		return false, err
	}
	r, err := s.surveyor.readRoutes(ctx, bindings)
	if err != nil {
		return false, err
	}
	// A dead letter is kept if it finds no queue, if one refuses it, or if it has come round in a loop.
	mayNotTake := func(name string) bool { return r.queues[name].deadLetters() || s.limits(r.queues[name]).RefusesNew }
	return slices.ContainsFunc(s.routingKeys(), func(key string) bool {
		route, _ := r.DeadLetter(q.name, drivers.Message{Topic: key})
		return len(route.To) == 0 || route.Why != "" || slices.ContainsFunc(route.To, mayNotTake)
	}), nil
}

// routingKeys lists the keys under which a message can have come to a queue.
func (s *session) routingKeys() (keys []string) {
	plan := s.cell.Plan
	for _, p := range slices.Concat(plan.Publishings, plan.Requests) {
		keys = append(keys, p.Topic)
	}
	for _, c := range slices.Concat(plan.Consumers, plan.Fetches) {
		keys = append(keys, c.Uses.Republish...)
	}
	for _, q := range s.topology.allQueues() {
		if key := q.inForce.text("dead-letter-routing-key"); key != nil {
			keys = append(keys, *key)
		}
	}
	return keys
}

// total returns all that a quorum queue keeps, by statistics that were written after the call began.
func (k *counter) total(ctx context.Context, q *queue, part string) (total int64, err error) {
	fresh := time.Now().Add(quorumTick + quorumTick/10)
	err = wait.Until(ctx, func() (bool, error) {
		if time.Now().Before(fresh) {
			return false, nil
		}
		now, err := k.count(ctx, q, part)
		if err != nil || now.absent != nil {
			return true, err
		}
		totals, err := k.api.TotalsOf(ctx, part)
		if err != nil || totals == nil {
			return false, err
		}
		total = totals.All.N
		return totals.Ready.N == now.ready, nil
	})
	return total, err
}

func (s *session) Withheld(ctx context.Context, name string) (withheld int64, err error) {
	q := s.topology.known(name)
	if q == nil || q.kind != quorumKind || q.gone {
		return 0, nil
	}
	for _, part := range q.parts {
		if !s.cell.Plan.Faults && !q.keepsDeadLetters() && !q.delays() && !s.counter.mayHoldForGhost(q, part) {
			continue
		}
		total, err := s.counter.total(ctx, q, part)
		if err != nil {
			return 0, err
		}
		withheld += total
	}
	return withheld, nil
}

// totals is [counter.total] for all queues at once, while nothing moves.
func (k *counter) totals(ctx context.Context) (map[string]int64, error) {
	fresh := time.Now().Add(quorumTick + quorumTick/10)
	if err := wait.Until(ctx, func() (bool, error) { return time.Now().After(fresh), nil }); err != nil {
		return nil, err
	}
	all, err := k.api.Totals(ctx)
	totals := map[string]int64{}
	for _, q := range all {
		totals[q.Name] = q.All.N
	}
	return totals, err
}
