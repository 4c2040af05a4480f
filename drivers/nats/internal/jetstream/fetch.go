package jetstream

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Fetch sends one pull with no_wait. The handler starts when that has ended, so that the same pull
// does not bring back what it requeues.
func (s *session) Fetch(ctx context.Context, c drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	p, err := s.connect(ctx, c)
	if err != nil {
		return nil, err
	}
	if err = p.fetch(ctx, count); err == nil {
		go p.pump(handle)
		err = p.Cancel(ctx, true)
	}
	if err != nil {
		p.abandon()
		return nil, err
	}
	return p, nil
}

func (p *puller) fetch(ctx context.Context, count int) error {
	s, c := p.session, p.cursor
	look := func() (info consumerInfo, fresh bool, err error) {
		if info, err = s.consumerInfo(ctx, c.stream, c.name); err == nil {
			fresh, err = s.hasFresh(ctx, c, &info)
		}
		return info, fresh && !info.Paused, err
	}
	// The server answers "no messages" from a count that lags behind its stream.
	err := wire.Poll(ctx, func() (bool, error) {
		before, fresh, err := look()
		return !fresh || before.NumPending > 0, err
	})
	if err != nil {
		return err
	}
	p.locked(func() { p.pull(count, settings{"no_wait": true}) })
	sent := time.Now()
	return wire.Poll(ctx, func() (ended bool, err error) {
		if err := s.catchUp(ctx, c, p.conn); err != nil {
			return false, err
		}
		p.locked(func() { ended, err = p.asked == 0, p.failure })
		if ended || err != nil || time.Since(sent) < pullLife {
			return ended, err
		}
		// The server leaves such a pull open when it has messages that it may not deliver.
		_, fresh, err := look()
		if !fresh && err == nil {
			s.Evidence.Note("The server did not end a no_wait pull within 1 s, and had no new message to give, so the pull was withdrawn.")
		}
		return !fresh, err
	})
}

func (p *puller) Status() (code, words string) {
	p.locked(func() {
		if p.closing != nil {
			code, words = p.closing.Code, p.closing.Words
		}
	})
	return code, words
}
