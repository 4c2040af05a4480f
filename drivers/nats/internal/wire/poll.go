package wire

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

var pace = poll.Doubling(time.Millisecond, 100*time.Millisecond)

// Poll is [poll.Until] at this driver's pace. Like the client's own calls, it reports the end of ctx with
// the context's error, and not with its cause.
func Poll(ctx context.Context, try func() (done bool, err error)) error {
	var failed error
	interrupted := poll.Until(ctx, pace, func() (done bool, _ error) {
		done, failed = try()
		return done || failed != nil, nil
	}) != nil
	if interrupted {
		return ctx.Err()
	}
	return failed
}
