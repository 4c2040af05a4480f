package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// library is nats.go's Consume, which pulls for a subscription with the client consume, and paces its handler.
type library struct {
	sub          *subscription
	consuming    jetstream.ConsumeContext
	unsubscribed bool // the lab's own copies of the messages no longer come; guarded by the cursor's mu
}

// start runs Consume with no options but those that the step asks for.
func (l *library) start(ctx context.Context) error {
	s := l.sub
	var options []jetstream.PullConsumeOpt
	if s.options.Prefetch > 0 {
		options = append(options, jetstream.PullMaxMessages(s.options.Prefetch))
	}
	if s.options.StopAfter > 0 {
		options = append(options, jetstream.StopAfter(s.options.StopAfter))
	}
	if s.cursor.group != "" {
		options = append(options, jetstream.PullPriorityGroup(s.cursor.group))
	}
	if priority := s.options.Priority; priority != nil {
		options = append(options, jetstream.PullPrioritized(uint8(*priority)))
	}
	s.account.Evidence.Call("jetstream.Consume", fmt.Sprintf("%s, with a buffer of %d messages", s.cursor, l.buffer()))
	js, err := jetstream.New(s.conn.Conn)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, s.cursor.Stream, s.cursor.Name)
	if err == nil {
		l.consuming, err = consumer.Consume(l.onMessage, options...)
	}
	if errors.Is(err, jetstream.ErrInvalidOption) || errors.Is(err, jetstream.ErrNotPullConsumer) {
		return &drivers.Refusal{Code: "nats.go", Words: strings.TrimPrefix(err.Error(), "nats: ")}
	}
	return err
}

func (l *library) buffer() int { return cmp.Or(l.sub.options.Prefetch, jetstream.DefaultMaxMessages) }

// hasRoom says whether Consume is sure to have a pull open, or to send one. It keeps at least half of its
// buffer asked for or waiting, whatever has been acked. The caller holds the cursor's mu.
func (l *library) hasRoom() bool {
	s := l.sub
	return 2*s.Backlog() < l.buffer() && (s.options.StopAfter == 0 || s.puller.taken < s.options.StopAfter)
}

// onMessage is Consume's callback. It hands over the ledger's copy of the message.
func (l *library) onMessage(m jetstream.Msg) {
	s := l.sub
	if l.awaitCopy(m) {
		s.pump.PassNext()
	}
	s.cursor.mu.Lock()
	defer s.cursor.mu.Unlock()
	for s.frozen && !s.gone { // Consume would pull for the room that a return makes
		s.changed.Wait()
	}
}

// awaitCopy waits until the ledger's copy of a message is first in line. It reports false if the handler is not to get it.
func (l *library) awaitCopy(m jetstream.Msg) bool {
	s := l.sub
	s.cursor.mu.Lock()
	defer s.cursor.mu.Unlock()
	for !s.pump.Dropping() && !s.frozen {
		switch next, queued := s.pump.Next(); {
		case queued && next.msg.Reply == m.Reply():
			return true
		case queued: // the client dropped it, as a slow consumer
			next.dropped = true
			s.pump.SkipNext()
		case l.unsubscribed:
			s.enter(&nats.Msg{Subject: m.Subject(), Reply: m.Reply(), Header: m.Headers(), Data: m.Data()})
			if s.pump.Queued() == 0 {
				return false
			}
		default:
			s.changed.Wait()
		}
	}
	return false
}

// stop follows the end of the lab's own subscription to the inbox.
func (l *library) stop(ctx context.Context, drain bool) error {
	s := l.sub
	s.locked(func() {
		l.unsubscribed = true
		if !drain {
			s.drop()
		}
		s.changed.Broadcast()
	})
	if !drain {
		l.consuming.Stop()
		return s.cursor.barrier(ctx, s.conn, s.conn.Flush)
	}
	closed := l.consuming.Closed()
	l.consuming.Drain()
	select {
	case <-closed:
	case <-s.conn.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	s.locked(s.drop)
	return s.pump.Drain(ctx)
}

// ping is [Cursor.ping] without the client's barriers, which would wait for the handler.
func (l *library) ping(ctx context.Context) error {
	s := l.sub
	answers, err := s.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return s.conn.Explain(err)
	}
	defer answers.Unsubscribe() //nolint:errcheck // fails only when the connection is gone
	if err = s.conn.PublishRequest(s.cursor.pullSubject, answers.Subject, []byte("{")); err == nil {
		_, err = answers.NextMsgWithContext(ctx)
	}
	if err != nil {
		return s.conn.Explain(err)
	}
	return wire.Poll(ctx, func() (bool, error) {
		pending, _, _ := s.inbox.Pending() // it counts the message in its callback, and is -1 once it has ended
		return pending <= 0, nil
	})
}
