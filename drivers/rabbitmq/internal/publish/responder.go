package publish

import (
	"context"
	"errors"
	"maps"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Envelope is a message with the properties that a reply or a republish carries over.
type Envelope struct {
	drivers.Message
	ReplyTo, Correlation string
	Persistent           bool
	Priority             *int64
}

// EnvelopeOf rebuilds a delivered message. Its headers keep the client's types, so the broker gets them
// back as it sent them.
func EnvelopeOf(id string, headers map[string]any, body []byte) Envelope {
	n := codec.NumberIn(headers)
	headers = maps.Clone(headers)
	delete(headers, codec.TopicHeader)
	return Envelope{Message: drivers.Message{N: n, ID: id, Headers: headers, Body: body}}
}

// Responder sends what a consumer's handler does: republished messages, retries and replies.
type Responder struct {
	vhost      *vhost.Vhost
	publishers *Pool
	options    drivers.Consumer
	life       context.Context // of the subscription, as a receipt's calls take no context
}

// ResponderFor returns the responder of one subscription.
func (pub *Pool) ResponderFor(life context.Context, options drivers.Consumer) *Responder {
	return &Responder{vhost: pub.vhost, publishers: pub, options: options, life: life}
}

// ToExchange sends a copy of a delivered message to an exchange of the lab's, and waits for the confirm.
func (r *Responder) ToExchange(exchange string, l Envelope) (drivers.Outcome, error) {
	return r.send(l, drivers.Publishing{
		Topic: l.Topic, Confirm: drivers.ConfirmEach, Persistent: l.Persistent, Priority: l.Priority, Native: drivers.Native{"exchange": exchange},
	})
}

// Republish sends a delivered message on, and waits for the confirm.
func (r *Responder) Republish(topic string, l Envelope) (drivers.Outcome, error) {
	l.Topic = topic
	return r.send(l, drivers.Publishing{
		Topic: topic, Confirm: drivers.ConfirmEach, Persistent: l.Persistent, Priority: l.Priority, User: r.options.User, Consumer: r.options.Native,
	})
}

// Reply answers through the default exchange, as any RPC server does.
func (r *Responder) Reply(to Envelope, body []byte) error {
	if to.ReplyTo == "" {
		r.vhost.Evidence.Note("A message that was no request got no reply.")
		return nil
	}
	answer := Envelope{Correlation: to.Correlation, Message: drivers.Message{
		Topic: to.ReplyTo, Body: body, Headers: map[string]any{codec.FromHeader: r.options.Name},
	}}
	_, err := r.send(answer, drivers.Publishing{Confirm: drivers.ConfirmNone, User: r.options.User, Native: drivers.Native{"exchange": ""}})
	return err
}

func (r *Responder) send(l Envelope, options drivers.Publishing) (drivers.Outcome, error) {
	options.Node = r.options.Node
	p, outcomes := r.publishers.newPublisher(options), make([]drivers.Outcome, 1)
	err := errors.Join(p.send(r.life, []Envelope{l}, outcomes), p.Close(r.life))
	return outcomes[0], err
}
