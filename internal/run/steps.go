package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/launch"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// ending is how a step went, for step(LABEL).
type ending struct {
	mishap     error // makes the step not ok, and the scenario goes on
	reply      facts.Value
	read       int  // how many events a record or measure step read
	background bool // it has yet to end, and will record that itself
}

func (t *trial) takeSteps() error {
	survey := t.newSurveyor()
	for i, step := range t.steps {
		if err := t.cause(t.readClock(step.Label)); err != nil {
			return fmt.Errorf("reading the broker's clock, before line %d: %w", step.Line, err)
		}
		t.log.Add(facts.Event{
			Kind: facts.StepBegan, N: int32(i + 1), Actor: t.log.Name(step.Label),
			Detail: t.log.Detail(facts.Detail{Text: summary(step)}),
		})
		var end ending
		err := survey.around(step, func() (err error) {
			end, err = t.take(i, step)
			return err
		})
		if err = t.cause(err); err != nil {
			end.mishap = err
		}
		if !end.background {
			t.endStep(i, end)
		}
		if err != nil && (!step.MayFail || !isRefusal(err) || t.ctx.Err() != nil) {
			return fmt.Errorf("%s, on line %d: %w", step.Word, step.Line, err)
		}
	}
	if err := t.cause(t.settle()); err != nil {
		return fmt.Errorf("settling after the last step: %w", err)
	}
	if err := t.cause(t.observe(survey)); err != nil {
		return fmt.Errorf("taking the last readings: %w", err)
	}
	t.log.Add() // moves the history's clock: a TTL may have run out during the last read
	return nil
}

// readClock notes when a step begins, if a consumer will start from then. It is the broker that stamps
// messages, so it goes by the broker's clock.
func (t *trial) readClock(label string) error {
	clock, ok := t.session.(drivers.Clock)
	if t.beganAt[label] = time.Now(); !ok || label == "" || !slices.Contains(t.timeLabels, label) {
		return nil
	}
	return t.persist(t.ctx, func(ctx context.Context) (err error) {
		t.beganAt[label], err = clock.Now(ctx)
		return err
	})
}

// cause prefers the reason why the trial ended to what that did to the call in progress.
func (t *trial) cause(err error) error {
	if t.ctx.Err() != nil && !errors.Is(err, errApart) {
		return context.Cause(t.ctx)
	}
	return err
}

func (t *trial) take(index int, step scenario.Step) (ending, error) {
	switch do := step.Do.(type) {
	case scenario.Queue:
		return ending{}, t.declare(do.Queue)
	case scenario.Consumer:
		return ending{}, t.attach(step, do, t.members[index])
	case scenario.Fetch:
		return ending{}, t.fetch(step, do)
	case scenario.Publish:
		return t.publish(index, do)
	case scenario.Crash:
		return ending{}, t.eachNamed(do.Name, (*consumer).crash)
	case scenario.Stop:
		if err := t.stopPublisher(do.Name); err != nil {
			return ending{}, err
		}
		return ending{}, t.eachNamed(do.Name, func(c *consumer) error { return c.stop(do.How) })
	case scenario.Await:
		return t.await(do)
	case scenario.Wait:
		return ending{}, sleep(t.ctx, do.For)
	case scenario.Settle:
		return ending{}, t.settle()
	case scenario.Record:
		return t.record(step.Word, do.Facts)
	case scenario.API:
		return t.callAPI(do)
	case scenario.Fault:
		return ending{}, t.fault(launch.Fault(step.Word), do)
	}
	return ending{}, fmt.Errorf("no way to run a %T", step.Do)
}

func (t *trial) endStep(index int, end ending) {
	var detail facts.Detail
	if end.mishap != nil {
		detail = detailOf(end.mishap)
	}
	detail.Reply = end.reply
	t.log.Add(facts.Event{
		Kind: facts.StepEnded, N: int32(index + 1), Actor: t.log.Name(t.steps[index].Label),
		Flag: end.mishap == nil, Value: int64(end.read), Detail: t.log.Detail(detail),
	})
}

func (t *trial) declare(queue drivers.Queue) error {
	return t.persist(t.ctx, func(ctx context.Context) error {
		limits, err := t.session.Declare(ctx, queue)
		if err == nil {
			t.log.Add(facts.Event{Kind: facts.Declared, Queue: t.log.Name(queue.Name), Detail: t.log.Detail(facts.Detail{Limits: limits})})
		}
		return err
	})
}

func (t *trial) fault(fault launch.Fault, do scenario.Fault) error {
	node := do.Node
	switch {
	case do.LeaderOf != "":
		locator, ok := t.session.(drivers.Locator)
		if !ok {
			return t.driverCannot("name the node that leads a queue")
		}
		err := t.persist(t.ctx, func(ctx context.Context) (err error) {
			node, err = locator.Leader(ctx, do.LeaderOf)
			return err
		})
		if err != nil {
			return err
		}
	case node == 0 && t.plan.Topology.Size() == 1:
		node = 1
	}
	return t.site.crew.meet(t.ctx, &order{fault: fault, node: node, version: t.upgradeOf(do), begin: func() {
		t.log.Add(facts.Event{Kind: facts.Fault, Actor: t.log.Name(string(fault)), Value: int64(node)})
	}})
}

// summary words a step for the history.
func summary(step scenario.Step) string {
	var subject string
	switch do := step.Do.(type) {
	case scenario.Queue:
		subject = do.Name
	case scenario.Consumer:
		subject = do.Name
	case scenario.Fetch:
		subject = fmt.Sprintf("%d from %s", do.Count, do.Queue)
	case scenario.Publish:
		subject = fmt.Sprintf("%d to %s", do.Count, do.Topic)
	case scenario.Crash:
		subject = do.Name
	case scenario.Stop:
		subject = do.Name
	case scenario.Await:
		subject = do.Until.Source
	case scenario.Wait:
		subject = do.For.String()
	case scenario.API:
		subject = do.Subject + do.Path
	default:
		return step.Word
	}
	return step.Word + " " + subject
}
