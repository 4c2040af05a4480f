package run

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// settle returns when the programs and the lab's own consumers are at rest together.
func (t *cellRun) settle() error {
	for _, p := range t.background {
		if err := p.wait(); err != nil {
			return err
		}
	}
	for {
		for _, a := range t.apps {
			if err := a.awaitRest(); err != nil {
				return err
			}
		}
		before := t.sumOfApps((*app).progressMade)
		if err := t.settleConsumers(); err != nil || t.sumOfApps((*app).progressMade) == before {
			return err
		}
	}
}

// ownEvents counts the events that are not a program's. One that gives a message back for ever must not keep
// the cell from ending.
func (t *cellRun) ownEvents() int { return t.log.History().Len() - t.sumOfApps((*app).eventsAdded) }

func (t *cellRun) sumOfApps(count func(*app) int) (sum int) {
	for _, a := range t.apps {
		sum += count(a)
	}
	return sum
}

// settleConsumers returns when a whole round of the driver's barrier has passed with nothing happening: the
// broker has no more to give, and no handler did anything that could make it give more.
func (t *cellRun) settleConsumers() error {
	for {
		if err := poll.Until(t.ctx, upTo(historyPause), func() (bool, error) { return t.idle(), nil }); err != nil {
			return err
		}
		var settled bool
		err := poll.Until(t.ctx, upTo(historyPause), func() (bool, error) {
			before := t.ownEvents()
			var quiet bool
			err := t.persist(t.ctx, func(ctx context.Context) (err error) {
				quiet, err = t.session.Sync(ctx)
				return err
			})
			stirred := !t.idle() || t.ownEvents() != before
			settled = quiet && !stirred
			return quiet || stirred, err
		})
		if err != nil || settled {
			return err
		}
	}
}

func (t *cellRun) idle() bool {
	return !slices.ContainsFunc(t.consumers, func(c *consumer) bool { return !c.idle() })
}
