package streams

import (
	"context"
	"errors"
	"slices"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
)

// A stream's writer tells its readers of a chunk in the same step in which it confirms it, and it is
// the writer that answers a query for a stored offset. So after one such query a reader's connection
// has been told of every confirmed chunk, and after a second it has sent those that it has credit for.

// roundTrip passes through the reader's connection and the stream's writer, behind its acks.
func (r *reader) roundTrip(ctx context.Context) error {
	ctx, cancel := kit.Both(ctx, r.pump.Life())
	defer cancel()
	return askWriter(ctx, r.streamConn, func(*stream.Environment) (int64, error) {
		if acked := r.acked.Load(); acked != drivers.None {
			if err := r.client.StoreCustomOffset(acked); err != nil { // sends nothing if it is stored
				return 0, err
			}
		}
		return r.client.QueryOffset()
	})
}

func askWriter(ctx context.Context, l *streamconn.Conn, query func(*stream.Environment) (int64, error)) error {
	if _, err := streamconn.Call(ctx, l, query); !errors.Is(err, stream.OffsetNotFoundError) {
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

// Group is the readers that were live at one moment.
type Group []*reader

// Moved grows with every message that arrives, and every one that is handled.
func (g Group) Moved() (sum int64) {
	for _, r := range g {
		sum += r.pump.Arrived() + r.pump.Handled()
	}
	return sum
}

// Reads reports whether one of the readers is on a queue.
func (g Group) Reads(name string) bool {
	return slices.ContainsFunc(g, func(r *reader) bool { return r.queue.Name == name })
}

// AtRest reports whether each reader has been sent all that it has credit for.
func (s *Scanner) AtRest(ctx context.Context, g Group) (bool, error) {
	for _, r := range g {
		led := slices.ContainsFunc(g, func(other *reader) bool { return other.part == r.part && other.active.Load() })
		if !led {
			return false, nil // the broker has yet to pick the next single active consumer
		}
		r.commit()
		caughtUp, err := s.CaughtUp(ctx, r.part, r.node)
		if caughtUp && err == nil {
			err = r.collect(ctx)
		}
		if !caughtUp || err != nil {
			if r.pump.Ended() || Deleted(err) {
				return false, nil
			}
			return false, err
		}
	}
	return true, nil
}

// PassWriter returns once a stream's writer has told a node of every confirmed chunk.
func (s *Scanner) PassWriter(ctx context.Context, q *queue.Queue, part string, node int) error {
	conn, err := s.conns.StreamAdmin(ctx, node)
	if err != nil {
		return err
	}
	return askWriter(ctx, conn, func(env *stream.Environment) (int64, error) { return env.QueryOffset(q.Name, part) })
}

// Deleted reports that the stream is gone. Its readers are told so a moment later, and then end.
func Deleted(err error) bool { return errors.Is(err, stream.StreamDoesNotExist) }
