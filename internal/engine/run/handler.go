package run

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// handlerState is what a consumer's handler remembers.
type handlerState struct {
	handled   int
	resumedAt int // handled, when it last reconnected
	cursor    cursor
	held      []*task
	topic     string // of the last delivery, with its name, as looking one up takes the log's lock
	topicName facts.Name
}

// task is a delivery that has yet to be finished.
type task struct {
	n        int
	receipt  drivers.Receipt
	link     *link
	attempt  int // if the script counts them
	answered bool
}

func (job *task) extras() drivers.ReceiptExtras {
	return drivers.ExtrasOf[drivers.ReceiptExtras](job.receipt)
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
		Flag: d.Redelivered, Value: d.Offset, Attempt: int32(d.Attempt), Shard: int16(d.Shard), Detail: c.t.detailOfDelivery(d), Body: c.t.checkBody(d),
	}
	event.At = c.t.log.Now()
	c.t.log.AddAt(event.At, event)
	job := &task{n: d.N, receipt: d.Receipt, link: l, attempt: c.t.attempts.next(c.queue, event.N)}
	action, err := c.choose(&event, job.attempt)
	c.handled++
	c.cursor.pass(d)
	if err != nil {
		c.t.fail(fmt.Errorf("on_message of %s: %w", c.options.Name, err))
		return
	}
	if c.options.KeepAlive > 0 {
		c.inHand.Store(job, nil)
	}
	if c.work == 0 || poll.Sleep(c.active, c.work) == nil {
		actionHandlers[action.Verb](c, action, job)
	}
}

func (c *consumer) choose(event *facts.Event, attempt int) (*scenario.Action, error) {
	action := &c.actions[min(c.handled, len(c.actions)-1)]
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

func (l *link) check(err error) {
	if err != nil {
		select {
		case l.broken <- err:
		default:
		}
	}
}

func (t *cellRun) detailOfDelivery(d *drivers.Delivery) facts.DetailID {
	if len(d.Headers) == 0 && d.Reason == "" && len(d.Deaths) == 0 {
		return 0
	}
	detail := facts.Detail{Headers: d.Headers, Reason: d.Reason, Deaths: d.Deaths}
	if last := len(d.Deaths) - 1; last >= 0 && d.Reason != "" {
		detail.DiedIn = d.Deaths[last].Queue
	}
	return t.log.Detail(detail)
}

// numbered puts a message's number in place of "{n}".
func numbered(text string, n int) string {
	if !strings.Contains(text, "{n}") {
		return text
	}
	return strings.ReplaceAll(text, "{n}", strconv.Itoa(n))
}

// attempts counts the deliveries of each message from each queue. Only an if or a retry needs that at
// once, so without one the zero value counts nothing.
type attempts struct {
	mu     *sync.Mutex
	counts map[[2]int32]int
}

func newAttempts(wanted bool) attempts {
	if !wanted {
		return attempts{}
	}
	return attempts{new(sync.Mutex), map[[2]int32]int{}}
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
