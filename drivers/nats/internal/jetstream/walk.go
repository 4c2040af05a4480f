package jetstream

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// A walk reads several stretches of a stream at once, as each message costs a round trip.
const (
	walkers = 16
	stretch = 64
)

// walk visits a stream's messages in order, up to its last sequence, while visit returns true.
// It needs no consumer, which some retention policies would refuse or count as interest.
func (s *session) walk(ctx context.Context, stream string, visit func(*stored) bool) error {
	info, err := s.streamInfo(ctx, stream)
	if err != nil {
		return err
	}
	for from := uint64(1); from <= info.State.LastSeq; {
		var found [walkers][]*stored
		var beyond [walkers]uint64
		group, ctx := errgroup.WithContext(ctx)
		for i := range uint64(walkers) {
			first := from + i*stretch
			group.Go(func() (err error) {
				found[i], beyond[i], err = s.read(ctx, stream, first, min(first+stretch-1, info.State.LastSeq))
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
		from = beyond[walkers-1]
	}
	return nil
}

// read returns the messages from first to last, and a later sequence before which there are no more.
func (s *session) read(ctx context.Context, stream string, first, last uint64) (found []*stored, beyond uint64, err error) {
	for first <= last {
		m, err := s.next(ctx, stream, first, ">")
		switch {
		case err != nil || m == nil:
			return found, last + 1, err
		case m.seq > last:
			return found, m.seq, nil
		}
		m.Data = nil
		found, first = append(found, m), m.seq+1
	}
	return found, first, nil
}
