package kit

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

var pace = poll.Doubling(500*time.Microsecond, 20*time.Millisecond)

// Until calls check until it says yes or returns an error, with pauses that grow to 20 ms. It checks at least once.
// If ctx ends first, it returns the context's cause.
func Until(ctx context.Context, check func() (bool, error)) error {
	return poll.Until(ctx, pace, check)
}

// Await runs a call that takes no context, and returns its result, or the context's cause if that ends first. The call
// then goes on until its socket closes, so it must write to nothing that the caller still reads.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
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

// Both returns a context that ends with either of two, and has its cause.
func Both(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(a)
	stop := context.AfterFunc(b, func() { cancel(context.Cause(b)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
