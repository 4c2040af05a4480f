package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

const (
	// A batch is at most batchSize messages, and at most batchBytes of them.
	batchSize  = 256
	batchBytes = 4 << 20
	// confirmTimeout is how long a publisher waits under faults, unless its step says.
	confirmTimeout = 5 * time.Second
	// napLimit is the end of a pause that is slept closely when speed is measured.
	napLimit = 2 * time.Millisecond
)

// publisher is the application behind a publish or request step, across all of its connections.
type publisher struct {
	numbering
	t      *cellRun
	label  string
	name   facts.Name
	traits map[int]facts.DetailID // what its messages share, by the size of their bodies

	wanted context.Context // ends when a stop step names it
	stop   context.CancelFunc
	ended  chan struct{}

	conn   drivers.Publisher
	mishap error
	events []facts.Event
}

func (t *cellRun) newPublisher(index int, do scenario.Publish) *publisher {
	label := t.steps[index].Label
	p := &publisher{
		numbering: numbering{t.numbered + 1, do}, t: t, label: label,
		name: t.log.Name(cmp.Or(label, facts.PublisherName(index+1))), ended: make(chan struct{}),
		traits: map[int]facts.DetailID{},
	}
	p.wanted, p.stop = context.WithCancel(t.ctx)
	return p
}

func (t *cellRun) publish(index int, do scenario.Publish) (stepResult, error) {
	p := t.newPublisher(index, do)
	t.numbered += do.Count
	if err := p.begin(); err != nil {
		return stepResult{}, err
	}
	if !do.Background {
		err := p.run()
		return stepResult{mishap: p.mishap}, err
	}
	t.background = append(t.background, p)
	t.workers.Go(func() {
		defer close(p.ended)
		err := p.run()
		t.endStep(index, stepResult{mishap: cmp.Or(err, p.mishap)})
		if err != nil && (!t.steps[index].MayFail || !calls.IsRefusal(err)) {
			t.fail(fmt.Errorf("the background %s of line %d: %w", t.steps[index].Word, t.steps[index].Line, err))
		}
	})
	return stepResult{background: true}, nil
}

func (t *cellRun) stopPublisher(label string) error {
	for _, p := range t.background {
		if p.label == label {
			p.stop()
			return p.wait()
		}
	}
	return nil
}

func (p *publisher) wait() error {
	<-p.ended
	return context.Cause(p.t.ctx)
}

// begin connects. Under faults a publisher in the background goes on trying there, so that the steps after
// it can see that the broker never comes back.
func (p *publisher) begin() error {
	if p.Request || !p.Background || !p.t.plan.Faults {
		return p.connect()
	}
	if err := calls.Attempt(p.wanted, p.dial); err != nil && calls.IsAnswer(err) {
		return err
	}
	return nil
}

func (p *publisher) dial(ctx context.Context) error {
	conn, err := p.t.session.Publisher(ctx, p.Publishing)
	if err == nil {
		p.conn = conn
	}
	return err
}

func (p *publisher) connect() error {
	if p.Request {
		p.conn = requester{p}
		return nil
	}
	ctx := p.wanted
	if p.t.plan.Faults && p.Timeout > 0 && !p.Background {
		// No later step can bring a node back while this one waits.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	err := p.t.persist(ctx, p.dial)
	if err == nil || ctx.Err() == nil {
		return err
	}
	if p.wanted.Err() == nil {
		p.noteLate("connection", p.Timeout)
		p.mishap = cmp.Or(p.mishap, fmt.Errorf("no connection within %v", p.Timeout))
	}
	p.stop()
	return context.Cause(p.t.ctx)
}

func (p *publisher) noteLate(what string, timeout time.Duration) {
	p.t.evidence.Note(fmt.Sprintf("This rests on a time limit: the publisher to %s had no %s within %v.", p.Topic, what, timeout))
}

func (p *publisher) run() error {
	defer p.stop()
	size := max(1, min(batchSize, batchBytes/max(1, p.Size)))
	if p.Request || p.Confirm == drivers.ConfirmEach {
		size = 1
	} else if p.Atomic != "" {
		size = p.Count
	}
	batch, outcomes := make([]drivers.Message, 0, size), make([]drivers.Outcome, size)
	began := p.t.log.Now()
	for sent := 0; sent < p.Count && p.pace(began, sent); sent += len(batch) {
		if p.conn == nil {
			if err := p.reconnect(); p.conn == nil {
				return err
			}
		}
		now := p.t.log.Now()
		batch, p.events = batch[:0], p.events[:0]
		for i := sent; i < p.Count && len(batch) < size && (i == sent || p.due(began, now, i) <= now); i++ {
			batch = append(batch, p.message(p.first+i))
			p.published(batch, p.due(began, now, i))
		}
		p.t.log.AddAt(now, p.events...)
		p.giveBodies(batch)
		if err := p.send(batch, outcomes[:len(batch)]); err != nil {
			return err
		}
	}
	return p.disconnect()
}

// due is when message i should be sent. Latency counts from then, so that a stall is not hidden.
func (p *publisher) due(began, now time.Duration, i int) time.Duration {
	if p.Rate == 0 {
		return now
	}
	return began + time.Duration(float64(i)/p.Rate*float64(time.Second))
}

// pace waits until message i is due. It returns false if the publisher is no longer wanted.
func (p *publisher) pace(began time.Duration, i int) bool {
	for p.wanted.Err() == nil {
		now := p.t.log.Now()
		switch left := p.due(began, now, i) - now; {
		case left <= 0:
			return true
		case !p.t.plan.Timed:
			_ = poll.Sleep(p.wanted, left) // the loop's condition sees an early end
		case left > napLimit:
			_ = poll.Sleep(p.wanted, left-napLimit)
		default:
			nap(left)
		}
	}
	return false
}

func (p *publisher) send(batch []drivers.Message, outcomes []drivers.Outcome) error {
	ctx, timeout := p.t.ctx, p.Timeout
	if p.t.plan.Faults {
		timeout = cmp.Or(timeout, confirmTimeout)
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	clear(outcomes)
	since := p.t.routes.Latest()
	err := p.conn.Publish(ctx, batch, outcomes)
	unanswered, refused := p.answered(batch, outcomes, since)
	switch {
	case p.t.ctx.Err() != nil:
		return context.Cause(p.t.ctx)
	case unanswered && ctx.Err() != nil:
		p.noteLate("answer", timeout)
		p.abandon(fmt.Errorf("%s%v", facts.NoAnswerWithin, timeout))
		return nil
	case err != nil && (p.t.plan.Faults || refused && calls.IsRefusal(err)):
		// A broker may refuse a message by closing the connection; the scenario goes on all the same.
		p.abandon(err)
		return nil
	case err == nil && unanswered && !p.t.plan.Faults:
		return facts.Doubt("the broker neither took nor refused a message")
	}
	return err
}

// abandon gives up on a connection, as a real client would. Messages without an answer are not sent
// again, so each duplicate is the broker's.
func (p *publisher) abandon(cause error) {
	p.mishap = cmp.Or(p.mishap, cause)
	if p.Request {
		return
	}
	p.t.disconnected(p.name, cause)
	ctx, cancel := context.WithTimeout(p.t.ctx, explainTimeout)
	defer cancel()
	_ = p.conn.Close(ctx) // it has already failed
	p.conn = nil
}

// reconnect gives the publisher a new connection. The publisher has none afterwards if it was stopped or gave up
// first.
func (p *publisher) reconnect() error {
	for {
		err := p.connect()
		if p.conn != nil {
			p.t.log.Add(facts.Event{Kind: facts.Reconnected, Actor: p.name, Value: int64(p.Node)})
		}
		if err == nil || !p.t.plan.Faults || !p.Background {
			return err
		}
		if poll.Sleep(p.wanted, calls.RetryPause) != nil {
			return context.Cause(p.t.ctx)
		}
	}
}

func (p *publisher) disconnect() error {
	switch {
	case p.conn == nil:
		return nil
	case p.t.plan.Faults:
		_ = calls.Attempt(p.t.ctx, p.conn.Close) // every outcome is already on record
		return nil
	}
	return p.conn.Close(p.t.ctx)
}
