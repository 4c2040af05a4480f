package kit_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

// slow is a handler that finishes a delivery only when the test lets it.
type slow struct {
	mu   sync.Mutex
	got  []int
	next chan struct{}
}

func (s *slow) handle(n int) {
	s.mu.Lock()
	s.got = append(s.got, n)
	s.mu.Unlock()
	<-s.next
}

func (s *slow) finish(count int) {
	for range count {
		s.next <- struct{}{}
	}
}

// running returns a pump that has had 1 to count pushed, and whose handler has the first in hand.
func running(t *testing.T, stopAfter, count int) (*kit.Pump[int], *slow) {
	s := &slow{next: make(chan struct{})}
	p := kit.NewPump(t.Context(), stopAfter, s.handle)
	t.Cleanup(func() { close(s.next) })
	go p.Run()
	for n := 1; n <= count; n++ {
		if took, due := p.Push(n), stopAfter == 0 || n <= stopAfter; took != due {
			t.Errorf("Push(%d) = %v", n, took)
		}
	}
	synctest.Wait()
	return p, s
}

func expect(t *testing.T, p *kit.Pump[int], s *slow, backlog int, got ...int) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.Backlog() != backlog || !slices.Equal(s.got, got) {
		t.Errorf("the backlog is %d and the handler got %v; want %d and %v", p.Backlog(), s.got, backlog, got)
	}
}

func TestTheBacklogCountsTheDeliveryInHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := running(t, 0, 3)
		expect(t, p, s, 3, 1)
		s.finish(2)
		expect(t, p, s, 1, 1, 2, 3)
		s.finish(1)
		expect(t, p, s, 0, 1, 2, 3)
	})
}

func TestWhatComesPastStopAfterIsNoBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := running(t, 2, 5)
		expect(t, p, s, 2, 1)
		s.finish(2)
		expect(t, p, s, 0, 1, 2)
	})
}

func TestACancelWithDrainWaitsForTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := running(t, 0, 2)
		done := make(chan error, 1)
		go func() {
			done <- p.CancelWith(t.Context(), true, func() error {
				p.Push(3) // it was on its way
				return nil
			})
		}()
		s.finish(2)
		expect(t, p, s, 1, 1, 2, 3)
		if len(done) > 0 {
			t.Fatal("the cancel has returned while a delivery is in hand")
		}
		s.finish(1)
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestACancelWithoutDrainDropsTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := running(t, 0, 3)
		if err := p.CancelWith(t.Context(), false, func() error { return nil }); err != nil || p.Push(4) {
			t.Errorf("the cancel gave %v, or a later push was taken", err)
		}
		expect(t, p, s, 1, 1)
		s.finish(1)
		expect(t, p, s, 0, 1)
	})
}

func TestACancelFailsOnlyWhileTheSubscriptionLives(t *testing.T) {
	p, broken := kit.NewPump(t.Context(), 0, func(int) {}), errors.New("broken")
	withdraw := func() error { return broken }
	if err := p.CancelWith(t.Context(), true, withdraw); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	p.Lose(broken)
	if err := p.CancelWith(t.Context(), true, withdraw); err != nil {
		t.Errorf("once it is lost, got %v", err)
	}
}

func TestAFrozenPumpKeepsItsLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := running(t, 0, 4)
		p.Freeze()
		s.finish(1)
		expect(t, p, s, 3, 1)
		p.SkipNext()
		expect(t, p, s, 2, 1)
		if next, _ := p.Next(); next != 3 || p.Queued() != 2 || !slices.Equal(p.Waiting(), []int{3, 4}) {
			t.Errorf("%d is next of %v", next, p.Waiting())
		}
		if dropped := p.Drop(); !slices.Equal(dropped, []int{3, 4}) {
			t.Errorf("dropped %v", dropped)
		}
		expect(t, p, s, 0, 1)
	})
}

func TestTheBacklogIncludesTheClientsOwnBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &slow{next: make(chan struct{})}
		p := kit.NewPump(t.Context(), 2, s.handle)
		p.Arrived = func() int64 { return 3 }
		var passed []bool
		go func() { passed = append(passed, p.Pass(1), p.Pass(2), p.Pass(3)) }()
		expect(t, p, s, 2, 1)
		s.finish(2)
		expect(t, p, s, 0, 1, 2)
		if !slices.Equal(passed, []bool{true, true, false}) {
			t.Errorf("Pass said %v", passed)
		}
	})
}

func TestOnlyAnEndThatTheLabDidNotAskForIsLost(t *testing.T) {
	first := errors.New("first")
	for name, c := range map[string]struct {
		before func(p *kit.Pump[int], endSession func())
		lost   bool
		cause  error
	}{
		"the broker ends it":    {func(*kit.Pump[int], func()) {}, true, first},
		"the lab is leaving":    {func(p *kit.Pump[int], _ func()) { p.Leave() }, false, first},
		"the lab has ended it":  {func(p *kit.Pump[int], _ func()) { p.End() }, false, kit.ErrEnded},
		"the session has ended": {func(_ *kit.Pump[int], end func()) { end() }, false, context.Canceled},
	} {
		session, end := context.WithCancel(t.Context())
		p := kit.NewPump(session, 0, func(int) { t.Errorf("%s: the handler ran", name) })
		c.before(p, end)
		p.Lose(first)
		p.Lose(errors.New("second"))
		if lost := len(p.Lost()) > 0; lost != c.lost || lost && !errors.Is(<-p.Lost(), first) {
			t.Errorf("%s: lost is %v", name, lost)
		}
		if cause := context.Cause(p.Life()); !errors.Is(cause, c.cause) || p.Pass(1) || p.Leave() {
			t.Errorf("%s: it ended with %v, or lives on", name, cause)
		}
		end()
	}
}

// A barrier trusts an empty backlog, and a driver's ledger trusts what Drop returns.
func TestEachDeliveryIsEitherHandledOrDropped(t *testing.T) {
	const count = 200
	for range 200 {
		var got []int
		p := kit.NewPump(t.Context(), 0, func(n int) { got = append(got, n) })
		go p.Run()
		var want []int
		for n := range count {
			p.Push(n)
			want = append(want, n)
		}
		dropped := p.Drop()
		if err := p.Drain(t.Context()); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(append(got, dropped...), want) {
			t.Fatalf("handled %v and dropped %v", got, dropped)
		}
		p.End()
	}
}
