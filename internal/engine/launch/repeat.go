package launch

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// bootPace lets the pause grow with the wait, so that polling adds a small share to a boot of any length.
func bootPace(p poll.Progress) time.Duration {
	return min(5*time.Millisecond+p.Waited/100, 200*time.Millisecond)
}

// repeat calls try until it succeeds, and returns its last error when the limit has passed.
func repeat(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	began := time.Now()
	var last error
	interrupted := poll.Until(ctx, bootPace, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		defer cancel()
		last = try(attempt)
		return time.Since(began) > limit || last == nil, nil
	}) != nil
	switch {
	case interrupted:
		return ctx.Err()
	case last != nil:
		return fmt.Errorf("after %s: %w", limit, last)
	}
	return nil
}
