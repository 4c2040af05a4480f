package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/expression"
	"github.com/brokerlab/brokerlab/internal/facts"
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

// observe takes the facts and figures of a settled cell.
func (t *trial) observe() error {
	for _, c := range t.consumers {
		if err := c.freeze(); err != nil {
			return err
		}
	}
	exprs := exprsOf(slices.Concat(t.Scenario.Observe, t.Scenario.Measure))
	if err := t.count(exprs...); err != nil {
		return err
	}
	read := map[string]bool{"": true}
	for _, expr := range exprs {
		for _, queue := range expr.Fates {
			for ; !read[queue]; queue = t.deadLetter[queue] {
				read[queue] = true
				if err := t.readBack(queue); err != nil {
					return fmt.Errorf("the last read of %s: %w", queue, err)
				}
			}
		}
	}
	t.log.Add() // moves the history's clock: a TTL may have run out during the last read
	if err := t.takeFacts(t.Scenario.Observe); err != nil {
		return err
	}
	t.takeFigures(t.Scenario.Measure)
	return nil
}

func (t *trial) readBack(queue string) error {
	name := t.log.Name(queue)
	err := t.persist(t.ctx, func(ctx context.Context) error {
		return t.session.ReadBack(ctx, queue, func(d drivers.Delivery) {
			d.Headers = nil
			t.log.Add(facts.Event{Kind: facts.Found, Queue: name, N: int32(d.N), Detail: t.detailOfDelivery(&d)})
		})
	})
	if !isRefusal(err) {
		return err
	}
	// Only a queue that is gone keeps nothing. One that is out of reach may still have every message.
	if exists, unknown := t.read(t.ctx, expression.Probe{Counter: facts.ExistsCounter, Queue: queue}); unknown != nil || exists == 1 {
		return doubtf("the broker would not say what it keeps: %v", err)
	}
	t.evidence.Note(fmt.Sprintf("At the end there was no queue %s to read.", queue))
	return nil
}
