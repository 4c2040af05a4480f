package jetstream

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A walk reads several stretches of a stream at once, as each message costs a round trip.
const (
	walkers = 16
	stretch = 64
)

// span is a run of a stream's sequences, with both of its ends.
type span struct{ first, last uint64 }

// walk visits a stream's messages in order, while visit returns true. It needs no consumer.
func (s *session) walk(ctx context.Context, stream string, within span, visit func(*stored) bool) error {
	for from := within.first; from <= within.last; {
		var found [walkers][]*stored
		var beyond [walkers]uint64
		group, ctx := errgroup.WithContext(ctx)
		for i := range uint64(walkers) {
			first := from + i*stretch
			group.Go(func() (err error) {
				found[i], beyond[i], err = s.read(ctx, stream, first, min(first+stretch-1, within.last))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, messages := range found {
			for _, m := range messages {
				if !visit(m) {
					return nil
				}
			}
		}
		from = slices.Max(beyond[:])
	}
	return nil
}

// read returns the messages from first to last, and a later sequence before which there are no more.
func (s *session) read(ctx context.Context, stream string, first, last uint64) (found []*stored, beyond uint64, err error) {
	for first <= last {
		m, err := s.next(ctx, stream, first, ">")
		switch {
		case err != nil || m == nil:
			return found, math.MaxUint64, err
		case m.seq > last:
			return found, m.seq, nil
		}
		found, first = append(found, m), m.seq+1
	}
	return found, first, nil
}
