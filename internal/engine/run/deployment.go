package run

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const (
	// troubleInterval is how soon cells stop waiting for a broker that has died or raised an alarm.
	troubleInterval = 250 * time.Millisecond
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
	pulse      *pulse
}

func (s *deployment) Logs() []string { return s.cluster.Logs() }

func (s *deployment) watchForTrouble(ctx context.Context) {
	for poll.Sleep(ctx, troubleInterval) == nil {
		if err := s.cluster.Trouble(); err != nil {
			s.giveUp(err)
		} else if silence := s.pulse.silence(); silence > hungLimit {
			s.giveUp(fmt.Errorf("the broker has not answered for %v", silence.Round(time.Second)))
		}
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
		_ = poll.Until(ctx, calls.UpTo(calls.RetryPause), func() (bool, error) { // if no answer comes, the pulse shows the stall
			return s.cluster.Trouble() != nil || s.cluster.Probe(ctx) == nil, nil //nolint:nilerr // trouble ends the wait, and is returned below
		})
	}
	return s.cluster.Trouble()
}
