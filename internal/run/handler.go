package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/expression"
	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// handlerState is what a consumer's handler remembers.
type handlerState struct {
	handled    int
	resumedAt  int // handled, when it last reconnected
	lastOffset int64
	held       []task
	topic      string // of the last delivery, with its name, as looking one up takes the log's lock
	topicName  facts.Name
}

// task is a delivery that has yet to be finished.
type task struct {
	n       int
	receipt drivers.Receipt
	link    *link
}

func (c *consumer) handle(l *link, d *drivers.Delivery) {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.active.Err() != nil {
		return
	}
	l.up()
	if d.Topic != c.topic {
		c.topic, c.topicName = d.Topic, c.t.log.Name(d.Topic)
	}
	event := facts.Event{
		Kind: facts.Delivered, Actor: c.name, Queue: c.queue, N: int32(d.N), Topic: c.topicName,
		Flag: d.Redelivered, Value: d.Offset, Shard: int16(d.Shard), Detail: c.t.detailOfDelivery(d), Body: c.t.checkBody(d),
	}
	event.At = c.t.log.Now()
	c.t.log.AddAt(event.At, event)
	action, err := c.choose(&event)
	c.handled++
	c.lastOffset = d.Offset
	if err != nil {
		c.t.fail(fmt.Errorf("on_message of %s: %w", c.options.Name, err))
		return
	}
	if c.work == 0 || sleep(c.active, c.work) == nil {
		c.act(action, task{d.N, d.Receipt, l})
	}
}

func (c *consumer) choose(event *facts.Event) (*scenario.Action, error) {
	action := &c.actions[min(c.handled, len(c.actions)-1)]
	attempt := c.t.attempts.next(c.queue, event.N)
	for action.If != nil {
		history := c.t.log.History()
		delivery := expression.DeliveryOf(history, event, attempt)
		holds, err := action.If.Holds(c.t.ctx, expression.Env{History: history, Target: c.t.Target, Version: c.t.Version, Delivery: &delivery})
		switch {
		case err != nil:
			return nil, err
		case holds:
			action = action.Then
		default:
			action = action.Else
		}
	}
	return action, nil
}

// act records each deed before doing it, so that its effects on other consumers come after it in the history.
func (c *consumer) act(action *scenario.Action, job task) {
	switch action.Verb {
	case scenario.Ack:
		c.done(job)
	case scenario.Hold:
		c.held = append(c.held, job)
	case scenario.Block:
		c.held = append(c.held, job)
		c.blocked.Store(true)
		<-c.attached.Done()
	case scenario.Requeue:
		c.did(facts.Requeued, job)
		job.link.check(job.receipt.Requeue(action.Delay))
	case scenario.Reject:
		c.did(facts.Rejected, job)
		job.link.check(job.receipt.Reject())
	case scenario.Reply:
		body := c.options.Name
		if action.Body != nil {
			body = *action.Body
		}
		c.did(facts.Replied, job)
		job.link.check(job.receipt.Reply([]byte(body)))
		c.done(job)
	case scenario.Republish:
		c.republish(numbered(action.Topic, job.n), job)
	}
}

func (c *consumer) republish(topic string, job task) {
	since := c.t.routes.latest()
	outcome, err := job.receipt.Republish(topic)
	job.link.check(err)
	message := drivers.Message{N: job.n}
	if step := c.t.stepOf(job.n); step != nil {
		message = step.message(job.n)
	}
	message.Topic = topic
	c.t.routes.sent(sending{publishing: drivers.Publishing{Topic: topic}, since: since, again: true}, []drivers.Message{message}, []drivers.Outcome{outcome},
		facts.Event{Kind: facts.Republished, Actor: c.name, Queue: c.queue, N: int32(job.n), Topic: c.t.log.Name(topic), Result: outcome.Result})
	if err != nil || outcome.Result == drivers.Refused {
		c.held = append(c.held, job)
		return
	}
	c.done(job)
}

// done acks a delivery, or leaves that to the stop step that has begun.
func (c *consumer) done(job task) {
	if c.attached.Err() != nil && c.active.Err() == nil {
		c.held = append(c.held, job)
		return
	}
	c.ack(job)
}

func (c *consumer) ack(job task) {
	c.did(facts.Acked, job)
	job.link.check(job.receipt.Ack())
}

// ackHeld finishes what the consumer holds. What came on an earlier connection is no longer its to finish.
func (c *consumer) ackHeld() {
	for _, job := range c.held {
		if job.link == c.link.Load() {
			c.ack(job)
		}
	}
	c.held = nil
}

func (c *consumer) did(kind facts.Kind, job task) {
	c.t.log.Add(facts.Event{Kind: kind, Actor: c.name, Queue: c.queue, N: int32(job.n)})
}

func (l *link) check(err error) {
	if err != nil {
		select {
		case l.broken <- err:
		default:
		}
	}
}

func (t *trial) detailOfDelivery(d *drivers.Delivery) facts.DetailID {
	if len(d.Headers) == 0 && d.DiedIn == "" && d.Reason == "" && len(d.Deaths) == 0 {
		return 0
	}
	return t.log.Detail(facts.Detail{Headers: d.Headers, DiedIn: d.DiedIn, Reason: d.Reason, Deaths: d.Deaths})
}

// numbered puts a message's number in place of "{n}".
func numbered(text string, n int) string {
	if !strings.Contains(text, "{n}") {
		return text
	}
	return strings.ReplaceAll(text, "{n}", strconv.Itoa(n))
}

// attempts counts the deliveries of each message from each queue. Only an if needs that at once, so
// without one the zero value counts nothing.
type attempts struct {
	mu     *sync.Mutex
	counts map[[2]int32]int
}

func newAttempts(steps []scenario.Step) attempts {
	for _, step := range steps {
		var actions []scenario.Action
		switch do := step.Do.(type) {
		case scenario.Consumer:
			actions = do.OnMessage
		case scenario.Fetch:
			actions = do.OnMessage
		}
		if slices.ContainsFunc(actions, func(a scenario.Action) bool { return a.If != nil }) {
			return attempts{new(sync.Mutex), map[[2]int32]int{}}
		}
	}
	return attempts{}
}

func (a attempts) next(queue facts.Name, n int32) int {
	if a.counts == nil {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	key := [2]int32{int32(queue), n}
	a.counts[key]++
	return a.counts[key]
}
