package rabbitmq

import (
	"context"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/link"
)

// tally is what a classic or quorum queue says of itself.
type tally struct {
	ready, consumers int64
	absent           error // the broker's 404, for a queue that is gone or whose node is down
}

// count asks a part for its tally without keeping it alive.
func (s *session) count(ctx context.Context, q *queue, part string) (tally, error) {
	// A policy may set expires too. Only classic queues take a passive declare as a use.
	mayExpire := q.kind == classicKind && (q.arguments["x-expires"] != nil || len(s.cell.Plan.Calls) > 0)
	orphaned := q.owner != nil && q.owner.Closed()
	if !orphaned && (!mayExpire || s.mostConsumers(part) > 0) {
		return s.countByDeclare(ctx, q, part)
	}
	counts, err := s.api.Counts(ctx, part)
	switch {
	case err != nil:
		return tally{}, err
	case counts == nil:
		return s.countByDeclare(ctx, q, part) // for the broker's words
	}
	return tally{ready: counts.Ready}, nil
}

func (s *session) countParts(ctx context.Context, q *queue) ([]tally, error) {
	tallies := make([]tally, len(q.parts))
	for i, part := range q.parts {
		var err error
		if tallies[i], err = s.countByDeclare(ctx, q, part); err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func (s *session) countByDeclare(ctx context.Context, q *queue, part string) (tally, error) {
	on := q.owner
	if on != nil && on.Closed() {
		on = nil
	}
	return s.countOn(ctx, on, q, part)
}

// quorumPatience is how long the broker waits for a quorum queue's counts before it answers zero.
const quorumPatience = 250 * time.Millisecond

// countOn makes a passive declare on a connection, or if that is nil on an admin connection.
func (s *session) countOn(ctx context.Context, on *link.Conn, q *queue, part string) (tally, error) {
	for {
		asked := time.Now()
		state, err := ask(ctx, s, on, 0, func(ch *amqp.Channel) (amqp.Queue, error) {
			return ch.QueueDeclarePassive(part, false, false, false, false, nil)
		})
		if isRefusal(err, amqp.NotFound) {
			return tally{absent: err}, nil
		}
		n := tally{ready: int64(state.Messages), consumers: int64(state.Consumers)}
		if err != nil || q.kind != quorumKind || n != (tally{}) || time.Since(asked) < quorumPatience {
			return n, err
		}
	}
}

// agreesOnUnacked reports whether a classic queue has as many messages out as its consumers hold. Then
// no delivery, ack or reject is on its way, and what a departed consumer held is back.
func (s *session) agreesOnUnacked(ctx context.Context, part string) (bool, error) {
	counts, err := s.api.Counts(ctx, part)
	var held int64
	for _, c := range s.consumersOf(part) {
		held += c.unacked()
	}
	return counts == nil || counts.Unacked == held, err
}

// flushLog returns once a quorum queue has applied the commands that had reached it.
func (s *session) flushLog(ctx context.Context, q *queue, part string) error {
	if _, err := s.count(ctx, q, part); err != nil {
		return err
	}
	if err := s.passFence(ctx); err != nil {
		return err
	}
	_, err := s.count(ctx, q, part)
	return err
}

// passFence returns once the write-ahead log, which a node's quorum queues share, has written what it
// was given before the call. No harmless request goes through a queue's own log, so it purges an empty
// queue kept for the purpose. That sends no message that a policy could dead-letter.
func (s *session) passFence(ctx context.Context) error {
	s.mu.Lock()
	name, fresh := s.fence, s.fence == ""
	if fresh {
		s.fences++
		name = "brokerlab.fence." + strconv.Itoa(s.fences)
	}
	s.mu.Unlock()

	err := s.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		if fresh {
			if _, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
				return err
			}
		}
		_, err := ch.QueuePurge(name, false)
		return err
	})

	s.mu.Lock()
	if s.fence = name; err != nil {
		s.fence = "" // it may have expired by a policy, or lost its majority
	}
	s.mu.Unlock()
	if !fresh && isRefusal(err, amqp.NotFound) {
		return s.passFence(ctx)
	}
	return ownTrouble("the barrier's fence queue", err)
}
