package publish

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
)

// nacked stands for a basic.nack, which has no code or words.
var nacked = &drivers.Refusal{Code: "basic.nack", Words: "a queue did not take the message"}

func (p *publisher) sendAMQP(ctx context.Context, batch []sending) error {
	if len(batch) == 0 {
		return nil
	}
	channel, err := p.connection.amqp(ctx)
	if err != nil {
		return err
	}
	confirms, writeErr := p.write(ctx, channel, batch)
	switch {
	case p.connection.tx:
		writeErr = cmp.Or(writeErr, p.conclude(ctx, channel, batch))
	case p.options.Confirm == drivers.ConfirmNone && !p.mandatory:
		p.connection.leaveToSync(confirms)
		for i := range confirms {
			batch[i].answer.Result = drivers.Unconfirmed
		}
	default:
		p.hear(ctx, channel, batch, confirms)
	}
	if writeErr == nil && !channel.IsClosed() {
		return nil
	}
	if !channel.IsClosed() {
		p.connection.conn.Reset() // a message may be half written
		return writeErr
	}

	// The broker refuses a publish by closing the channel, and drops all that follows on it.
	var cause error = amqp.ErrClosed
	if e := <-channel.closed; e != nil {
		cause = p.vhost.Explain(e)
	}
	refusal, ok := errors.AsType[*drivers.Refusal](cause)
	if !ok || p.connection.conn.Closed() {
		return kit.OwnTrouble("publishing", cause)
	}
	for i := range batch {
		if batch[i].answer.Result == drivers.Unknown {
			batch[i].answer = refused(refusal)
		}
		if p.options.Confirm == drivers.ConfirmNone {
			batch[i].answer = drivers.Outcome{Result: drivers.Unconfirmed} // whether the news came in time is chance
		}
	}
	return nil
}

// write returns a confirm for each message that it wrote, which is nil where confirms are off.
func (p *publisher) write(ctx context.Context, channel *sendChannel, batch []sending) ([]*amqp.DeferredConfirmation, error) {
	// A broker that has stopped reading leaves no other way out of a write.
	defer context.AfterFunc(ctx, p.connection.conn.Reset)()
	channel.writing.Lock()
	defer channel.writing.Unlock()

	confirms := make([]*amqp.DeferredConfirmation, 0, len(batch))
	for _, s := range batch {
		publishing := p.publishing(s)
		p.recordOnce("basic.publish", s.to.exchange, func() map[string]any { return p.describe(s, publishing) })
		confirm, err := channel.PublishWithDeferredConfirm(s.to.exchange, s.to.key, p.mandatory, false, publishing)
		if err != nil {
			return confirms, err
		}
		confirms = append(confirms, confirm)
	}
	return confirms, nil
}

func (p *publisher) publishing(s sending) amqp.Publishing {
	l := s.envelope
	if l.Form != nil {
		return forApp(&l.Message)
	}
	publishing := amqp.Publishing{
		Headers: codec.Table(l.Headers), Body: l.Body, MessageId: l.ID, ReplyTo: l.ReplyTo, CorrelationId: l.Correlation,
		DeliveryMode: amqp.Transient,
	}
	publishing.Headers[codec.NumberHeader] = int64(l.N)
	if s.to.key != l.Topic {
		publishing.Headers[codec.TopicHeader] = l.Topic
	}
	if p.options.Persistent {
		publishing.DeliveryMode = amqp.Persistent
	}
	if p.options.TTL != nil {
		publishing.Expiration = strconv.FormatInt(p.options.TTL.Milliseconds(), 10)
	}
	if p.options.Priority != nil {
		publishing.Priority = uint8(*p.options.Priority)
	}
	return publishing
}

func (p *publisher) describe(s sending, publishing amqp.Publishing) map[string]any {
	fields := map[string]any{
		"exchange": s.to.exchange, "routing_key": p.options.Topic, "mandatory": p.mandatory,
		"delivery_mode": publishing.DeliveryMode, "confirm": p.options.Confirm,
	}
	switch {
	case p.options.Topic == "":
		fields["routing_key"] = "the request's reply_to"
	case s.to.key != s.envelope.Topic:
		fields["routing_key"] = "from the last word of " + p.options.Topic
	}
	if p.options.TTL != nil {
		fields["expiration"] = publishing.Expiration
	}
	if p.options.Priority != nil {
		fields["priority"] = publishing.Priority
	}
	if publishing.ReplyTo == directReplyTo {
		fields["reply_to"] = directReplyTo
	}
	return fields
}

// hear waits for the confirms, and leaves Unknown where none came.
func (p *publisher) hear(ctx context.Context, channel *sendChannel, batch []sending, confirms []*amqp.DeferredConfirmation) {
	for i, confirm := range confirms {
		select {
		case <-confirm.Done():
		case <-ctx.Done():
		}
		switch {
		case confirm.Acked() && p.options.Confirm == drivers.ConfirmNone:
			batch[i].answer.Result = drivers.Unconfirmed
		case confirm.Acked():
			batch[i].answer.Result = drivers.Confirmed
		// When a channel closes the client nacks, by itself, all that is outstanding.
		case answered(confirm) && !confirm.Acked() && !channel.IsClosed():
			batch[i].answer = refused(nacked)
		}
	}
	hearReturns(channel, batch)
}

// conclude commits the channel's transaction, rolls it back or leaves it open. The broker answers a commit when every queue has.
func (p *publisher) conclude(ctx context.Context, channel *sendChannel, batch []sending) error {
	method, request, result := "tx.commit", channel.TxCommit, drivers.Confirmed
	switch p.options.Atomic {
	case drivers.Abandon:
		method, request, result = "tx.rollback", channel.TxRollback, drivers.Unconfirmed
	case drivers.Open: // to select again changes nothing, and its answer shows that the broker has the messages
		method, request, result = "tx.select", channel.Tx, drivers.Unconfirmed
	}
	p.vhost.Evidence.Call(method, "")
	if err := p.connection.conn.Run(ctx, request); err != nil {
		return err
	}
	for i := range batch {
		batch[i].answer.Result = result
	}
	hearReturns(channel, batch)
	return nil
}

// hearReturns follows the confirms, as a return comes before its message's.
func hearReturns(channel *sendChannel, batch []sending) {
	for len(channel.returns) > 0 {
		back := <-channel.returns
		for i, s := range batch {
			if codec.NumberIn(back.Headers) == s.envelope.N && back.Exchange == s.to.exchange {
				batch[i].answer = refused(&drivers.Refusal{Code: strconv.Itoa(int(back.ReplyCode)), Words: back.ReplyText})
			}
		}
	}
}

// forApp builds a message for a user's program.
func forApp(m *drivers.Message) amqp.Publishing {
	publishing, captured := m.Form.Properties.(amqp.Publishing)
	if !captured {
		publishing = amqp.Publishing{Headers: m.Headers, ContentType: m.Form.ContentType}
	}
	publishing.Headers, publishing.Body, publishing.DeliveryMode = codec.Table(publishing.Headers), m.Body, amqp.Persistent
	if !m.Form.Unmarked {
		publishing.Headers[codec.NumberHeader] = strconv.Itoa(m.N)
	}
	return publishing
}
