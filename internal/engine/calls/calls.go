// Package calls is how the parts of a cell call a broker: how long they wait, when they try again, and what the errors mean.
package calls

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

const (
	// HistoryPause is the longest pause between two looks at the history.
	HistoryPause = 8 * time.Millisecond
	// BrokerPause is the longest pause between two questions to the broker.
	BrokerPause = 50 * time.Millisecond
	// AttemptTimeout is how long one try of a call may take under faults.
	AttemptTimeout = 10 * time.Second
	// RetryPause comes before the next try.
	RetryPause = 100 * time.Millisecond
)

// Attempt makes one try of a call.
func Attempt(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, AttemptTimeout)
	defer cancel()
	return call(ctx)
}

// Persist does what a real client would under faults, and tries until the broker answers. If the context ends first,
// it notes the last error.
func Persist(ctx context.Context, call func(context.Context) error, note func(string)) error {
	for {
		err := Attempt(ctx, call)
		if err == nil || IsAnswer(err) {
			return err
		}
		if ended := poll.Sleep(ctx, RetryPause); ended != nil {
			note("The last try failed with: " + err.Error())
			return ended
		}
	}
}

// UpTo is the runner's pace. The pause between checks grows to longest, and to ten times that after a
// costly check, which must not crowd out the work that it waits for.
func UpTo(longest time.Duration) poll.Pace {
	doubling := poll.Doubling(time.Millisecond, longest)
	return func(p poll.Progress) time.Duration { return max(doubling(p), min(4*p.LastTook, 10*longest)) }
}
