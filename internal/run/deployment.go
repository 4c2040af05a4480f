package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/launch"
	"github.com/brokerlab/brokerlab/internal/poll"
)

const (
	// troubleInterval is how soon cells stop waiting for a broker that has died or raised an alarm.
	troubleInterval = 250 * time.Millisecond
	// A broker that has answered no cell for quietLimit is asked for a handshake.
	quietLimit = 500 * time.Millisecond
	// shortStall is the shortest silence that is on record, and longStall spoils every cell that it meets.
	// Clients and brokers have timers of their own, such as heartbeats, that a scenario does not show.
	shortStall = time.Second
	longStall  = 5 * time.Second
	// hungLimit is the silence after which no cell waits any longer.
	hungLimit = 45 * time.Second
	// autopsyLimit is how long the news of a death may lag behind the errors that it causes.
	autopsyLimit = 3 * time.Second
)

// deployment is a running broker, as its cells see it.
type deployment struct {
	cluster    launch.Cluster
	rendezvous *rendezvous
	giveUp     context.CancelCauseFunc // ends every cell on it
	watch      func(Cell, facts.History, facts.Event)
	liveness   *liveness // nil where silence is no sign of trouble, or a handshake would disturb
}

func (s *deployment) Logs() []string { return s.cluster.Logs() }

func (s *deployment) watchForTrouble(ctx context.Context) {
	for poll.Sleep(ctx, troubleInterval) == nil {
		if err := s.cluster.Trouble(); err != nil {
			s.giveUp(err)
		}
	}
}

// watchLiveness asks the broker for a handshake whenever it has answered no cell for a while.
func (s *deployment) watchLiveness(ctx context.Context) {
	for poll.Sleep(ctx, troubleInterval) == nil {
		if s.liveness.silence() < quietLimit {
			continue
		}
		probe, cancel := context.WithTimeout(ctx, longStall)
		if s.cluster.Probe(probe) == nil {
			s.liveness.beat()
		} else if silence := s.liveness.silence(); silence > hungLimit {
			s.giveUp(fmt.Errorf("the broker has not answered for %v", silence.Round(time.Second)))
		}
		cancel()
	}
}

// trouble returns an error if a node has died or raised an alarm. A cell can see a node's death before the launcher
// does. So after an error or a lost connection, trouble first waits for the broker to answer or for the launcher to
// notice.
func (s *deployment) trouble(ctx context.Context, seen facts.Observation, faults bool) error {
	suspect := seen.Status == facts.Error || seen.Status == facts.Inconclusive
	for event := range seen.History.All() {
		suspect = suspect || !faults && event.Kind == facts.Disconnected
	}
	if suspect {
		ctx, cancel := context.WithTimeout(ctx, autopsyLimit)
		defer cancel()
		_ = poll.Until(ctx, upTo(retryPause), func() (bool, error) { // if no answer comes, liveness records the stall
			return s.cluster.Trouble() != nil || s.cluster.Probe(ctx) == nil, nil //nolint:nilerr // trouble ends the wait, and is returned below
		})
	}
	return s.cluster.Trouble()
}

// liveness records when a broker has answered, and so when it, the lab or the machine stood still. It is safe
// for concurrent use.
type liveness struct {
	mu     sync.Mutex
	last   time.Time
	stalls []stall
}

type stall struct{ from, to time.Time }

func (p *liveness) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Sub(p.last) >= quietLimit+troubleInterval+shortStall {
		p.stalls = append(p.stalls, stall{p.last, now})
	}
	p.last = now
}

func (p *liveness) silence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.last)
}

// longestSince is the longest that the broker is known to have kept the lab waiting since then.
func (p *liveness) longestSince(began time.Time) (longest time.Duration) {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range append(slices.Clip(p.stalls), stall{p.last, time.Now()}) {
		// The lab sends its first handshake only some time into a silence, so that time does not count.
		if from := s.from.Add(quietLimit + troubleInterval); s.to.After(began) {
			longest = max(longest, min(s.to.Sub(from), s.to.Sub(began)))
		}
	}
	return longest
}
