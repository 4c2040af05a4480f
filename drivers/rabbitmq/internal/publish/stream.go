package publish

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
)

type producerKey struct {
	stream, name string
	subEntrySize int64
}

// producer publishes to one stream. The protocol confirms every message, asked or not.
type producer struct {
	client      *stream.Producer
	streamConn  *streamconn.Conn
	life        context.Context // ends when the client closes the producer
	sent, heard atomic.Int64
	lastID      int64 // of a named producer: the broker drops ids up to this one
}

// streamMessage is a message with the way to its answer.
type streamMessage struct {
	amqp.AMQP10
	batch  *streamBatch
	status atomic.Pointer[stream.ConfirmationStatus]
}

type streamBatch struct {
	waiting atomic.Int64
	done    chan struct{}
}

func (p *publisher) producer(ctx context.Context, name string) (_ *producer, err error) {
	o := p.connection
	key := producerKey{name, kit.Setting(p.options.Native, "producer", ""), kit.Setting(p.options.Native, "sub_entry_size", int64(1))}
	p.recordOnce("stream publish", "stream "+name, func() map[string]any {
		return p.options.Native.Over(map[string]any{"stream": name, "confirm": p.options.Confirm})
	})
	if known := o.producers[key]; known != nil && known.life.Err() == nil {
		return known, nil
	}
	l := o.streamConn
	if l == nil || l.Closed() || o.lostEveryProducer() {
		if l, err = o.conns.DialStream(ctx, "", o.node); err != nil {
			return nil, err
		}
		if o.streamConn != nil {
			o.streamConn.Cut()
		}
	}
	made, err := streamconn.Call(ctx, l, func(env *stream.Environment) (*producer, error) { return startProducer(env, l, key) })
	o.mu.Lock()
	defer o.mu.Unlock()
	o.streamConn = l
	if err != nil {
		if ctx.Err() != nil {
			l.Cut()
		}
		return nil, p.vhost.Explain(err)
	}
	o.producers[key] = made
	return made, nil
}

// lostEveryProducer reports whether the stream connection had producers, and has none left. The client closes
// such a connection only after it has told of the last one's end, so a new producer on it may get no answer.
func (c *connection) lostEveryProducer() (lost bool) {
	for _, p := range c.producers {
		if p.streamConn != c.streamConn {
			continue
		}
		if p.life.Err() == nil {
			return false
		}
		lost = true
	}
	return lost
}

func startProducer(env *stream.Environment, l *streamconn.Conn, key producerKey) (*producer, error) {
	options := stream.NewProducerOptions().SetProducerName(key.name).SetSubEntrySize(int(key.subEntrySize)).
		SetConfirmationTimeOut(24 * time.Hour) // the step decides how long to wait
	client, err := env.NewProducer(key.stream, options)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(l.Life())
	made := &producer{client: client, streamConn: l, life: life}
	answers, closed := client.NotifyPublishConfirmation(), client.NotifyClose()
	go func() {
		defer end()
		made.listen(answers, closed, end)
	}()
	if key.name != "" {
		made.lastID, err = client.GetLastPublishingId()
	}
	return made, err
}

// listen runs until the client closes the producer, which it does when its connection ends.
func (p *producer) listen(answers stream.ChannelPublishConfirm, closed stream.ChannelClose, end func()) {
	for {
		select {
		case <-closed:
			end()
			closed = nil
		case statuses, open := <-answers:
			if !open {
				return
			}
			for _, status := range statuses {
				if sent := status.GetMessage().(*streamMessage); sent.status.Swap(status) == nil {
					p.heard.Add(1)
					if sent.batch.waiting.Add(-1) == 0 {
						close(sent.batch.done)
					}
				}
			}
		}
	}
}

func (p *producer) flush(ctx context.Context) error {
	sent := p.sent.Load()
	return kit.Until(ctx, func() (bool, error) { return p.heard.Load() >= sent || p.life.Err() != nil, nil })
}

// sendStream sends each stream its share of the batch.
func (p *publisher) sendStream(ctx context.Context, batch []sending) (err error) {
	shares := map[string][]*sending{}
	for i := range batch {
		shares[batch[i].to.stream] = append(shares[batch[i].to.stream], &batch[i])
	}
	for name, share := range shares {
		failure := p.sendShare(ctx, name, share)
		if refusal, ok := errors.AsType[*drivers.Refusal](failure); ok {
			for _, s := range share {
				s.answer = refused(refusal)
			}
		} else {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (p *publisher) sendShare(ctx context.Context, name string, share []*sending) error {
	to, err := p.producer(ctx, name)
	if err != nil {
		return err
	}
	batch := &streamBatch{done: make(chan struct{})}
	batch.waiting.Store(int64(len(share)))
	wrapped, messages := make([]streamMessage, len(share)), make([]message.StreamMessage, len(share))
	for i, s := range share {
		wrapped[i].batch, messages[i] = batch, &wrapped[i]
		p.wrap(s, &wrapped[i], to)
	}

	stop := context.AfterFunc(ctx, to.streamConn.Cut) // a broker that has stopped reading leaves no other way out
	err = to.write(messages)
	stop()
	if err != nil {
		to.streamConn.Cut()
	} else if p.options.Confirm == drivers.ConfirmNone {
		to.sent.Add(int64(len(share)))
		for _, s := range share {
			s.answer.Result = drivers.Unconfirmed
		}
		return nil
	}
	to.sent.Add(int64(len(share)))
	select {
	case <-batch.done:
	case <-to.life.Done():
	case <-ctx.Done():
	}
	for i, s := range share {
		switch status := wrapped[i].status.Load(); {
		case status == nil:
		case status.IsConfirmed():
			s.answer.Result = drivers.Confirmed
		default: // the client also makes up failures, for what is outstanding when it closes
			if refusal, ok := errors.AsType[*drivers.Refusal](p.vhost.Explain(status.GetError())); ok {
				s.answer = refused(refusal)
			}
		}
	}
	if err == nil && to.life.Err() != nil {
		err = errors.New("the stream producer was closed")
	}
	return err
}

// write sends the messages in one frame, or in as few halves as fit.
func (p *producer) write(messages []message.StreamMessage) error {
	const room = 512 << 10 // half of the client's largest frame, which leaves the rest for headers
	if size := len(messages[0].GetData()[0]) + 256; len(messages) > 1 && size*len(messages) > room {
		half := len(messages) / 2
		if err := p.write(messages[:half]); err != nil {
			return err
		}
		return p.write(messages[half:])
	}
	if err := p.client.BatchSend(messages); !errors.Is(err, stream.FrameTooLarge) {
		return err
	}
	return nil // each message's status says so
}

func (p *publisher) wrap(s *sending, into *streamMessage, to *producer) {
	l := s.envelope
	into.AMQP10 = *amqp.NewMessage(l.Body)
	into.ApplicationProperties = make(map[string]any, len(l.Headers)+2)
	for name, value := range l.Headers {
		into.ApplicationProperties[name] = codec.Plain(value)
	}
	into.ApplicationProperties[codec.NumberHeader], into.ApplicationProperties[codec.TopicHeader] = int64(l.N), l.Topic
	if l.ID != "" {
		into.Properties = &amqp.MessageProperties{MessageID: l.ID}
	}
	if p.options.Native["producer"] == nil {
		return
	}
	id := to.lastID + 1
	if p.nextID > 0 {
		id = p.nextID
		p.nextID++
	}
	into.SetPublishingId(id)
	s.repeat, to.lastID = id <= to.lastID, max(id, to.lastID)
}
