package run

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/lastread"
	"github.com/brokerlab/brokerlab/internal/engine/routes"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// newSurveyor returns one that asks only in a cell that accounts for its messages.
func (t *cellRun) newSurveyor() *routes.Surveyor {
	cell := routes.Cell{Context: t.ctx, Plan: t.plan, Stored: t.session.Stored, HasSent: func() bool { return t.numbered > 0 }}
	if lastread.NeedsOf(t.Scenario).Read() {
		cell.Ask = t.extras.Survey
	}
	return routes.NewSurveyor(t.routes, cell)
}

// observe takes the last readings of a settled cell, whose consumers are frozen and whose programs have been ended.
func (t *cellRun) observe(survey *routes.Surveyor) error {
	needs := lastread.NeedsOf(t.Scenario)
	if err := needs.CheckCleanUp(t.log.History(), t.apps.Actors()); err != nil {
		return err
	}
	if err := t.count(needs.Exprs...); err != nil || !needs.Read() {
		return err
	}
	if err := survey.CatchUp(); err != nil {
		return err
	}
	for _, c := range t.consumers {
		c.recordRevoked()
	}
	err := lastread.Read(lastread.Cell{
		Context: t.ctx, Persist: t.persist, Log: t.log, Note: t.evidence.Note,
		Session: t.session, Extras: t.extras, OffsetsMove: t.plan.Faults || t.plan.Live,
		Held: t.heldOf, Settle: t.settleConsumers, Exists: t.exists, RecordOnward: t.routes.RecordOnward,
		CheckBody: t.checkBody, Detail: t.detailOfDelivery,
	}, needs)
	if err != nil {
		return err
	}
	if unrouted := account.Unrouted(t.log.History()); len(unrouted) > 0 && t.extras.Survey != nil {
		t.evidence.Note("The broker confirmed these messages, and no queue took them, so they have no fate: " + facts.Format(facts.Normalize(unrouted)))
	}
	return nil
}

// heldOf lists what the consumers of a queue have, whether or not their handlers saw it.
func (t *cellRun) heldOf(queue string) (held []drivers.Delivery, err error) {
	for _, c := range t.consumers {
		if c.gone || c.options.Queue != queue {
			continue
		}
		var deliveries []drivers.Delivery
		err := t.persist(t.ctx, func(ctx context.Context) (err error) {
			deliveries, err = c.unanswered(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		held = append(held, deliveries...)
	}
	return held, nil
}

// exists is for the lab's own questions, which it asks of any driver.
func (t *cellRun) exists(queue string) (bool, error) {
	if t.extras.Exists == nil {
		return false, errors.ErrUnsupported
	}
	return t.extras.Exists(t.ctx, queue)
}
