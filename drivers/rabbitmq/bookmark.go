package rabbitmq

import (
	"bytes"
	"time"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
)

// bookmark is the receipt of a delivery that came over the stream protocol.
type bookmark struct {
	reader  *reader
	client  *stream.Consumer
	message *amqp.Message
	offset  int64
}

// timedStoreEvery is the client's own default for automatic commits. Each stored offset is a write to
// the stream, so nobody who cares for speed stores them all.
const timedStoreEvery = 10_000

func (b *bookmark) Ack() error {
	if b.reader.options.AutoAck {
		return nil
	}
	return b.store()
}

func (b *bookmark) store() error {
	r := b.reader
	if r.options.From != nil {
		return nil // its cursor is its own
	}
	r.acked.Store(max(r.acked.Load(), b.offset))
	if r.session.cell.Plan.Timed {
		if acks := r.acks.Add(1); acks == 1 {
			r.session.evidence.Note("A timed reader stores its offset every 10,000 acks, and at each barrier.")
		} else if acks%timedStoreEvery != 0 {
			return nil
		}
	}
	return b.client.StoreCustomOffset(b.offset)
}

func (b *bookmark) Requeue(time.Duration) error { return drivers.Unsupported(noRequeue) }

func (b *bookmark) Reject() error { return drivers.Unsupported(noRequeue) }

func (b *bookmark) Reply(body []byte) error { return b.reader.reply(b.letter(), body) }

func (b *bookmark) Republish(topic string) (drivers.Outcome, error) {
	return b.reader.republish(topic, b.letter())
}

func (b *bookmark) letter() letter {
	headers, _ := plain(streamHeaders(b.message)).(map[string]any)
	l := letterOf("", headers, bytes.Join(b.message.Data, nil))
	l.persistent = true
	if p := b.message.Properties; p != nil {
		l.replyTo = p.ReplyTo
		l.ID, _ = plain(p.MessageID).(string)
		l.correlation, _ = plain(p.CorrelationID).(string)
	}
	return l
}
