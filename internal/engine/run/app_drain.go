package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/work"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// The bounds on the pause between two questions to the broker, or to the ledger, while the lab waits for a program.
const (
	shortLull = 100 * time.Millisecond
	longLull  = time.Second
)

func init() {
	define(operation[scenario.DrainApp]{
		subject: func(do scenario.DrainApp) string { return do.App },
		take: func(t *cellRun, _ int, do scenario.DrainApp) (stepResult, error) {
			a := t.appNamed(do.App)
			if a.fed.gaveUp || a.fed.messages == nil {
				return stepResult{}, nil
			}
			end, err := a.await(do.Quiet, func() bool { return false })
			if err != nil {
				return stepResult{}, err
			}
			return a.endWait(end)
		},
	})
}

// waiting is one wait for a program. Its patience counts from the program's latest progress, and leaves out the
// time that the program takes to start and that a timer keeps a message back.
type waiting struct {
	*app
	quiet bool

	record   *work.Record
	read     int // the events that it has
	lookedAt time.Time

	progress, events     int
	progressAt, eventsAt time.Time
	askedAt, ledgerAt    time.Time
	wasAway, cameBack    bool
	starting             *appRun // the one run whose start does not count, beside those that follow the lab's signals
	outlook              *worker.Outlook
	emptySince           time.Time // zero unless the broker had nothing when it was last asked
	delay                time.Duration
	timeUp               bool
}

// await returns when the program has dealt with all that it was fed, or gets no further, or until says so.
func (a *app) await(quiet bool, until func() bool) (*waiting, error) {
	w := &waiting{app: a, quiet: quiet, progressAt: time.Now(), eventsAt: time.Now(), askedAt: time.Now(), ledgerAt: time.Now()}
	return w, poll.Until(a.t.ctx, upTo(historyPause), func() (bool, error) {
		if until() {
			return true, nil
		}
		return w.look()
	})
}

func (w *waiting) look() (over bool, err error) {
	now := time.Now() // before the look, so that a slow lab cannot make the program seem late
	if events := w.eventsAdded(); events != w.events {
		w.events, w.eventsAt, w.emptySince = events, now, time.Time{}
	}
	if w.Ledger != "" && (w.isDue(w.ledgerAt) && now.Sub(w.eventsAt) >= shortLull || now.Sub(w.ledgerAt) >= longLull) {
		if err := w.readLedger(); err != nil {
			return false, err
		}
		w.ledgerAt = time.Now()
	}
	if history := w.t.log.History(); history.Len() != w.read {
		w.record, w.read = work.SoFar(history, w.Name), history.Len()
	} else if now.Sub(w.lookedAt) < brokerPause {
		return false, nil
	}
	record := w.record
	w.lookedAt = now
	if record.Loops() || record.AllFinished() && !w.quiet {
		return true, nil
	}
	outlook := *cmp.Or(w.outlook, &worker.Outlook{})
	w.noteProgress(record, outlook, now)
	handsEmpty := record.HandsEmpty(outlook)
	if handsEmpty && w.isDue(w.askedAt) || now.Sub(w.askedAt) >= longLull && now.Sub(w.progressAt) >= longLull {
		if err := w.ask(); err != nil {
			return false, err
		}
		outlook = *w.outlook
		switch {
		case !handsEmpty || outlook.Due || outlook.Delayed || w.eventsAdded() != w.events:
			w.emptySince = time.Time{}
		case now.Sub(cmp.Or(w.emptySince, now)) >= record.Stillness(outlook):
			return true, nil
		default:
			w.emptySince = cmp.Or(w.emptySince, now)
		}
	}
	w.delay = w.delayOf(record, outlook)
	w.timeUp = now.Sub(w.progressAt) > w.delay+w.Patience && w.emptySince.IsZero()
	if w.timeUp {
		return true, w.ask()
	}
	return false, nil
}

// isDue reports whether to repeat a question, which is the rarer the longer that nothing has happened.
func (w *waiting) isDue(last time.Time) bool {
	return time.Since(last) >= min(max(shortLull, time.Since(w.eventsAt)/2), longLull)
}

func (w *waiting) ask() error {
	var outlook worker.Outlook
	err := w.t.persist(w.t.ctx, func(ctx context.Context) (err error) {
		outlook, err = w.entrance.Outlook(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("asking the broker what it has for %s: %s", w.Name, err.Error())
	}
	w.outlook, w.askedAt = &outlook, time.Now()
	return nil
}

func (w *waiting) noteProgress(record *work.Record, outlook worker.Outlook, now time.Time) {
	if progress := record.Progress(outlook); progress > w.progress {
		w.progress, w.progressAt = progress, now
	}
	w.wasAway = w.wasAway || !record.Reading()
	if w.wasAway && record.Reading() && !w.cameBack {
		w.cameBack, w.progressAt = true, now
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.copies {
		if c.run != nil && !c.run.hasRead && (c.struck || cmp.Or(w.starting, c.run) == c.run) && now.Sub(c.run.began)+w.Patience < w.StartWithin {
			w.starting, w.progressAt = c.run, now
		}
	}
}

// delayOf is how long a timer may yet keep a message from the program.
func (w *waiting) delayOf(record *work.Record, outlook worker.Outlook) time.Duration {
	delay := max(outlook.Delay, record.Delay())
	if loans, limit := w.liveLoans(); len(loans) > 0 {
		delay += limit
	}
	switch {
	case !record.Reading():
		return record.Downtime()
	case record.AllFinished() && record.Holds(), delay > work.MaxDelay:
		return 0
	}
	// The broker's count drops to zero just before the message arrives.
	return max(delay, w.delay)
}

// endWait records the end of a wait.
func (a *app) endWait(w *waiting) (end stepResult, err error) {
	connections := 0
	for _, c := range a.copies {
		working, _ := c.relay.Open()
		connections += working
	}
	a.t.log.Add(facts.Event{
		Kind: facts.Drained, Actor: a.t.log.Name(a.Name), Queue: a.queue, Flag: w.timeUp, Value: int64(w.delay), Count: int32(connections),
		Detail: a.t.log.Detail(facts.Detail{Outlook: w.outlook}),
	})
	if !w.timeUp {
		return end, nil
	}
	a.mu.Lock()
	slow := slices.ContainsFunc(a.copies, func(c *appCopy) bool { return c.struck && c.run != nil && !c.run.hasRead })
	a.mu.Unlock()
	if slow {
		return end, facts.Doubtf("%s was started again after its signal, and did not read its queue within %v; it may need more time to start", a.Name, a.StartWithin)
	}
	a.fed.gaveUp = true
	a.t.evidence.Note(fmt.Sprintf("This rests on a time limit: %s got no further within %v.", a.Name, w.delay+a.Patience))
	return stepResult{mishap: errors.New("it got no further")}, a.checkPattern()
}

// lookElsewhere records which fed messages rest in other queues, once the program has gone.
func (a *app) lookElsewhere() error {
	t := a.t
	a.mu.Lock()
	forwards := slices.ContainsFunc(slices.Collect(maps.Values(a.messages)), func(m *appMessage) bool { return slices.Contains(m.kinds, facts.Forwarded) })
	a.mu.Unlock()
	if a.fed.messages == nil || !forwards && a.Output == "" && work.Of(t.log.History(), a.Name).AllFinished() {
		return nil
	}
	err := t.persist(t.ctx, func(ctx context.Context) error {
		return a.entrance.Elsewhere(ctx, func(r worker.Resting) {
			a.mu.Lock()
			defer a.mu.Unlock()
			if n := cmp.Or(r.N, a.recognize(r.Delivery)); a.fed.messages[n] != nil {
				t.log.Add(facts.Event{
					Kind: facts.Rests, N: int32(n), Queue: t.log.Name(r.Queue), Topic: t.log.Name(r.Topic), Flag: r.Returns,
					Detail: t.log.Detail(facts.Detail{Deaths: r.Deaths}),
				})
			}
		})
	})
	if err != nil && t.ctx.Err() == nil {
		return facts.Doubtf("the broker would not say what its other queues keep: %v", err)
	}
	return err
}
