package poll

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var at []time.Duration
		err := Until(t.Context(), Doubling(time.Second, 5*time.Second), func() (bool, error) {
			at = append(at, time.Since(began)/time.Second)
			return len(at) == 6, nil
		})
		if want := []time.Duration{0, 1, 3, 7, 12, 17}; err != nil || !slices.Equal(at, want) {
			t.Errorf("checked at %d s and returned %v; want %d s", at, err, want)
		}
	})
}

func TestAPaceIsToldHowLongTheChecksTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []Progress
		pace := func(p Progress) time.Duration {
			told = append(told, p)
			return time.Minute
		}
		err := Until(t.Context(), pace, func() (bool, error) { return len(told) == 2, Sleep(t.Context(), time.Second) })
		want := []Progress{{1, time.Second, time.Second}, {2, time.Second, time.Minute + 2*time.Second}}
		if err != nil || !slices.Equal(told, want) {
			t.Errorf("told %v and returned %v; want %v", told, err, want)
		}
	})
}

func TestAnEndedContextStillGetsOneCheck(t *testing.T) {
	cause, failure := errors.New("the cell has ended"), errors.New("the check failed")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	for _, test := range []struct {
		yes       bool
		err, want error
	}{{true, nil, nil}, {false, failure, failure}, {false, nil, cause}} {
		got := Until(ctx, Doubling(time.Hour, time.Hour), func() (bool, error) { return test.yes, test.err })
		if !errors.Is(got, test.want) {
			t.Errorf("after %t and %v: got %v, want %v", test.yes, test.err, got, test.want)
		}
	}
}
