package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/lastread"
	"github.com/brokerlab/brokerlab/internal/engine/routes"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// consumer is an application that takes messages, across all of its connections.
type consumer struct {
	t       *cellRun
	options drivers.Consumer
	group   string // its step's bare name
	actions []scenario.Action
	work    time.Duration
	mayFail bool

	name, queue facts.Name

	active    context.Context // ends when the handler must act no more
	halt      context.CancelFunc
	attached  context.Context // ends when the consumer begins to leave
	detach    context.CancelFunc
	watched   chan struct{} // closed when no goroutine watches its connection
	resting   chan struct{} // the watcher receives from it while it has no work to do
	link      atomic.Pointer[link]
	blocked   atomic.Bool
	severed   atomic.Bool // a step has cut or stalled its connection, so it comes back from a loss
	heal      func()      // ends the stall of its connection; nil if there is none
	returning bool        // it has lost a connection; for the watcher
	gone      bool        // it has crashed or stopped

	inHand sync.Map // with keep_alive, each *task that has had no answer

	turn chan struct{} // a lock that can be waited for under a context; guards the rest
	handlerState
}

// link is one connection of a consumer.
type link struct {
	sub    drivers.Subscription
	broken chan error // takes the first error of a receipt
	up     func()     // records a reconnection, once: when the call returns, or before a delivery that comes sooner
}

// extras are all nil for a consumer that has no connection.
func (l *link) extras() (none drivers.SubscriptionExtras) {
	if l == nil {
		return none
	}
	return drivers.ExtrasOf[drivers.SubscriptionExtras](l.sub)
}

func (t *cellRun) newConsumer(step scenario.Step, options drivers.Consumer, group string, actions []scenario.Action) *consumer {
	c := &consumer{
		t: t, options: options, group: group, actions: actions, mayFail: step.MayFail,
		name: t.log.Name(options.Name), queue: t.log.Name(cmp.Or(options.Queue, options.Name)),
		turn: make(chan struct{}, 1), watched: make(chan struct{}), resting: make(chan struct{}),
	}
	c.cursor = cursor{first: options.From, next: map[int]int64{}}
	c.active, c.halt = context.WithCancel(t.ctx)
	c.attached, c.detach = context.WithCancel(c.active)
	// Deliveries can begin before the call that attaches it returns.
	t.log.Add(facts.Event{
		Kind: facts.Joined, Actor: c.name, Queue: c.queue, Flag: options.From != nil,
		Detail: t.log.Detail(facts.Detail{Text: group}),
	})
	return c
}

func (t *cellRun) attach(step scenario.Step, do scenario.Consumer, members []drivers.Consumer) error {
	for _, options := range members {
		if do.FromLabel != "" {
			options.From = &drivers.Start{Kind: drivers.FromTime, Time: t.beganAt[do.FromLabel]}
		}
		c := t.newConsumer(step, options, do.Name, do.OnMessage)
		c.work = do.Work
		if err := c.start(c.subscribe); err != nil {
			return err
		}
		t.workers.Go(c.watch)
		if options.KeepAlive > 0 {
			t.workers.Go(c.keepAlive)
		}
	}
	return nil
}

func (t *cellRun) fetch(step scenario.Step, do scenario.Fetch) (stepResult, error) {
	c := t.newConsumer(step, do.Consumer, do.Name, do.OnMessage)
	close(c.watched)
	err := c.start(func(ctx context.Context) error {
		return c.connect(func(handle drivers.Handler) (drivers.Subscription, error) {
			return t.extras.Fetch(ctx, do.Consumer, do.Count, handle)
		})
	})
	if err != nil {
		return stepResult{}, err
	}
	reply := map[string]facts.Value{"status": nil, "words": nil}
	if status := c.link.Load().extras().Status; status != nil {
		if code, words := status(); code != "" {
			reply["status"], reply["words"] = code, words
		}
	}
	return stepResult{reply: reply}, nil
}

func (c *consumer) start(connect func(context.Context) error) error {
	if err := c.t.persist(c.t.ctx, connect); err != nil {
		c.disconnected(err)
		c.halt()
		return err
	}
	c.t.consumers = append(c.t.consumers, c)
	return nil
}

func (c *consumer) subscribe(ctx context.Context) error {
	return c.connect(func(handle drivers.Handler) (drivers.Subscription, error) {
		return c.t.session.Subscribe(ctx, c.options, handle)
	})
}

func (c *consumer) connect(open func(drivers.Handler) (drivers.Subscription, error)) (err error) {
	l := &link{broken: make(chan error, 1), up: func() {}}
	if c.returning {
		l.up = sync.OnceFunc(func() {
			c.t.log.Add(facts.Event{Kind: facts.Reconnected, Actor: c.name, Value: int64(c.options.Node)})
		})
	}
	if l.sub, err = open(func(d drivers.Delivery) { c.handle(l, &d) }); err == nil {
		l.up()
		c.link.Store(l)
	}
	return err
}

func (t *cellRun) eachNamed(name string, do func(*consumer) error) error {
	for _, c := range t.consumers {
		if !c.gone && (c.options.Name == name || c.group == name) {
			c.gone = true
			if err := do(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// idle reports whether the consumer has done all that it will with what it has.
func (c *consumer) idle() bool {
	select {
	case c.resting <- struct{}{}:
	case <-c.watched:
	case <-c.t.ctx.Done():
		return false
	}
	l := c.link.Load()
	return c.gone || l == nil || c.blocked.Load() || l.sub.Backlog() == 0
}

// inTurn runs do while the handler is not running.
func (c *consumer) inTurn(do func()) error {
	select {
	case c.turn <- struct{}{}:
		do()
		<-c.turn
		return nil
	case <-c.t.ctx.Done():
		return context.Cause(c.t.ctx)
	}
}

// freeze returns once the consumer does nothing more. Its connection stays as it is.
func (c *consumer) freeze() error {
	if freeze := c.link.Load().extras().Freeze; freeze != nil {
		freeze()
	}
	c.halt()
	<-c.watched
	return c.inTurn(func() {})
}

func (c *consumer) crash() error {
	return c.leave(facts.Event{Kind: facts.Crashed}, drivers.Subscription.Crash)
}

// stallForGood is for a stall that no heal follows.
func (c *consumer) stallForGood() error {
	return c.leave(facts.Event{Kind: facts.Crashed, Flag: true}, func(sub drivers.Subscription, ctx context.Context) error {
		if stall := drivers.ExtrasOf[drivers.SubscriptionExtras](sub).Stall; stall != nil {
			return stall(ctx)
		}
		return c.t.unserved("stall", "SubscriptionExtras.Stall")
	})
}

func (c *consumer) leave(event facts.Event, end func(drivers.Subscription, context.Context) error) error {
	if err := c.freeze(); err != nil {
		return err
	}
	if err := c.goodbye(c.recordUnanswered); err != nil {
		return err
	}
	event.Actor = c.name
	c.t.log.Add(event)
	if l := c.link.Load(); l != nil {
		return c.goodbye(func(ctx context.Context) error { return end(l.sub, ctx) })
	}
	return nil
}

// unanswered lists what the client of a frozen consumer has, if the driver can tell.
func (c *consumer) unanswered(ctx context.Context) ([]drivers.Delivery, error) {
	if unanswered := c.link.Load().extras().Unanswered; unanswered != nil {
		return unanswered(ctx)
	}
	return nil, nil
}

// recordUnanswered precedes leaving. The broker counts a delivery that only reached the client's buffer like any other.
func (c *consumer) recordUnanswered(ctx context.Context) error {
	if !lastread.NeedsOf(c.t.Scenario).Read() {
		return nil
	}
	deliveries, err := c.unanswered(ctx)
	var events []facts.Event
	for _, d := range deliveries {
		events = routes.Extend(events, facts.Event{Kind: facts.Unanswered, Actor: c.name, Queue: c.queue, N: int32(d.N), Count: 1})
	}
	c.t.log.Add(events...)
	return err
}

// recordRevoked records which of the messages that a frozen consumer holds are no longer its own.
func (c *consumer) recordRevoked() {
	for _, job := range c.held {
		if revoked := job.extras().Revoked; revoked != nil && !c.gone && job.link == c.link.Load() && revoked() {
			c.t.log.Add(facts.Event{Kind: facts.Revoked, Actor: c.name, Queue: c.queue, N: int32(job.n)})
		}
	}
}

// goodbye makes a call with which a consumer leaves. Under faults the broker may never get it.
func (c *consumer) goodbye(call func(context.Context) error) error {
	if !c.t.plan.Faults {
		return call(c.t.ctx)
	}
	if err := calls.Attempt(c.t.ctx, call); calls.IsUnproved(err) || errors.As(err, new(calls.Mistake)) {
		return err
	} else if err != nil {
		c.t.evidence.Note(c.options.Name + " left without the broker's answer: " + err.Error())
	}
	return nil
}

func (c *consumer) stop(how scenario.Leaving) error {
	if how != scenario.Close {
		if err := c.finish(how == scenario.Drain); err != nil {
			return err
		}
	}
	return c.leave(facts.Event{Kind: facts.Left}, drivers.Subscription.Close)
}

// finish stops taking messages, and acks those in hand. It sends the acks only once the broker knows of the cancel,
// since each ack would otherwise make room for another delivery.
func (c *consumer) finish(drain bool) error {
	l := c.link.Load()
	if !drain && l != nil {
		// The handler must stay where it is until the client has dropped its buffer.
		if err := c.goodbye(func(ctx context.Context) error { return l.sub.Cancel(ctx, false) }); err != nil {
			return err
		}
	}
	c.detach()
	<-c.watched
	if l = c.link.Load(); drain && l != nil {
		if err := c.goodbye(func(ctx context.Context) error { return l.sub.Cancel(ctx, true) }); err != nil {
			return err
		}
	}
	if err := c.inTurn(c.ackHeld); err != nil || l == nil {
		return err
	}
	select {
	case err := <-l.broken:
		return c.goodbye(func(context.Context) error { return err })
	default:
		return nil
	}
}
