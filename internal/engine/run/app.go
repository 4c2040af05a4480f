package run

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/work"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// stillness is how long a program must have done nothing, with nothing due to it, to count as at rest.
const stillness = 200 * time.Millisecond

func init() {
	define(operation[scenario.App]{
		reroutes: true,
		subject:  func(do scenario.App) string { return do.Name },
		plan: func(s *script, _ int, do scenario.App) {
			s.plan.Live = true // a program may declare and bind what it likes
			s.plan.Words = append(s.plan.Words, "app")
			s.pauses += do.Patience
		},
		take: func(t *cellRun, _ int, do scenario.App) (stepResult, error) { return t.startApp(do) },
	})
	define(operation[scenario.Signal]{
		reroutes: true,
		subject:  func(do scenario.Signal) string { return do.Name },
		take: func(t *cellRun, index int, do scenario.Signal) (stepResult, error) {
			return stepResult{}, t.signal(index, do)
		},
	})
}

// app is the program of an app step, in all of its copies.
type app struct {
	scenario.App
	t        *cellRun
	program  *Program
	entrance worker.Access
	queue    facts.Name
	copies   []*appCopy
	fed      feeding
	service  *service // its dependency, or nil
	nowhere  *relay.Relay
	left     bool // every copy has gone for good, and the broker knows

	mu sync.Mutex // guards the rest, and the state of the copies and their connections
	appRecord
	armed  *strike // waits for its moment
	frozen bool    // nothing more is recorded
}

func (t *cellRun) startApp(do scenario.App) (stepResult, error) {
	host, ok := t.session.(worker.Host)
	if !ok {
		return stepResult{}, t.unserved("app", "session that is a worker.Host")
	}
	a := &app{App: do, t: t, program: t.Programs[do.Name], queue: t.log.Name(do.Queue)}
	a.messages = map[int]*appMessage{}
	wish := worker.App{Name: do.Name, Queue: do.Queue, Output: do.Output, Held: a.held}
	if i := slices.IndexFunc(t.plan.Queues, func(q drivers.Queue) bool { return q.Name == do.Queue }); i >= 0 {
		wish.Declared, wish.Yield = &t.plan.Queues[i], t.mayYield(t.plan.Queues[i])
	}
	if err := a.checkLoaded(); err != nil {
		return stepResult{}, err
	}
	err := t.persist(t.ctx, func(ctx context.Context) (err error) {
		a.entrance, err = host.Admit(ctx, wish)
		return err
	})
	if err != nil {
		return stepResult{}, err
	}
	t.apps = append(t.apps, a)
	if err := a.listen(); err != nil {
		return stepResult{}, err
	}
	for _, name := range do.Names {
		if err := a.addCopy(name); err != nil {
			return stepResult{}, err
		}
	}
	if !do.ReportsWork() && do.Queue != "" {
		t.evidence.Note(fmt.Sprintf(unseenWork, do.Name))
	}
	if wish.Declared != nil && wish.Declared.AckTimeout > 0 && do.Extend > 0 {
		t.workers.Go(func() { a.extendLoans(wish.Declared.AckTimeout) })
	}
	for _, c := range a.copies {
		t.workers.Go(c.supervise)
	}
	if err := a.awaitReading(); err != nil {
		return stepResult{}, err
	}
	if err := a.makeMessages(); err != nil {
		return stepResult{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return stepResult{reply: map[string]facts.Value{"heartbeat": a.heartbeat}}, nil
}

// checkLoaded ends the cell if the broker has refused a part of a load step, and the program's queue is not there.
func (a *app) checkLoaded() error {
	t, history := a.t, a.t.log.History()
	for event := range history.All() {
		if event.Kind != facts.StepEnded || event.Flag || t.steps[event.N-1].Word != "load" {
			continue
		}
		if exists, err := t.read(t.ctx, facts.CounterOf{Counter: facts.ExistsCounter, Queue: a.Queue}); err == nil && exists == 0 {
			return a.unfit(a.Name, fmt.Sprintf("the broker refused the topology, and has no queue %s: %s", a.Queue, history.Detail(event).Text), nil)
		}
	}
	return nil
}

// unseenWork is the note of a cell whose program has no pattern or ledger for its finished messages. It takes the program's name.
const unseenWork = "The lab cannot see the work of %s, only its acks, so it would miss a message that is acked and never finished. " +
	"A pattern for the lines that say that a message is done shows that."

// mayYield reports whether nothing is lost if a program replaces the queue with its own.
func (t *cellRun) mayYield(q drivers.Queue) bool {
	plain := drivers.Queue{Name: q.Name, Topics: q.Topics, Durable: true, Replicas: q.Replicas, Node: q.Node, AckTimeout: q.AckTimeout}
	return t.numbered == 0 && reflect.DeepEqual(q, plain) && t.appOf(q.Name) == nil &&
		!slices.ContainsFunc(t.consumers, func(c *consumer) bool { return c.options.Queue == q.Name })
}

func (t *cellRun) appOf(queue string) *app {
	if i := slices.IndexFunc(t.apps, func(a *app) bool { return a.Queue == queue }); i >= 0 {
		return t.apps[i]
	}
	return nil
}

// declarer picks who declares a queue, since one that a program reads may have to be as that program wants it.
func (t *cellRun) declarer(queue string) func(context.Context, drivers.Queue) (drivers.Limits, error) {
	if a := t.appOf(queue); a != nil {
		return a.entrance.Declare
	}
	host, ok := t.session.(worker.Host)
	if ok && slices.ContainsFunc(t.Scenario.Apps(t.Target), func(a scenario.App) bool { return a.Queue == queue }) {
		return host.DeclareForApp
	}
	return t.session.Declare
}

// slowToStart reports whether the copy has had its time to start, and has yet to read the queue. The caller holds the lock.
func (c *appCopy) slowToStart() bool {
	return c.run != nil && !c.run.hasRead && time.Since(c.run.began) > c.app.StartWithin
}

// awaitReading returns when every copy reads the queue, and the queue's topics lead there. With no queue, it is enough
// that each has connected.
func (a *app) awaitReading() error {
	err := poll.Until(a.t.ctx, upTo(historyPause), func() (bool, error) {
		a.mu.Lock()
		waits, connected := slices.ContainsFunc(a.copies, func(c *appCopy) bool { return !c.hasRead }), a.connected
		late := slices.IndexFunc(a.copies, (*appCopy).slowToStart)
		a.mu.Unlock()
		switch {
		case late < 0:
		case !connected:
			return false, a.copies[late].unfit(fmt.Sprintf("it did not connect within %v. It may need more time to start, or may not take the broker's address from %s, "+
				"or from {url} in its arguments", a.StartWithin, a.copies[late].urlVariable()))
		default:
			return false, a.copies[late].unfit(fmt.Sprintf("it connected, but did not read the queue %s within %v", a.Queue, a.StartWithin))
		}
		return !waits, nil
	})
	if err != nil || a.Queue == "" {
		return err
	}
	var unfit worker.Unfit
	err = a.t.persist(a.t.ctx, func(ctx context.Context) error {
		if err := a.entrance.Attached(ctx); !errors.As(err, &unfit) {
			return err
		}
		return nil
	})
	if unfit != "" {
		return a.copies[0].unfit(string(unfit))
	}
	return err
}

// held is [worker.App.Held].
func (a *app) held() (held int64, silent bool) {
	for _, c := range a.copies {
		_, stalled := c.relay.Open()
		silent = silent || stalled > 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.copies {
		for conn := range c.reading {
			held += conn.held
		}
	}
	return held, silent
}

// awaitRest is settle for a program. No barrier can be put into its connections, so this rests on the
// broker's counts and a short stillness.
func (a *app) awaitRest() error {
	if a.left || a.Queue == "" {
		return nil
	}
	a.t.evidence.Note(fmt.Sprintf("This rests on a time limit: %s was taken to be at rest once it had done nothing for %v, with nothing due to it.", a.Name, stillness))
	progress, progressAt := a.progressMade(), time.Now()
	events, eventsAt := a.eventsAdded(), time.Now()
	return poll.Until(a.t.ctx, upTo(brokerPause), func() (bool, error) {
		busy := a.inWork()
		if !busy {
			err := a.t.persist(a.t.ctx, func(ctx context.Context) (err error) {
				busy, err = a.entrance.Busy(ctx)
				return err
			})
			if err != nil {
				return false, err
			}
		}
		if now := a.eventsAdded(); busy || now != events {
			events, eventsAt = now, time.Now()
		}
		if now := a.progressMade(); now != progress {
			progress, progressAt = now, time.Now()
		} else if time.Since(progressAt) > a.Patience {
			a.t.evidence.Note(fmt.Sprintf("This rests on a time limit: %s was not at rest, and got no further within %v.", a.Name, a.Patience))
			return true, nil
		}
		return time.Since(eventsAt) >= stillness, nil
	})
}

// inWork reports whether a copy is on its way back, or has acked what it has yet to finish.
func (a *app) inWork() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.copies, func(c *appCopy) bool { return !c.down && (len(c.reading) == 0 || c.owes()) })
}

// endApps ends the programs before the last readings. What they hold then counts as held.
func (t *cellRun) endApps() error {
	for _, a := range t.apps {
		if err := a.readLedger(); err != nil {
			return err
		}
		if err := a.checkPattern(); err != nil {
			return err
		}
		a.mu.Lock()
		a.frozen = true
		a.mu.Unlock()
		if err := t.endCopies(a.copies, scenario.Signal{Kill: true}); err != nil {
			return err
		}
		if slices.ContainsFunc(a.copies, func(c *appCopy) bool { return c.relay.WasFull() }) || a.service != nil && a.service.WasFull() {
			return facts.Doubtf("%s had %d connections open at once, which is the lab's limit, and the lab turned more away", a.Name, relay.MaxLinks)
		}
		if err := a.lookElsewhere(); err != nil {
			return err
		}
	}
	return nil
}

// leave tells the driver that the program has gone, once none of its copies is left.
func (a *app) leave() error {
	a.mu.Lock()
	remains := slices.ContainsFunc(a.copies, func(c *appCopy) bool { return !c.down })
	a.mu.Unlock()
	if a.left || remains || a.Queue == "" {
		return nil
	}
	a.left = true
	if err := attempt(a.t.ctx, a.entrance.Left); err != nil {
		a.t.evidence.Note(a.Name + " left without the broker's answer: " + err.Error())
	}
	return context.Cause(a.t.ctx)
}

// close frees the relays and keeps the output, once no copy runs.
func (a *app) close() {
	failedAt := work.Of(a.t.log.History(), a.Name).Report().FailedAt
	for _, c := range a.copies {
		c.relay.Close()
		c.noteOutput(failedAt)
		if a.program.Printed != nil {
			a.program.Printed(a.t.Cell, c.name, c.output.Whole())
		}
	}
	if a.nowhere != nil {
		a.nowhere.Close()
	}
	if a.service != nil {
		a.service.Close()
	}
}
