package schedule

import (
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/run"
)

// shortestStall is the least silence that is on record. A broker that works through the catalogue on two cores takes
// this long over a ping about once in a run.
const shortestStall = 100 * time.Millisecond

// pulse records when a broker has answered the lab's pings, and so when it, the lab or the machine stood still. It is
// safe for concurrent use.
type pulse struct {
	mu       sync.Mutex
	last     time.Time
	quickest time.Duration // between two answers, which is what the pause between pings and the network take
	gaps     []run.Span
}

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	gap := run.Span{From: p.last, To: time.Now()}
	if gap.Length() >= shortestStall {
		p.gaps = append(p.gaps, gap)
	}
	if p.quickest == 0 || gap.Length() < p.quickest {
		p.quickest = gap.Length()
	}
	p.last = gap.To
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
func (p *pulse) stalls() (stalls []run.Span) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, gap := range append(slices.Clip(p.gaps), run.Span{From: p.last, To: time.Now()}) {
		if gap.Length()-p.quickest >= shortestStall {
			stalls = append(stalls, gap)
		}
	}
	return stalls
}
