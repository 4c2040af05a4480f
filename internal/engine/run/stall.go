package run

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// shortestStall is the least silence that is on record. A broker that works through the catalogue on two cores takes
	// this long over a ping about once in a run.
	shortestStall = 100 * time.Millisecond
	// leastLeeway is what a scenario must leave between two of its times. With the cores shared among eight other
	// programs, a ping took up to 210 ms.
	leastLeeway = 250 * time.Millisecond
	// hiddenTimer stands for the timers that a broker's own words can set, whose length the lab does not know.
	hiddenTimer = 2 * leastLeeway
	// clientTimer stands for those that every cell has, such as a client's heartbeat or the life of a request for messages.
	clientTimer = 2 * time.Second
)

// stall is the error of a cell that lost this much time while one of its timers ran.
type stall time.Duration

func (s stall) Error() string {
	return fmt.Sprintf("the broker or the machine stood still for %v, which could have upset one of the cell's timers", time.Duration(s).Round(10*time.Millisecond))
}

// span is a stretch of time.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

func (s span) overlap(other span) time.Duration {
	return max(0, min(s.length(), other.length(), s.to.Sub(other.from), other.to.Sub(s.from)))
}

// pulse records when a broker has answered the lab's pings, and so when it, the lab or the machine stood still. It is
// safe for concurrent use.
type pulse struct {
	mu       sync.Mutex
	last     time.Time
	quickest time.Duration // between two answers, which is what the pause between pings and the network take
	gaps     []span
}

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	gap := span{p.last, time.Now()}
	if gap.length() >= shortestStall {
		p.gaps = append(p.gaps, gap)
	}
	if p.quickest == 0 || gap.length() < p.quickest {
		p.quickest = gap.length()
	}
	p.last = gap.to
}

func (p *pulse) begun() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.quickest > 0
}

func (p *pulse) silence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.last)
}

// stalls includes one that has not ended yet.
func (p *pulse) stalls() (stalls []span) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, gap := range append(slices.Clip(p.gaps), span{p.last, time.Now()}) {
		if gap.length()-p.quickest >= shortestStall {
			stalls = append(stalls, gap)
		}
	}
	return stalls
}

// checkStalls returns an error if the stalls could have changed what a timer did in a cell. A timer that is longer than
// the cell cannot have fired.
func checkStalls(stalls []span, cell span, timers []time.Duration) error {
	stalls = slices.DeleteFunc(slices.Clone(stalls), func(s span) bool { return s.overlap(cell) == 0 })
	for _, timer := range timers {
		if timer > cell.length() {
			continue
		}
		for i, first := range stalls {
			// Stalls add up while one timer runs.
			var lost time.Duration
			for _, s := range stalls[i:] {
				if s.from.Sub(first.to) < timer {
					lost += s.overlap(cell)
				}
			}
			if lost >= leeway(timer, timers) {
				return stall(lost)
			}
		}
	}
	return nil
}

// leeway is how much time a timer can lose and still fire before or after the same things. A scenario that sets a job
// of 2 s against an ack timeout of 3 s leaves 1 s, and the lab allows itself half of that.
func leeway(timer time.Duration, timers []time.Duration) time.Duration {
	nearest := timer
	for _, other := range timers {
		if other != timer {
			nearest = min(nearest, (other - timer).Abs())
		}
	}
	return max(nearest/2, min(timer, leastLeeway))
}
