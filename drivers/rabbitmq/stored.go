package rabbitmq

import (
	"context"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

func (s *session) Stored(ctx context.Context, name string) (stored int64, err error) {
	q, err := s.topology.find(ctx, name)
	if err != nil {
		return 0, err
	}
	if q.kind == streamKind {
		return s.streamLength(ctx, q)
	}
	still, err := s.subscriptions.untilStill(ctx, func() (bool, error) {
		moved := s.subscriptions.moved()
		quiet, err := s.Sync(ctx)
		steady := false
		if err == nil {
			stored, steady, err = s.lengthWithRetries(ctx, q)
		}
		return quiet && steady && s.subscriptions.moved() == moved, err
	})
	if still || err != nil {
		return stored, err
	}
	if exact, known, err := s.lengthInTraffic(ctx, q); known || err != nil {
		return exact, err
	}
	return stored, drivers.Unproved("stored(" + name + ") was read while messages were moving, and the broker has no exact count of them then; settle first")
}

// lengthInTraffic returns the broker's own count of one instant, where it has such a count and that leaves out no
// message that is between two queues.
func (s *session) lengthInTraffic(ctx context.Context, q *queue) (length int64, known bool, err error) {
	part := q.parts[0]
	switch {
	case s.cell.Plan.Faults, len(q.parts) > 1, slices.ContainsFunc(s.topology.allQueues(), (*queue).deadLetters):
		return 0, false, nil
	case q.kind == classicKind:
		totals, err := s.api.TotalsOf(ctx, part)
		if totals == nil {
			return 0, false, err
		}
		return totals.Ready.N + totals.Unacked.N, true, nil
	}
	length, err = s.queueLength(ctx, q)
	return length, len(s.subscriptions.consumersOf(part)) == 0 && !s.subscriptions.outOfReach(part), err
}

// lengthWithRetries is not steady if a retry may have been counted twice, or not at all, on its way back.
func (s *session) lengthWithRetries(ctx context.Context, q *queue) (length int64, steady bool, err error) {
	queues := append(s.topology.waitingFor(q), q)
	count := func() (lengths []int64, err error) {
		lengths = make([]int64, len(queues))
		for i := 0; i < len(queues) && err == nil; i++ {
			lengths[i], err = s.queueLength(ctx, queues[i])
		}
		return lengths, err
	}
	first, err := count()
	again := first
	if err == nil && len(queues) > 1 {
		if _, err = s.Sync(ctx); err == nil {
			again, err = count()
		}
	}
	for _, n := range first {
		length += n
	}
	return length, slices.Equal(first, again), err
}

// streamLength reads the stream. The broker's own figure lags, and counts offsets, some of which hold
// no message.
func (s *session) streamLength(ctx context.Context, q *queue) (length int64, err error) {
	if err := s.publisherPool.flush(ctx); err != nil {
		return 0, err
	}
	for _, part := range q.parts {
		if err := s.streams.scan(ctx, q, part, fromFirst, func(drivers.Delivery) { length++ }); err != nil {
			return 0, err
		}
	}
	return length, nil
}

func (s *session) queueLength(ctx context.Context, q *queue) (length int64, err error) {
	k := s.counter
	keepsAside, err := s.mayKeepDeadLetters(ctx, q)
	if err != nil {
		return 0, err
	}
	for _, part := range q.parts {
		n, err := k.count(ctx, q, part)
		if err != nil {
			return 0, err
		}
		if n.absent != nil {
			return 0, n.absent
		}
		if q.kind == quorumKind && k.cell.Plan.Faults && n == (tally{}) {
			if err := k.proveEmpty(ctx, q, part); err != nil {
				return 0, err
			}
		}
		if k.mayHoldForGhost(q, part) || q.delays() || keepsAside {
			total, err := k.total(ctx, q, part)
			if err != nil {
				return 0, err
			}
			length += total
			continue
		}
		length += n.ready + k.subscriptions.heldByApps(part)
		for _, c := range k.subscriptions.consumersOf(part) {
			length += c.unacked() - c.kept.Load()
		}
	}
	return length, nil
}

// proveEmpty checks a quorum queue's count of zero, which is also its answer while it has no leader or
// is replaying its log. A basic.get goes through the log.
func (k *counter) proveEmpty(ctx context.Context, q *queue, part string) error {
	if _, err := k.leaderOf(ctx, part); err != nil {
		return err
	}
	err := k.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		m, found, err := ch.Get(part, false)
		if !found {
			return err
		}
		k.evidence.Note("A count of a recovering queue took a message and gave it back. The lab leaves that out of its later deliveries.")
		d := describe(m.RoutingKey, m.Headers, nil)
		d.Redelivered = m.Redelivered
		k.subscriptions.givenBack.undo(part, &d)
		k.subscriptions.givenBack.add(q, part, d)
		k.subscriptions.disturbances.Add(1)
		if err := m.Nack(false, true); err != nil {
			return err
		}
		return fmt.Errorf("queue %q was still recovering", part)
	})
	if isRefusal(err, amqp.ResourceLocked) {
		return nil // a queue with a single active consumer takes no basic.get
	}
	return err
}
