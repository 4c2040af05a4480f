// Package poll waits for a condition that nothing announces, by checking it again and again.
package poll

import (
	"context"
	"time"
)

// Progress is how far a wait has come when a check has just said no.
type Progress struct {
	Checks   int           // made so far, so at least 1
	LastTook time.Duration // by the latest check
	Waited   time.Duration // since the first check began
}

// Pace gives the pause before the next check. A pause only spares the broker: no fact may rest on one.
type Pace func(Progress) time.Duration

// Doubling is a pace whose pauses start at first, and double until they reach longest.
func Doubling(first, longest time.Duration) Pace {
	return func(p Progress) time.Duration {
		pause := first
		for n := 1; n < p.Checks && pause < longest; n++ {
			pause = min(2*pause, longest)
		}
		return pause
	}
}

// Until calls check until it says yes or returns an error. It checks at least once, even if ctx has ended.
// If ctx ends during a pause, it returns the context's cause.
func Until(ctx context.Context, pace Pace, check func() (bool, error)) error {
	began := time.Now()
	for checks := 1; ; checks++ {
		asked := time.Now()
		if yes, err := check(); yes || err != nil {
			return err
		}
		if err := Sleep(ctx, pace(Progress{Checks: checks, LastTook: time.Since(asked), Waited: time.Since(began)})); err != nil {
			return err
		}
	}
}

// Sleep lets d pass. If ctx ends first, it returns the context's cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
