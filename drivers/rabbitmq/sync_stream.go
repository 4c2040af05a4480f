package rabbitmq

import (
	"context"
	"errors"
	"slices"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/line"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// A stream's writer tells its readers of a chunk in the same step in which it confirms it, and it is
// the writer that answers a query for a stored offset. So after one such query a reader's connection
// has been told of every confirmed chunk, and after a second it has sent those that it has credit for.

// roundTrip passes through the reader's connection and the stream's writer, behind its acks.
func (r *reader) roundTrip(ctx context.Context) error {
	ctx, cancel := wait.Both(ctx, r.life)
	defer cancel()
	return passWriter(ctx, r.line, func(*stream.Environment) (int64, error) {
		if acked := r.acked.Load(); acked != drivers.None {
			if err := r.client.StoreCustomOffset(acked); err != nil { // sends nothing if it is stored
				return 0, err
			}
		}
		return r.client.QueryOffset()
	})
}

func passWriter(ctx context.Context, l *line.Line, query func(*stream.Environment) (int64, error)) error {
	if _, err := line.Call(ctx, l, query); !errors.Is(err, stream.OffsetNotFoundError) {
		return err
	}
	return nil
}

// collect returns once the reader has been sent all that it has credit for.
func (r *reader) collect(ctx context.Context) error {
	if err := r.roundTrip(ctx); err != nil {
		return err
	}
	return r.roundTrip(ctx)
}

func (b barrier) streamsAtRest(ctx context.Context) (bool, error) {
	for _, r := range b.readers {
		led := slices.ContainsFunc(b.readers, func(other *reader) bool { return other.part == r.part && other.active.Load() })
		if !led {
			return false, nil // the broker has yet to pick the next single active consumer
		}
		r.commit()
		caughtUp, err := b.caughtUp(ctx, r.part, r.node)
		if caughtUp && err == nil {
			err = r.collect(ctx)
		}
		if !caughtUp || err != nil {
			if r.ended() {
				return false, nil
			}
			return false, err
		}
	}

	overAMQP := slices.DeleteFunc(slices.Clone(b.consumers), func(c *consumer) bool { return c.queue.kind != streamKind })
	for _, c := range overAMQP {
		part := *c.part.Load()
		if caughtUp, err := b.caughtUp(ctx, part, c.node); !caughtUp || err != nil {
			return false, err
		}
		probe, err := b.probe(ctx, c.node)
		if err == nil {
			err = passWriter(ctx, probe, func(env *stream.Environment) (int64, error) { return env.QueryOffset(c.queue.name, part) })
		}
		if err != nil && !c.ended() {
			return false, err
		}
	}
	if len(overAMQP) == 0 {
		return true, nil
	}
	return true, b.flushConsumers(ctx)
}

// caughtUp reports whether a node's copy of a stream has all that the leader has committed.
func (s *session) caughtUp(ctx context.Context, part string, node int) (bool, error) {
	if s.cell.Plan.Topology.Size() <= 1 || s.server.Attached != nil || s.olderThan("3.11.0") {
		return true, nil
	}
	leader, err := s.leaderOf(ctx, part)
	if err != nil || leader == node {
		return true, err
	}
	want, err := s.committedChunk(ctx, part, leader)
	if err != nil {
		return false, err
	}
	have, err := s.committedChunk(ctx, part, node)
	return have >= want, err
}

func (s *session) committedChunk(ctx context.Context, part string, node int) (int64, error) {
	probe, err := s.probe(ctx, node)
	if err != nil {
		return 0, err
	}
	stats, err := line.Call(ctx, probe, func(env *stream.Environment) (*stream.StreamStats, error) { return env.StreamStats(part) })
	if err != nil {
		return 0, err
	}
	id, _ := stats.CommittedChunkId() // -1 beside the error, for an empty stream
	return id, nil
}

var fromFirst = &drivers.Start{Kind: drivers.FromFirst}

// scan reads a stream to its end, and stores no offset. With no start it reads what the queue owes.
func (s *session) scan(ctx context.Context, q *queue, part string, from *drivers.Start, found func(drivers.Delivery)) (err error) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	node, err := s.memberOf(ctx, part, 0)
	if err != nil {
		return err
	}
	probe, err := s.probe(ctx, node)
	if err != nil {
		return err
	}
	r := s.newReader(drivers.Consumer{From: from}, q, part, probe, func(d drivers.Delivery) {
		d.Receipt = nil
		found(d)
	})
	defer func() {
		r.leaving.Store(true)
		if err == nil {
			err = r.unsubscribe(ctx)
		} else {
			probe.Cut()
		}
		r.end(errEnded)
		r.turn.Lock() // found is not called after the scan returns
		defer r.turn.Unlock()
	}()
	if err := r.subscribe(ctx, false, func(string, map[string]any) {}); err != nil {
		return err
	}
	return wait.Until(ctx, func() (bool, error) {
		arrived, idle := r.arrived(), r.Backlog() == 0
		if !idle {
			return false, nil
		}
		err := r.collect(ctx)
		return r.arrived() == arrived, err
	})
}
