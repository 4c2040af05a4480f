package rabbitmq

import (
	"bytes"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
)

// streamReceipt is the receipt of a delivery that came over the stream protocol.
type streamReceipt struct {
	reader  *reader
	client  *stream.Consumer
	message *amqp.Message
	offset  int64
}

// timedStoreEvery is the client's own default for automatic commits. Each stored offset is a write to
// the stream, so nobody who cares for speed stores them all.
const timedStoreEvery = 10_000

func (b *streamReceipt) Ack() error {
	r := b.reader
	if r.options.From != nil {
		return nil // its cursor is its own
	}
	raise(&r.acked, b.offset)
	if r.cell.Plan.Timed {
		if acks := r.acks.Add(1); acks == 1 {
			r.evidence.Note("A timed reader stores its offset every 10,000 acks, and at each barrier.")
		} else if acks%timedStoreEvery != 0 {
			return nil
		}
	}
	return b.client.StoreCustomOffset(b.offset)
}

// AckAll is Ack, as a stored offset covers all that came before it.
func (b *streamReceipt) AckAll() error { return b.Ack() }

func (b *streamReceipt) KeepAlive() error {
	b.reader.evidence.Note("keep_alive has no effect: the stream protocol waits for no ack.")
	return nil
}

func (b *streamReceipt) Requeue(time.Duration) error { return drivers.Unsupported(noRequeue) }

func (b *streamReceipt) Reject() error { return drivers.Unsupported(noRequeue) }

func (b *streamReceipt) Reply(body []byte) error { return b.reader.reply(b.envelope(), body) }

func (b *streamReceipt) Republish(topic string) (drivers.Outcome, error) {
	return b.reader.republish(topic, b.envelope())
}

func (b *streamReceipt) envelope() envelope {
	headers, _ := plain(streamHeaders(b.message)).(map[string]any)
	l := envelopeOf("", headers, bytes.Join(b.message.Data, nil))
	l.persistent = true
	if p := b.message.Properties; p != nil {
		l.replyTo = p.ReplyTo
		if queue, isAddress := strings.CutPrefix(p.ReplyTo, "/queues/"); isAddress { // AMQP 1.0's form, from RabbitMQ 4.0
			l.replyTo, _ = url.PathUnescape(queue) // the broker escaped it
		}
		l.ID, _ = plain(p.MessageID).(string)
		l.correlation, _ = plain(p.CorrelationID).(string)
	}
	return l
}

// commit stands for the timer of the client's automatic commits: it acks all that the handler has seen.
func (r *reader) commit() {
	if r.options.AutoAck && r.options.From == nil {
		raise(&r.acked, r.seen.Load())
	}
}

func raise(mark *atomic.Int64, to int64) {
	for old := mark.Load(); old < to && !mark.CompareAndSwap(old, to); {
		old = mark.Load()
	}
}

func (b *streamReceipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{AckAll: b.AckAll, KeepAlive: b.KeepAlive}
}
