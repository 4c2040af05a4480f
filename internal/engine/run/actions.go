package run

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/routes"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// actionHandlers does each form of on_message. An action is recorded before it is done, so that its effects on other
// consumers come after it in the history.
var actionHandlers map[scenario.Verb]func(*consumer, *scenario.Action, *task)

func init() {
	actionHandlers = map[scenario.Verb]func(*consumer, *scenario.Action, *task){
		scenario.Ack:       func(c *consumer, _ *scenario.Action, job *task) { c.done(job) },
		scenario.AckAll:    (*consumer).ackAll,
		scenario.Hold:      func(c *consumer, _ *scenario.Action, job *task) { c.held = append(c.held, job) },
		scenario.Block:     (*consumer).block,
		scenario.Requeue:   (*consumer).requeue,
		scenario.Retry:     (*consumer).retry,
		scenario.Reject:    (*consumer).reject,
		scenario.Reply:     (*consumer).reply,
		scenario.Republish: (*consumer).republish,
		scenario.All: func(c *consumer, action *scenario.Action, job *task) {
			for i := range action.Each {
				actionHandlers[action.Each[i].Verb](c, &action.Each[i], job)
			}
		},
	}
}

func (c *consumer) block(_ *scenario.Action, job *task) {
	c.held = append(c.held, job)
	c.blocked.Store(true)
	<-c.attached.Done()
}

func (c *consumer) requeue(action *scenario.Action, job *task) {
	c.answer(facts.Requeued, job, action.Delay)
	job.link.check(job.receipt.Requeue(action.Delay))
}

func (c *consumer) retry(action *scenario.Action, job *task) {
	retry := job.extras().Retry
	if retry == nil {
		c.t.fail(c.t.unserved("on_message.retry", "ReceiptExtras.Retry"))
		return
	}
	delay := action.Delays[min(job.attempt, len(action.Delays))-1]
	c.answer(facts.Requeued, job, delay)
	job.link.check(retry(delay))
}

func (c *consumer) reject(_ *scenario.Action, job *task) {
	c.answer(facts.Rejected, job, 0)
	job.link.check(job.receipt.Reject())
}

func (c *consumer) ackAll(_ *scenario.Action, job *task) {
	ackAll := job.extras().AckAll
	if ackAll == nil {
		c.t.fail(c.t.unserved("on_message.ack-all", "ReceiptExtras.AckAll"))
		return
	}
	for _, earlier := range c.held {
		if earlier.link == job.link {
			c.answer(facts.Acked, earlier, 0)
		}
	}
	c.held = slices.DeleteFunc(c.held, func(earlier *task) bool { return earlier.link == job.link })
	c.answer(facts.Acked, job, 0)
	job.link.check(ackAll())
}

func (c *consumer) reply(action *scenario.Action, job *task) {
	body := c.options.Name
	if action.Body != nil {
		body = *action.Body
	}
	c.t.log.Add(facts.Event{Kind: facts.Replied, Actor: c.name, Queue: c.queue, N: int32(job.n)})
	job.link.check(job.receipt.Reply([]byte(body)))
	if !job.answered {
		c.done(job)
	}
}

func (c *consumer) republish(action *scenario.Action, job *task) {
	topic, since := numbered(action.Topic, job.n), c.t.routes.Latest()
	outcome, err := job.receipt.Republish(topic)
	job.link.check(err)
	message := drivers.Message{N: job.n}
	if step := c.t.stepOf(job.n); step != nil {
		message = step.message(job.n)
	}
	message.Topic = topic
	how := routes.Manner{Publishing: drivers.Publishing{Topic: topic, User: c.options.User, Consumer: c.options.Native}, Since: since, Republish: true}
	c.t.routes.Sent(how, []drivers.Message{message}, []drivers.Outcome{outcome},
		facts.Event{Kind: facts.Republished, Actor: c.name, Queue: c.queue, N: int32(job.n), Topic: c.t.log.Name(topic), Result: outcome.Result})
	switch {
	case job.answered:
	case err != nil || outcome.Result == drivers.Refused:
		c.held = append(c.held, job)
	default:
		c.done(job)
	}
}

// done acks a delivery, or leaves that to the stop step that has begun.
func (c *consumer) done(job *task) {
	if c.attached.Err() != nil && c.active.Err() == nil {
		c.held = append(c.held, job)
		return
	}
	c.ack(job)
}

func (c *consumer) ack(job *task) {
	c.answer(facts.Acked, job, 0)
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

// answer records what the consumer tells the broker of a delivery.
func (c *consumer) answer(kind facts.Kind, job *task, delay time.Duration) {
	c.t.log.Add(facts.Event{Kind: kind, Actor: c.name, Queue: c.queue, N: int32(job.n), Flag: job.answered, Value: int64(delay)})
	job.answered = true
	if c.options.KeepAlive > 0 {
		c.inHand.Delete(job)
	}
}

// keepAlive runs beside the handler, as an application's timer would. It leaves no event, or nothing could settle.
func (c *consumer) keepAlive() {
	for poll.Sleep(c.active, c.options.KeepAlive) == nil {
		for key := range c.inHand.Range {
			job := key.(*task)
			if keepAlive := job.extras().KeepAlive; keepAlive == nil {
				c.t.fail(c.t.unserved("consumer.keep_alive", "ReceiptExtras.KeepAlive"))
			} else if job.link == c.link.Load() {
				job.link.check(keepAlive())
			}
		}
	}
}
