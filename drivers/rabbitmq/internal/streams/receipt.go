package streams

import (
	"bytes"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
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
	if r.vhost.Plan.Timed {
		if acks := r.acks.Add(1); acks == 1 {
			r.vhost.Evidence.Note("A timed reader stores its offset every 10,000 acks, and at each barrier.")
		} else if acks%timedStoreEvery != 0 {
			return nil
		}
	}
	return b.client.StoreCustomOffset(b.offset)
}

// AckAll is Ack, as a stored offset covers all that came before it.
func (b *streamReceipt) AckAll() error { return b.Ack() }

func (b *streamReceipt) KeepAlive() error {
	b.reader.vhost.Evidence.Note("keep_alive has no effect: the stream protocol waits for no ack.")
	return nil
}

func (b *streamReceipt) Requeue(time.Duration) error { return drivers.Unsupported(NoRequeue) }

func (b *streamReceipt) Reject() error { return drivers.Unsupported(NoRequeue) }

func (b *streamReceipt) Reply(body []byte) error { return b.reader.responder.Reply(b.envelope(), body) }

func (b *streamReceipt) Republish(topic string) (drivers.Outcome, error) {
	return b.reader.responder.Republish(topic, b.envelope())
}

func (b *streamReceipt) envelope() publish.Envelope {
	headers, _ := codec.Plain(streamHeaders(b.message)).(map[string]any)
	l := publish.EnvelopeOf("", headers, bytes.Join(b.message.Data, nil))
	l.Persistent = true
	if p := b.message.Properties; p != nil {
		l.ReplyTo = p.ReplyTo
		if queue, isAddress := strings.CutPrefix(p.ReplyTo, "/queues/"); isAddress { // AMQP 1.0's form, from RabbitMQ 4.0
			l.ReplyTo, _ = url.PathUnescape(queue) // the broker escaped it
		}
		l.ID, _ = codec.Plain(p.MessageID).(string)
		l.Correlation, _ = codec.Plain(p.CorrelationID).(string)
	}
	return l
}

// raise moves a mark up, and never down.
func raise(mark *atomic.Int64, to int64) {
	for old := mark.Load(); old < to && !mark.CompareAndSwap(old, to); {
		old = mark.Load()
	}
}

func (b *streamReceipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{AckAll: b.AckAll, KeepAlive: b.KeepAlive}
}

// NoRequeue says why a reader cannot give a message back.
const NoRequeue = "The stream protocol has no requeue or reject: a reader only keeps its place."
