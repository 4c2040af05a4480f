package run

import (
	"context"
	"time"
)

// sleep returns early, with the cause, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// poll calls done until it says yes or fails. The pause between calls grows to longest, and to ten
// times that after a costly check, which must not crowd out the work that it waits for.
func poll(ctx context.Context, longest time.Duration, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, longest) {
		began := time.Now()
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, max(pause, min(4*time.Since(began), 10*longest))); err != nil {
			return err
		}
	}
}
