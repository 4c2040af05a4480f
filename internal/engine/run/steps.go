package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// stepResult is how a step went, for step(LABEL).
type stepResult struct {
	mishap     error // makes the step not ok, and the scenario goes on
	reply      facts.Value
	read       int  // how many events a record or measure step read
	background bool // it has yet to end, and will record that itself
}

func (t *cellRun) takeSteps() error {
	if err := t.checkExtras(); err != nil {
		return err
	}
	if err := t.cause(t.beginFaults()); err != nil {
		return fmt.Errorf("before the first step: %w", err)
	}
	survey := t.newSurveyor()
	for i, step := range t.steps {
		if err := t.cause(t.readClock(step.Label)); err != nil {
			return fmt.Errorf("reading the broker's clock, before line %d: %w", step.Line, err)
		}
		t.log.Add(facts.Event{
			Kind: facts.StepBegan, N: int32(i + 1), Actor: t.log.Name(step.Label),
			Detail: t.log.Detail(facts.Detail{Text: strings.TrimSpace(step.Word + " " + operationOf(step).subject(step.Do))}),
		})
		var end stepResult
		err := survey.Around(step, operationOf(step).reroutes, func() (err error) {
			end, err = operationOf(step).take(t, i, step.Do)
			return err
		})
		if err = t.cause(err); err != nil {
			end.mishap = err
		}
		if !end.background {
			t.endStep(i, end)
		}
		if err != nil && (!step.MayFail || !calls.IsRefusal(err) || t.ctx.Err() != nil) {
			return fmt.Errorf("%s, on line %d: %w", step.Word, step.Line, err)
		}
	}
	if err := t.cause(t.settleLast()); err != nil {
		return fmt.Errorf("settling after the last step: %w", err)
	}
	for _, c := range t.consumers { // before the programs end, or it would get what they held
		if err := t.cause(c.freeze()); err != nil {
			return err
		}
	}
	if err := t.cause(t.apps.End()); err != nil {
		return err
	}
	if err := t.cause(t.observe(survey)); err != nil {
		return fmt.Errorf("taking the last readings: %w", err)
	}
	t.log.Add() // moves the history's clock: a TTL may have run out during the last read
	return nil
}

// readClock notes when a step begins, if a consumer will start from then. It is the broker that stamps
// messages, so it goes by the broker's clock.
func (t *cellRun) readClock(label string) error {
	t.beganAt[label] = time.Now()
	if t.extras.Now == nil || label == "" || !slices.Contains(t.timeLabels, label) {
		return nil
	}
	return t.persist(t.ctx, func(ctx context.Context) (err error) {
		t.beganAt[label], err = t.extras.Now(ctx)
		return err
	})
}

// cause prefers the reason why the run ended to what that did to the call in progress.
func (t *cellRun) cause(err error) error {
	if t.ctx.Err() != nil && !errors.Is(err, ErrApart) {
		return context.Cause(t.ctx)
	}
	return err
}

func (t *cellRun) endStep(index int, end stepResult) {
	var detail facts.Detail
	if end.mishap != nil {
		detail = calls.Detail(end.mishap)
	}
	detail.Reply = end.reply
	t.log.Add(facts.Event{
		Kind: facts.StepEnded, N: int32(index + 1), Actor: t.log.Name(t.steps[index].Label),
		Flag: end.mishap == nil, Value: int64(end.read), Detail: t.log.Detail(detail),
	})
}

func (t *cellRun) declare(queue drivers.Queue) error {
	return t.persist(t.ctx, func(ctx context.Context) error {
		limits, err := t.declarer(queue.Name)(ctx, queue)
		if err == nil {
			t.log.Add(facts.Event{Kind: facts.Declared, Queue: t.log.Name(queue.Name), Detail: t.log.Detail(facts.Detail{Limits: limits})})
		}
		return err
	})
}

func (t *cellRun) change(change drivers.Change) error {
	began := t.log.Now()
	return t.persist(t.ctx, func(ctx context.Context) error {
		removal, err := t.extras.Change(ctx, change)
		if err == nil && removal != nil {
			if t.plan.Faults { // a try whose answer was lost may have taken the rest
				removal.Count = drivers.None
			}
			t.log.Add(facts.Event{
				Kind: facts.Removed, Queue: t.log.Name(change.Queue.Name), Value: int64(began), Count: int32(removal.Count), Flag: removal.Held,
			})
		}
		return err
	})
}

func (t *cellRun) makeUser(user drivers.User) error {
	return t.persist(t.ctx, func(ctx context.Context) error { return t.extras.MakeUser(ctx, user) })
}
