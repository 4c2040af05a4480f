package rabbitmq

import (
	"context"
	"fmt"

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
	still, err := s.roster.untilStill(ctx, func() (bool, error) {
		moved := s.roster.moved()
		quiet, err := s.Sync(ctx)
		if err == nil {
			stored, err = s.counter.queueLength(ctx, q)
		}
		return quiet && s.roster.moved() == moved, err
	})
	if !still && err == nil {
		s.evidence.Note("stored(" + name + ") was read at least once while the cell's queues were not at rest, and that count may be off.")
	}
	return stored, err
}

// streamLength reads the stream. The broker's own figure lags, and counts offsets, some of which hold
// no message.
func (s *session) streamLength(ctx context.Context, q *queue) (length int64, err error) {
	if err := s.outlets.flush(ctx); err != nil {
		return 0, err
	}
	for _, part := range q.parts {
		if err := s.streams.scan(ctx, q, part, fromFirst, func(drivers.Delivery) { length++ }); err != nil {
			return 0, err
		}
	}
	return length, nil
}

func (k *counter) queueLength(ctx context.Context, q *queue) (length int64, err error) {
	for _, part := range q.parts {
		n, err := k.count(ctx, q, part)
		if err != nil {
			return 0, err
		}
		if n.absent != nil {
			return 0, n.absent
		}
		if q.kind == quorumKind && k.cell.Plan.Faults && n == (tally{}) {
			if err := k.proveEmpty(ctx, part); err != nil {
				return 0, err
			}
		}
		if k.mayHoldForGhost(q, part) {
			total, err := k.total(ctx, q, part)
			if err != nil {
				return 0, err
			}
			length += total
			continue
		}
		length += n.ready
		for _, c := range k.roster.consumersOf(part) {
			length += c.unacked() - c.kept.Load()
		}
	}
	return length, nil
}

// proveEmpty checks a quorum queue's count of zero, which is also its answer while it has no leader or
// is replaying its log. A basic.get goes through the log.
func (k *counter) proveEmpty(ctx context.Context, part string) error {
	if _, err := k.leaderOf(ctx, part); err != nil {
		return err
	}
	err := k.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		m, found, err := ch.Get(part, false)
		if !found {
			return err
		}
		k.evidence.Note("A count of a recovering queue took a message and gave it back, so the broker counts it as redelivered.")
		k.roster.stirred.Add(1)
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
