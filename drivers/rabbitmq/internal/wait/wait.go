// Package wait bounds, by a context, the calls of clients that take none.
package wait

import (
	"context"
	"time"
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

// Until asks until the answer is yes or an error. The pauses only spare the broker.
func Until(ctx context.Context, ask func() (bool, error)) error {
	for pause := 500 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if yes, err := ask(); yes || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Both returns a context that ends with either of two.
func Both(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(a)
	stop := context.AfterFunc(b, func() { cancel(context.Cause(b)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
