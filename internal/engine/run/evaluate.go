package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// reading is a counter's value. It is unknown if the broker would not give it.
type reading struct {
	value   int64
	unknown bool
}

// count records the counters that the expressions read, each once. If the driver could only guess at one, count
// records the guess, reads the rest, and returns the [drivers.Unproved].
func (t *cellRun) count(exprs ...*expression.Expr) (unproved error) {
	fresh := map[facts.CounterOf]bool{}
	for _, expr := range exprs {
		for _, counter := range expr.Counters {
			if fresh[counter] {
				continue
			}
			fresh[counter] = true
			var now reading
			err := t.persist(t.ctx, func(ctx context.Context) (err error) {
				now.value, err = t.read(ctx, counter)
				return err
			})
			switch {
			case err == nil:
			case calls.IsUnproved(err):
				unproved = err
			case !calls.IsAnswer(err):
				return fmt.Errorf("reading %s(%s): %w", counter.Counter, counter.Queue, err)
			default:
				now = reading{unknown: true}
				t.evidence.Note(fmt.Sprintf("%s(%s) had no value: %v", counter.Counter, counter.Queue, err))
			}
			if last, known := t.counted[counter]; !known || last != now {
				t.counted[counter] = now
				t.log.Add(facts.Event{
					Kind: facts.Counted, Actor: t.log.Name(string(counter.Counter)), Queue: t.log.Name(counter.Queue),
					Value: now.value, Flag: now.unknown,
				})
			}
		}
	}
	return unproved
}

func (t *cellRun) read(ctx context.Context, counter facts.CounterOf) (int64, error) {
	switch counter.Counter {
	case facts.MemoryCounter:
		return t.deployment.Memory(ctx)
	case facts.DivergedCounter:
		return t.compareReplicas(ctx, counter.Queue)
	case facts.ExistsCounter:
		exists, err := t.extras.Exists(ctx, counter.Queue)
		if exists {
			return 1, err
		}
		return 0, err
	default:
		return t.session.Stored(ctx, counter.Queue)
	}
}

// record serves the steps record and measure. A guess will do for a figure, and never for a fact.
func (t *cellRun) record(word string, named []scenario.Named) (stepResult, error) {
	if err := t.count(exprsOf(named)...); err != nil && (word != "measure" || !calls.IsUnproved(err)) {
		return stepResult{}, err
	}
	history := t.log.History()
	return stepResult{read: history.Len()}, t.answers.take(t.ctx, history, word, named)
}

func exprsOf(named []scenario.Named) []*expression.Expr {
	exprs := make([]*expression.Expr, len(named))
	for i := range named {
		exprs[i] = named[i].Expr
	}
	return exprs
}

func (t *cellRun) await(do scenario.Await) (stepResult, error) {
	pause := calls.HistoryPause
	if len(do.Until.Counters) > 0 {
		pause = calls.BrokerPause
	}
	mishap, err := t.until(do.Until, do.Within, pause, func() (facts.Value, error) { return nil, nil })
	return stepResult{mishap: mishap}, err
}

// until polls a condition, with a fresh reply from ask each time. The last look begins after the time is
// up, so that a slow lab cannot make something seem late. A condition that cannot be worked out yet, such
// as one that indexes an empty list, is not true yet.
func (t *cellRun) until(cond *expression.Expr, within, pause time.Duration, ask func() (facts.Value, error)) (late, err error) {
	began := time.Now()
	var unworkable error
	err = poll.Until(t.ctx, calls.UpTo(pause), func() (bool, error) {
		last := within > 0 && time.Since(began) >= within
		reply, err := ask()
		if err == nil {
			err = t.count(cond)
		}
		// A guess may say when the next step begins, but not whether a time limit was met.
		switch {
		case calls.IsUnproved(err) && within == 0:
		case calls.IsUnproved(err) && !last:
			return false, nil
		case err != nil:
			return false, err
		}
		env := t.answers.env(t.log.History())
		env.Reply = reply
		var holds bool
		holds, unworkable = cond.Holds(t.ctx, env)
		// Waiting cannot mend a comparison of two types, except in a reply, whose shape may yet change.
		if _, mismatched := errors.AsType[*expression.Mismatch](unworkable); mismatched && (last || reply == nil) {
			return false, calls.Mistake{Err: fmt.Errorf("in %s: %w", cond.Source, unworkable)}
		}
		if !holds && last {
			late = fmt.Errorf("not true within %v", within)
			t.evidence.Note(fmt.Sprintf("This rests on a time limit: %s did not come true within %v.", cond.Source, within))
		}
		return holds || last, nil
	})
	if unworkable != nil && !errors.Is(unworkable, t.ctx.Err()) {
		t.evidence.Note(fmt.Sprintf("%s could not be worked out: %v", cond.Source, unworkable))
	}
	return late, err
}

func (t *cellRun) callAPI(do scenario.API) (end stepResult, err error) {
	call := func(ctx context.Context) error {
		body, err := t.extras.Call(ctx, do.Call)
		end.reply = replyOf(body)
		return err
	}
	if do.Until == nil {
		err = t.persist(t.ctx, call)
		return end, err
	}
	end.mishap, err = t.until(do.Until, do.Within, calls.BrokerPause, func() (facts.Value, error) {
		// What is waited for may not exist yet, or may be the refusal itself.
		if err := t.persist(t.ctx, t.throughSilence(call)); err != nil && !calls.IsRefusal(err) {
			return nil, err
		}
		return end.reply, nil
	})
	return end, err
}

// throughSilence repeats a call that gets no answer, as JetStream drops requests while it elects a leader.
func (t *cellRun) throughSilence(call func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			if err := calls.Attempt(ctx, call); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
				return err
			}
			t.evidence.Note(fmt.Sprintf("A call of an api step got no answer in %v, and was made again.", calls.AttemptTimeout))
		}
	}
}

// replyOf gives JSON as its value, and any other body as text.
func replyOf(body []byte) facts.Value {
	if len(body) == 0 {
		return nil
	}
	if value, err := facts.ParseValue(body); err == nil {
		return value
	}
	return string(body)
}
