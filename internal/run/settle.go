package run

import (
	"context"
	"slices"
)

// settle returns when a whole round of the driver's barrier has passed with nothing happening: the
// broker has no more to give, and no handler did anything that could make it give more.
func (t *trial) settle() error {
	for _, p := range t.background {
		if err := p.wait(); err != nil {
			return err
		}
	}
	for {
		if err := poll(t.ctx, historyPause, func() (bool, error) { return t.idle(), nil }); err != nil {
			return err
		}
		var settled bool
		err := poll(t.ctx, historyPause, func() (bool, error) {
			before := t.log.History().Len()
			var quiet bool
			err := t.persist(t.ctx, func(ctx context.Context) (err error) {
				quiet, err = t.session.Sync(ctx)
				return err
			})
			stirred := !t.idle() || t.log.History().Len() != before
			settled = quiet && !stirred
			return quiet || stirred, err
		})
		if err != nil || settled {
			return err
		}
	}
}

func (t *trial) idle() bool {
	return !slices.ContainsFunc(t.consumers, func(c *consumer) bool { return !c.idle() })
}
