package run

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// upTo is the runner's pace. The pause between checks grows to longest, and to ten times that after a
// costly check, which must not crowd out the work that it waits for.
func upTo(longest time.Duration) poll.Pace {
	doubling := poll.Doubling(time.Millisecond, longest)
	return func(p poll.Progress) time.Duration { return max(doubling(p), min(4*p.LastTook, 10*longest)) }
}
