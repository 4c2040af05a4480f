package jsapi

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A walk reads several spans of a stream at once, as each message costs a round trip.
const (
	walkers  = 16
	spanSize = 64
)

// Span is a run of a stream's sequences, with both of its ends.
type Span struct{ First, Last uint64 }

// Walk visits a stream's messages in order, while visit returns true. It needs no consumer.
func (js *Client) Walk(ctx context.Context, stream string, within Span, visit func(*Message) bool) error {
	for from := within.First; from <= within.Last; {
		var found [walkers][]*Message
		var beyond [walkers]uint64
		group, ctx := errgroup.WithContext(ctx)
		for i := range uint64(walkers) {
			first := from + i*spanSize
			group.Go(func() (err error) {
				found[i], beyond[i], err = js.readSpan(ctx, stream, first, min(first+spanSize-1, within.Last))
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

// readSpan returns the messages from first to last, and a later sequence before which there are no more.
func (js *Client) readSpan(ctx context.Context, stream string, first, last uint64) (found []*Message, beyond uint64, err error) {
	for first <= last {
		m, err := js.nextMessage(ctx, stream, first, ">")
		switch {
		case err != nil || m == nil:
			return found, math.MaxUint64, err
		case m.Seq > last:
			return found, m.Seq, nil
		}
		found, first = append(found, m), m.Seq+1
	}
	return found, first, nil
}
