package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Sync compares each consumer's state on the server with its ledger. The comparison counts only if
// no ledger changed meanwhile.
func (s *session) Sync(ctx context.Context) (bool, error) {
	s.mu.Lock()
	publishers, trouble := slices.Collect(maps.Keys(s.publishers)), s.trouble
	s.mu.Unlock()
	if trouble = cmp.Or(trouble, s.Unlabelled()); trouble != nil {
		return false, trouble
	}
	for _, p := range publishers {
		if err := p.settle(ctx); err != nil {
			return false, err
		}
	}
	if !s.Plan.Faults { // a source may be cut off, and the scenario may be about just that
		if err := s.awaitCopies(ctx); err != nil {
			return false, err
		}
	}
	cursors := s.allCursors()
	before := changes(cursors)
	for _, c := range cursors {
		pullers, _ := c.state()
		for _, p := range pullers {
			if err := p.flushAcks(ctx); err != nil {
				return false, err
			}
		}
	}
	for _, c := range cursors {
		if quiet, err := s.quiet(ctx, c); !quiet || err != nil {
			return false, err
		}
	}
	return changes(cursors) == before, nil
}

func changes(cursors []*cursor) (sum uint64) {
	for _, c := range cursors {
		_, changes := c.state()
		sum += changes
	}
	return sum
}

func (s *session) quiet(ctx context.Context, c *cursor) (bool, error) {
	pullers, _ := c.state()
	if len(pullers) == 0 && !c.advised {
		return true, nil
	}
	info, err := s.consumerInfo(ctx, c.stream, c.name)
	if missing(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	for _, p := range pullers {
		if err := s.catchUp(ctx, c, p.conn); err != nil {
			return false, err
		}
	}
	if err := s.catchUpOnAdvisories(ctx, c); err != nil {
		return false, err
	}
	c.mu.Lock()
	room := c.hasRoom(&info)
	owes, overdue := c.owes(&info, room)
	c.mu.Unlock()
	if overdue && !owes {
		s.Evidence.Note(fmt.Sprintf("This rests on a time limit: a message of %s is out of deliveries, and %v after its ack wait the server "+
			"had sent no advisory. It becomes a dead letter only when a client next pulls.", c.name, timerGrace))
	}
	if owes || !room {
		return !owes, nil
	}
	if s.Plan.Faults {
		if _, err := s.streamInfo(ctx, c.stream); err != nil {
			return false, err
		}
	}
	fresh, err := s.hasFresh(ctx, c, &info)
	return !fresh, err
}

// catchUp probes a cursor from a connection, unless either is gone.
func (s *session) catchUp(ctx context.Context, c *cursor, conn *wire.Conn) error {
	return s.barrier(ctx, conn, func(ctx context.Context) error { return c.probe(ctx, conn) })
}

// barrier runs a request to a JetStream consumer that has no point once it or the connection is gone.
func (s *session) barrier(ctx context.Context, conn *wire.Conn, request func(context.Context) error) error {
	if !s.Reachable(conn) {
		return nil
	}
	ctx, cancel := s.Patience(ctx)
	defer cancel()
	err := request(ctx)
	nobody := wire.Refused(err, wire.NoResponders().Code)
	if err == nil || conn.IsClosed() || nobody {
		return nil
	}
	return fmt.Errorf("barrier: %w", err)
}

// hasFresh says whether the consumer may deliver a message for the first time. It asks the stream,
// since the consumer's own count of pending messages lags behind publish acks.
func (s *session) hasFresh(ctx context.Context, c *cursor, info *consumerInfo) (bool, error) {
	for _, filter := range info.filters() {
		m, err := s.next(ctx, c.stream, info.Delivered.Seq+1, filter)
		if m == nil && err == nil {
			continue
		}
		if limit := info.Config.MaxAckPending; err == nil && limit > 0 && info.NumAckPending >= limit {
			s.Evidence.Note(fmt.Sprintf("Delivery from %s stood still at its max_ack_pending of %d.", c.name, limit))
			return false, nil
		}
		return err == nil, err
	}
	return false, nil
}
