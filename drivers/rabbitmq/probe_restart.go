package rabbitmq

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// savingTime covers the moment for which a node has a new quorum queue or stream on record in memory only.
// Killed within it, the node never starts that queue again, as the scenario killed-after-declare shows. No
// request tells when the record has been saved.
const savingTime = 3 * time.Second

// leaveMessages puts a persistent message in each queue. A restart ends every connection, so an auto-delete
// queue also has a consumer come and go.
func (p *prober) leaveMessages(ctx context.Context) (err error) {
	saved := time.Now().Add(savingTime)
	if p.catcher, err = newCatcher(ctx, p.pool); err != nil {
		return err
	}
	refused, err := p.toEach(ctx, p.names, 1, 1)
	if err != nil {
		return err
	}
	p.loaded.filled = p.pick(func(q *queue) bool { return !refused[q.name] })
	for _, defined := range p.loaded.Queues {
		if q := p.queues[defined.Name]; q != nil && defined.AutoDelete.On() && p.tags[q.name] == "" {
			if err := p.catch(ctx, q); err != nil {
				return err
			}
		}
	}
	attended := p.pick(func(q *queue) bool { return p.tags[q.name] != "" })
	if err := p.release(ctx, attended...); err != nil {
		return err
	}
	for _, q := range attended { // or the kill might come first
		if err := wait.Until(ctx, func() (bool, error) {
			_, exists, err := p.api.Queue(ctx, q.name)
			return !exists, err
		}); err != nil {
			return err
		}
	}
	if len(p.pick(func(q *queue) bool { return q.kind != classicKind })) == 0 {
		return nil
	}
	return poll.Sleep(ctx, time.Until(saved))
}

// findMessages tries again until every queue that is left has recovered.
func (p *prober) findMessages(ctx context.Context) error {
	p.doing("looking for the messages in %d queues", len(p.loaded.filled))
	for _, q := range p.loaded.filled {
		p.seen.Restart.Set(q.name, anyKey, topo.Fate{End: topo.EndDropped})
	}
	left, sentinels := slices.Clone(p.loaded.filled), int64(0)
	var last error
	err := wait.Until(ctx, func() (bool, error) {
		c, err := newCatcher(ctx, p.pool)
		if last = err; err != nil {
			return false, nil //nolint:nilerr // asked again
		}
		defer c.close(ctx)
		c.sentinels = sentinels
		defer func() { sentinels = c.sentinels }()
		c.handle = func(a arrival) error {
			p.seen.Restart.Set(a.queue, anyKey, topo.Fate{End: topo.EndKept})
			return a.Ack(false)
		}
		left, last = p.lookIn(ctx, c, left)
		return len(left) == 0, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// lookIn reads queues up to the first that fails, and returns those that are still to be read.
func (p *prober) lookIn(ctx context.Context, c *catcher, queues []*queue) ([]*queue, error) {
	for i, q := range queues {
		// A consume of a queue that is gone would close the channel, so it is asked for on another.
		n, err := p.counter.countOn(ctx, nil, q, q.name)
		if n.absent != nil {
			continue
		}
		if err == nil {
			err = c.catch(ctx, q)
		}
		if err == nil {
			err = c.pass(ctx, []string{q.name})
		}
		if err == nil && c.refused[q.name] {
			err = errors.New("the queue " + q.name + " takes no message yet")
		}
		if err != nil {
			return queues[i:], err
		}
	}
	return nil, nil
}
