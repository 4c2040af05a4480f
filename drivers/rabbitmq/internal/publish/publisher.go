// Package publish sends messages over AMQP 0-9-1 or the stream protocol, and says which queues each one was routed to.
package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// publisher sends one step's messages, each by the protocol that can take it where it is bound.
type publisher struct {
	vhost      *vhost.Vhost
	publishers *Pool
	directory  *queue.Directory
	pathfinder pathfinder
	options    drivers.Publishing
	mandatory  bool
	connection *connection
	tracer     *Tracer // nil for a handler's publisher

	conn       *amqpconn.Conn // the publisherConn's connections, once they have been seen to work in this step
	streamConn *streamconn.Conn

	nextID    int64 // the next publishing id, or 0 to leave it to the client
	envelopes []Envelope
	last      *path // of the latest message; most steps have one topic
	told      map[string]bool

	unanswered bool
}

// connect opens what the step's first message is likely to need, so that no message waits for it.
func (p *publisher) connect(ctx context.Context) error {
	path, err := p.pathOf(&Envelope{Message: drivers.Message{Topic: p.options.Topic}})
	if err != nil {
		return nil //nolint:nilerr // the topic is only a pattern; a real one will be judged when it is sent
	}
	for _, to := range path.hops {
		if to.stream == "" {
			_, err = p.connection.amqp(ctx)
		} else if _, err = p.producer(ctx, to.stream); vhost.IsRefusal(err, vhost.NoSuchStream) {
			err = nil // it is each publish that is refused
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) Close(context.Context) error {
	if p.unanswered {
		p.connection.hangUp() // or the next step would queue behind what the broker is stuck on
	}
	if p.options.Atomic != drivers.Open { // the next step on that channel would commit these messages
		p.publishers.release(p.connection)
	}
	return nil
}

var errPublisherGone = errors.New("the publisher's connection has ended")

// noteConnections remembers those that the step has used. The publisherConn would dial again for the next batch,
// and the history would not show it.
func (p *publisher) noteConnections() {
	if conn := p.connection.conn; conn != nil && !conn.Closed() {
		p.conn = conn
	}
	if l := p.connection.streamConn; l != nil && !l.Closed() {
		p.streamConn = l
	}
}

func (p *publisher) lostConnection() bool {
	return p.conn != nil && p.conn.Closed() || p.streamConn != nil && p.streamConn.Closed()
}

// maxBatch bounds the messages in flight, and so the returns that can be waiting.
const maxBatch = 4096

func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	clear(outcomes)
	if p.publishers.batches.Add(1) == 1 {
		p.publishers.changesAtFirst.Store(p.directory.Changes())
	}
	if p.lostConnection() {
		return errPublisherGone
	}
	defer p.noteConnections()
	size := maxBatch
	if p.connection.tx {
		size = len(batch)
	}
	for messages := range slices.Chunk(batch, size) {
		p.envelopes = p.envelopes[:0]
		for _, m := range messages {
			p.envelopes = append(p.envelopes, Envelope{Message: m})
		}
		if err := p.send(ctx, p.envelopes, outcomes); err != nil {
			return err
		}
		outcomes = outcomes[len(messages):]
	}
	return nil
}

// sending is one copy of a message on its way.
type sending struct {
	envelope *Envelope
	to       hop
	answer   drivers.Outcome
	repeat   bool // the broker drops it as a duplicate
	index    int  // of the message in its batch
}

func (p *publisher) send(ctx context.Context, envelopes []Envelope, outcomes []drivers.Outcome) error {
	var overAMQP, overStream []sending
	for i := range envelopes {
		path, err := p.pathOf(&envelopes[i])
		if err != nil {
			clear(outcomes) // nothing has been sent
			return err
		}
		outcomes[i] = drivers.Outcome{Result: drivers.Confirmed, Routed: path.routed}
		for _, to := range path.hops {
			list := &overAMQP
			if to.stream != "" {
				list = &overStream
			}
			if *list == nil {
				*list = make([]sending, 0, len(envelopes))
			}
			*list = append(*list, sending{envelope: &envelopes[i], to: to, index: i})
		}
	}
	err := errors.Join(p.sendAMQP(ctx, overAMQP), p.sendStream(ctx, overStream))
	// A message that is sent twice, to a sharded queue and to others, is confirmed only if both copies are.
	for _, copies := range [][]sending{overAMQP, overStream} {
		for _, sent := range copies {
			outcome := &outcomes[sent.index]
			if outcome.Result == drivers.Confirmed {
				outcome.Result, outcome.Refusal = sent.answer.Result, sent.answer.Refusal
			}
			p.unanswered = p.unanswered || outcome.Result == drivers.Unknown
			if sent.repeat {
				outcome.Routed, outcome.Duplicate = nil, true
			}
		}
	}
	if err == nil && p.tracer != nil && len(overStream) == 0 && len(overAMQP) == len(envelopes) && (p.options.Atomic == "" || p.options.Atomic == drivers.Commit) && p.tracer.active() {
		for i := range envelopes {
			// A publish to an exchange that does not exist is refused before it is traced.
			if outcome := &outcomes[i]; outcome.Refusal == nil || outcome.Refusal == nacked {
				p.tracer.witness(ctx, envelopes[i].N, outcome)
			}
		}
	}
	return err
}

// recordOnce records a request once for the step.
func (p *publisher) recordOnce(name, subject string, fields func() map[string]any) {
	if !p.told[subject] {
		p.told[subject] = true
		p.vhost.Record(name, fields())
	}
}

func refused(refusal *drivers.Refusal) drivers.Outcome {
	return drivers.Outcome{Result: drivers.Refused, Refusal: refusal}
}

func (p *publisher) pathOf(l *Envelope) (*path, error) {
	bindings := p.directory.Bindings()
	if last := p.last; last != nil && last.topic == l.Topic && len(l.Headers) == 0 && same(last.bindings, bindings) {
		return last, nil
	}
	found, err := p.pathfinder.find(bindings, p.directory.Known, &l.Message)
	if err == nil && len(l.Headers) == 0 {
		p.last = found
	}
	return found, err
}
