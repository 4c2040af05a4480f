package run

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
)

// settle returns when the programs and the lab's own consumers are at rest together.
func (t *cellRun) settle() error {
	for _, p := range t.background {
		if err := p.wait(); err != nil {
			return err
		}
	}
	for {
		if err := t.apps.AwaitRest(); err != nil {
			return err
		}
		before := t.apps.Progress()
		if err := t.settleConsumers(); err != nil || t.apps.Progress() == before {
			return err
		}
	}
}

// ownEvents counts the events that are not a program's. One that gives a message back for ever must not keep
// the cell from ending.
func (t *cellRun) ownEvents() int { return t.log.History().Len() - t.apps.Events() }

// settleConsumers returns when a whole round of the driver's barrier has passed with nothing happening: the
// broker has no more to give, and no handler did anything that could make it give more.
func (t *cellRun) settleConsumers() error {
	for {
		if err := poll.Until(t.ctx, calls.UpTo(calls.HistoryPause), func() (bool, error) { return t.idle(), nil }); err != nil {
			return err
		}
		var settled bool
		err := poll.Until(t.ctx, calls.UpTo(calls.HistoryPause), func() (bool, error) {
			before := t.ownEvents()
			if !t.idle() { // a client may ask for nothing while its handler works, and the broker would then seem quiet
				return true, nil
			}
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
