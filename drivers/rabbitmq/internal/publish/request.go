package publish

import (
	"context"
	"errors"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
)

const directReplyTo = "amq.rabbitmq.reply-to"

// inbox is where a channel's requests are answered.
type inbox struct {
	address string
	replies <-chan amqp.Delivery
}

// requestSetUp bounds the opening of a connection, which must not use up a request's own short time.
const requestSetUp = 10 * time.Second

// Request sends a message, and waits for its reply until ctx ends.
func (pub *Pool) Request(ctx context.Context, options drivers.Publishing, m drivers.Message) (drivers.Reply, drivers.Outcome, error) {
	options.Confirm = drivers.ConfirmNone // the reply is the confirm
	options.Native = drivers.Native{"protocol": "amqp"}.Over(options.Native)
	p := pub.newPublisher(options)
	defer pub.release(p.connection)

	setUp, cancel := sparing(ctx)
	defer cancel()
	in, err := p.inbox(setUp)
	if err != nil {
		return drivers.Reply{}, drivers.Outcome{}, err
	}
	request := Envelope{Message: m, ReplyTo: in.address, Correlation: strconv.Itoa(m.N)}
	outcomes := make([]drivers.Outcome, 1)
	if err := p.send(setUp, []Envelope{request}, outcomes); err != nil || outcomes[0].Result == drivers.Refused {
		return drivers.Reply{}, outcomes[0], err
	}

	outcome := drivers.Outcome{Routed: outcomes[0].Routed}
	for {
		select {
		case <-ctx.Done():
			return drivers.Reply{}, outcome, nil
		case reply, open := <-in.replies:
			if !open {
				return p.cutOff(outcome)
			}
			if reply.CorrelationId == request.Correlation { // others are late answers to earlier requests
				outcome.Result = drivers.Confirmed
				return drivers.Reply{From: kit.Setting(reply.Headers, codec.FromHeader, ""), Inbox: reply.RoutingKey, Body: reply.Body}, outcome, nil
			}
		}
	}
}

// sparing returns a context that outlasts the deadline of ctx a little, but not its cancellation.
func sparing(ctx context.Context) (context.Context, context.CancelFunc) {
	spared, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestSetUp)
	stop := context.AfterFunc(ctx, func() {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			cancel()
		}
	})
	return spared, func() {
		stop()
		cancel()
	}
}

// cutOff explains a request whose channel closed.
func (p *publisher) cutOff(outcome drivers.Outcome) (drivers.Reply, drivers.Outcome, error) {
	var cause error = amqp.ErrClosed
	if channel := p.connection.channel; channel.IsClosed() {
		if e := <-channel.closed; e != nil {
			cause = p.vhost.Explain(e)
		}
	}
	if refusal, ok := errors.AsType[*drivers.Refusal](cause); ok {
		return drivers.Reply{}, refused(refusal), nil
	}
	return drivers.Reply{}, outcome, cause
}

func (p *publisher) inbox(ctx context.Context) (inbox, error) {
	channel, err := p.connection.amqp(ctx)
	if err != nil {
		return inbox{}, err
	}
	ownQueue := kit.Setting(p.options.Native, "reply_queue", false)
	if in, ok := channel.replies[ownQueue]; ok {
		return in, nil
	}
	if ownQueue {
		p.vhost.Record("queue.declare", map[string]any{"queue": "", "exclusive": true})
	} else {
		p.vhost.Record("basic.consume", map[string]any{"queue": directReplyTo, "no_ack": true})
	}
	in, err := amqpconn.Call(ctx, p.connection.conn, func() (in inbox, err error) {
		in.address = directReplyTo
		if ownQueue {
			q, err := channel.QueueDeclare("", false, true, true, false, nil)
			if err != nil {
				return in, err
			}
			in.address = q.Name
		}
		in.replies, err = channel.Consume(in.address, "", true, false, false, false, nil)
		return in, err
	})
	if err == nil {
		channel.replies[ownQueue] = in
	}
	return in, p.vhost.Explain(err)
}
