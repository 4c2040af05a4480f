package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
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

// deployment is a running broker, and a [run.Deployment].
type deployment struct {
	launch.Cluster
	rendezvous *rendezvous
	giveUp     context.CancelCauseFunc // ends every cell on it
	watch      func(run.Cell, facts.History, facts.Event)
	pulse      *pulse
}

func (d *deployment) Meet(ctx context.Context, order launch.Order, begin func()) error {
	return d.rendezvous.meet(ctx, &faultRequest{Order: order, begin: begin})
}

func (d *deployment) Stalls() []run.Span { return d.pulse.stalls() }

func (d *deployment) GiveUp(why error) { d.giveUp(why) }

func (d *deployment) place(e *entry, name string) run.Place {
	place := run.Place{Deployment: d, Name: name, Opened: e.opened}
	if d.watch != nil {
		place.Watch = func(history facts.History, event facts.Event) { d.watch(e.Cell, history, event) }
	}
	return place
}

func (d *deployment) watchForTrouble(ctx context.Context) {
	for poll.Sleep(ctx, troubleInterval) == nil {
		if err := d.Trouble(); err != nil {
			d.giveUp(err)
		} else if silence := d.pulse.silence(); silence > hungLimit {
			d.giveUp(fmt.Errorf("the broker has not answered for %v", silence.Round(time.Second)))
		}
	}
}

// troubleAfter returns an error if a node has died or raised an alarm. A cell can see a node's death before the launcher
// does. So after an error or a lost connection, it first waits for the broker to answer or for the launcher to
// notice.
func (d *deployment) troubleAfter(ctx context.Context, seen facts.Observation, faults bool) error {
	suspect := seen.Status == facts.Error || seen.Status == facts.Inconclusive
	for event := range seen.History.All() {
		suspect = suspect || !faults && event.Kind == facts.Disconnected
	}
	if suspect {
		ctx, cancel := context.WithTimeout(ctx, autopsyLimit)
		defer cancel()
		_ = poll.Until(ctx, calls.UpTo(calls.RetryPause), func() (bool, error) { // if no answer comes, the pulse shows the stall
			return d.Trouble() != nil || d.Probe(ctx) == nil, nil //nolint:nilerr // trouble ends the wait, and is returned below
		})
	}
	return d.Trouble()
}
