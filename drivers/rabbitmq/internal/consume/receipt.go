package consume

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

// receipt finishes a delivery that came over AMQP.
type receipt struct {
	consumer  *consumer
	responder *publish.Responder
	message   amqp.Delivery
	answered  bool
}

// isExtra reports whether an answer is one more than the delivery is owed, so that it must not be counted.
func (r *receipt) isExtra() bool {
	extra := r.answered || r.consumer.options.AutoAck
	r.answered = true
	return extra
}

func (r *receipt) Ack() error {
	c := r.consumer
	switch {
	case c.options.AutoAck && !c.options.Uses.Several:
		return nil
	case r.isExtra():
		return errors.Join(c.quota.release(), c.channel.Ack(r.message.DeliveryTag, false))
	case c.quota.withhold(r.message.DeliveryTag):
		return nil
	}
	return c.ack(r.message.DeliveryTag)
}

// AckAll leaves none of the channel's deliveries up to this one unanswered, and their tags count from 1.
func (r *receipt) AckAll() error {
	c := r.consumer
	c.vhost.Evidence.Call("basic.ack", `{"multiple":true}`)
	if !r.isExtra() {
		defer c.finished.Add(max(0, int64(r.message.DeliveryTag)-c.finished.Load()))
		c.unanswered.settleUpTo(r.message.DeliveryTag)
	}
	return c.channel.Ack(r.message.DeliveryTag, true)
}

func (r *receipt) Requeue(delay time.Duration) error {
	if delay > 0 {
		return drivers.Unsupported(NoDelayedRequeue)
	}
	return r.refuse(true)
}

func (r *receipt) Reject() error { return r.refuse(false) }

func (r *receipt) refuse(requeue bool) error {
	if err := r.consumer.quota.catchUp(); err != nil {
		return err
	}
	method := "basic." + kit.Setting(r.consumer.options.Native, "method", "nack")
	r.consumer.vhost.Evidence.Call(method, `{"requeue":`+strconv.FormatBool(requeue)+"}")
	if r.isExtra() {
		return errors.Join(r.consumer.quota.release(), r.consumer.sendNack(r.message.DeliveryTag, requeue))
	}
	return r.consumer.nack(r.message.DeliveryTag, requeue)
}

func (r *receipt) Reply(body []byte) error { return r.responder.Reply(r.envelope(), body) }

func (r *receipt) Republish(topic string) (drivers.Outcome, error) {
	return r.responder.Republish(topic, r.envelope())
}

func (r *receipt) envelope() publish.Envelope {
	m := &r.message
	l := publish.EnvelopeOf(m.MessageId, m.Headers, m.Body)
	l.ReplyTo, l.Correlation, l.Persistent = m.ReplyTo, m.CorrelationId, m.DeliveryMode == amqp.Persistent
	if m.Priority > 0 {
		l.Priority = new(int64(m.Priority))
	}
	return l
}

func (r *receipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{Retry: r.Retry, AckAll: r.AckAll}
}

// NoDelayedRequeue says why a requeue cannot have a delay.
const NoDelayedRequeue = "AMQP 0-9-1 has no way to requeue with a delay."

const retryRecipe = "the worker publishes a copy to a waiting queue whose TTL dead-letters it back, and acks the original"

func (r *receipt) Retry(delay time.Duration) error {
	c, l := r.consumer, r.envelope()
	c.vhost.Evidence.Emulated(retryRecipe)
	for _, name := range codec.CountHeaders {
		delete(l.Headers, name)
	}
	l.Topic = r.message.RoutingKey
	if r.message.Headers[codec.TopicHeader] != nil {
		l.Headers[codec.TopicHeader] = r.message.Headers[codec.TopicHeader]
	}
	outcome, err := r.responder.ToExchange(queue.WaitingQueue(*c.part.Load(), delay), l)
	if err != nil {
		return err
	}
	if outcome.Result != drivers.Confirmed {
		return fmt.Errorf("the waiting queue did not confirm the retry of message %d", l.N)
	}
	return r.Ack()
}
