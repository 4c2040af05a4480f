// Package wait bounds, by a context, the calls of clients that take none.
package wait

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// For runs call and returns its result, or the context's cause if that ends first. The call then goes
// on until its socket closes, so it must write to nothing that the caller still reads.
func For[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}

var pace = poll.Doubling(500*time.Microsecond, 20*time.Millisecond)

// Until is [poll.Until] at this driver's pace.
func Until(ctx context.Context, ask func() (bool, error)) error { return poll.Until(ctx, pace, ask) }

// Both returns a context that ends with either of two.
func Both(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(a)
	stop := context.AfterFunc(b, func() { cancel(context.Cause(b)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
