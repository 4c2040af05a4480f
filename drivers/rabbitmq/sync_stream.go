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
			if r.ended() || deleted(err) {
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
			if deleted(err) {
				return false, nil
			}
			return false, err
		}
	}
	if len(overAMQP) == 0 {
		return true, nil
	}
	return true, b.flushConsumers(ctx)
}

// deleted reports that the stream is gone. Its readers are told so a moment later, and then end.
func deleted(err error) bool { return errors.Is(err, stream.StreamDoesNotExist) }

// caughtUp reports whether a node's copy of a stream has all that the leader has committed.
func (s *session) caughtUp(ctx context.Context, part string, node int) (bool, error) {
	if s.cell.Plan.Topology.Size() <= 1 || s.server.Attached != nil || s.olderThan(streamStatsSince) {
		return true, nil
	}
	leader, err := s.leaderOf(ctx, part)
	if err != nil || leader == node {
		return true, err
	}
	want, err := s.chunksOf(ctx, part, leader)
	if err != nil {
		return false, err
	}
	have, err := s.chunksOf(ctx, part, node)
	return have.committed >= want.committed, err
}

// awaitCommit precedes the last read. Readers get only what is committed, and a leader that has just
// started learns that anew from its replicas.
func (s *session) awaitCommit(ctx context.Context, part string) error {
	if !s.cell.Plan.Faults || s.olderThan(streamStatsSince) {
		return nil
	}
	return s.explain(wait.Until(ctx, func() (bool, error) {
		leader, err := s.memberOf(ctx, part, 0)
		if err != nil {
			return false, err
		}
		now, err := s.chunksOf(ctx, part, leader)
		return now.first == drivers.None || now.committed >= now.last, err
	}))
}

// streamStatsSince is the first version that answers a request for a stream's chunk ids.
const streamStatsSince = "3.11.0"

// chunks are the first offsets of a stream's chunks, or None.
type chunks struct{ first, committed, last int64 }

func (s *session) chunksOf(ctx context.Context, part string, node int) (ids chunks, err error) {
	probe, err := s.probe(ctx, node)
	if err != nil {
		return ids, err
	}
	stats, err := line.Call(ctx, probe, func(env *stream.Environment) (*stream.StreamStats, error) { return env.StreamStats(part) })
	if err != nil {
		return ids, err
	}
	// Each gives -1 beside its error, which only says that there is no such chunk.
	ids.first, _ = stats.FirstOffset()
	ids.committed, _ = stats.CommittedChunkId()
	ids.last, _ = stats.LastOffset() //nolint:staticcheck // deprecated for its name: it is the last chunk written
	return ids, nil
}
