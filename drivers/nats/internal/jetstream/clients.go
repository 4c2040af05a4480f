package jetstream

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

// The values of the native setting client.
const (
	pullClient    = "pull"    // the lab's own requests
	consumeClient = "consume" // Consume of nats.go's jetstream package, with its defaults
	pushClient    = "push"    // a subscription to a push consumer
)

// pushPrefix begins the subject of a push consumer.
const pushPrefix = "_PUSH."

// listen subscribes to where the puller's messages come.
//
// Consume does not tell what its buffer holds, so the puller subscribes to its inbox too. The server then
// sends each message twice, and the puller's copy keeps the ledger, while Consume pulls and paces the handler.
func (p *puller) listen() (err error) {
	switch c := p.cursor; {
	case p.client == consumeClient:
		p.sub, err = p.conn.Subscribe(p.conn.Opts.InboxPrefix+".*", p.receive)
	case p.client == pushClient && c.pushSubject == "":
		return drivers.Skipped(fmt.Sprintf("%s was made as a pull consumer, and the lab cannot turn it into a push consumer.", c.name))
	case p.client == pushClient:
		p.session.Evidence.Call("SUB", strings.TrimSpace(c.pushSubject+" "+c.pushGroup))
		if p.consumer.Prefetch > 0 {
			p.session.Evidence.Note("prefetch has no effect on a push consumer: only its max_ack_pending bounds what its clients hold together.")
		}
		p.sub, err = p.conn.QueueSubscribe(c.pushSubject, c.pushGroup, p.receive)
	default:
		p.sub, err = p.conn.Subscribe(p.inbox+"*.*", p.receive)
	}
	if err == nil && p.consumer.User != "" {
		err = p.conn.Publish(p.cursor.pullSubject, nil) // with nowhere to reply it does nothing, if it is permitted
	}
	if err != nil {
		return err
	}
	return p.sub.SetPendingLimits(-1, -1) // the server bounds what arrives
}

// onOtherStatus serves a client whose pulls, if any, are not the lab's. The caller holds the cursor's mu.
func (p *puller) onOtherStatus(m *nats.Msg, status *drivers.Refusal) {
	switch {
	case p.client == pushClient && m.Reply != "":
		_ = m.Respond(nil) // flow control; watch reports a lost connection
	case p.client == consumeClient && (status.Code == "400" || strings.EqualFold(status.Words, "consumer deleted")):
		p.session.Evidence.Note("Consume has stopped. It tells the application only through an error handler, and has none by default.")
		p.depart(status)
	}
}

// consume starts Consume with no options but those that the step asks for.
func (p *puller) consume(ctx context.Context, handle drivers.Handler) error {
	var options []jetstream.PullConsumeOpt
	if p.consumer.Prefetch > 0 {
		options = append(options, jetstream.PullMaxMessages(p.consumer.Prefetch))
	}
	if p.consumer.StopAfter > 0 {
		options = append(options, jetstream.StopAfter(p.consumer.StopAfter))
	}
	if p.cursor.group != "" {
		options = append(options, jetstream.PullPriorityGroup(p.cursor.group))
	}
	if priority := p.consumer.Priority; priority != nil {
		options = append(options, jetstream.PullPrioritized(uint8(*priority)))
	}
	p.session.Evidence.Call("jetstream.Consume", fmt.Sprintf("%s, with a buffer of %d messages", p.cursor, p.buffer()))
	js, err := jetstream.New(p.conn.Conn)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, p.cursor.stream, p.cursor.name)
	if err == nil {
		p.library, err = consumer.Consume(func(m jetstream.Msg) { p.fromLibrary(m, handle) }, options...)
	}
	if errors.Is(err, jetstream.ErrInvalidOption) || errors.Is(err, jetstream.ErrNotPullConsumer) {
		return &drivers.Refusal{Code: "nats.go", Words: strings.TrimPrefix(err.Error(), "nats: ")}
	}
	return err
}

func (p *puller) buffer() int { return cmp.Or(p.consumer.Prefetch, jetstream.DefaultMaxMessages) }

// libraryHasRoom says whether Consume is sure to have a pull open, or to send one. It keeps at least half of its
// buffer asked for or waiting, whatever has been acked. The caller holds the cursor's mu.
func (p *puller) libraryHasRoom() bool {
	return 2*p.backlog < p.buffer() && (p.consumer.StopAfter == 0 || p.taken < p.consumer.StopAfter)
}

// fromLibrary is Consume's callback. It hands over the ledger's copy of the message.
func (p *puller) fromLibrary(m jetstream.Msg, handle drivers.Handler) {
	p.cursor.mu.Lock()
	defer p.cursor.mu.Unlock()
	defer func() {
		for p.frozen && !p.gone { // Consume would pull for the room that a return makes
			p.arrived.Wait()
		}
	}()
	for !p.gone && !p.dropping && !p.frozen {
		switch {
		case len(p.waiting) > 0 && p.waiting[0].msg.Reply == m.Reply():
			p.handOver(handle)
			return
		case len(p.waiting) > 0: // the client dropped it, as a slow consumer
			p.waiting[0].dropped, p.waiting, p.backlog = true, p.waiting[1:], p.backlog-1
		case p.deaf:
			p.enter(&nats.Msg{Subject: m.Subject(), Reply: m.Reply(), Header: m.Headers(), Data: m.Data()})
			if len(p.waiting) == 0 {
				return
			}
		default:
			p.arrived.Wait()
		}
	}
}

// stopLibrary follows the end of the puller's own subscription.
func (p *puller) stopLibrary(ctx context.Context, drain bool) error {
	p.locked(func() {
		p.deaf, p.dropping = true, !drain
		p.arrived.Broadcast()
	})
	if !drain {
		p.library.Stop()
		p.locked(p.drop)
		return p.session.barrier(ctx, p.conn, p.conn.Flush)
	}
	closed := p.library.Closed()
	p.library.Drain()
	select {
	case <-closed:
	case <-p.conn.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	p.locked(p.drop)
	return wire.Poll(ctx, func() (bool, error) { return p.Backlog() == 0, nil })
}

func (c *cursor) libraryOn(conn *wire.Conn) *puller {
	pullers, _ := c.state()
	for _, p := range pullers {
		if p.conn == conn && p.client == consumeClient {
			return p
		}
	}
	return nil
}

// probeBesideLibrary is [cursor.probe] without the client's barriers, which would wait for the handler.
func (p *puller) probeBesideLibrary(ctx context.Context) error {
	answers, err := p.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return p.conn.Explain(err)
	}
	defer answers.Unsubscribe() //nolint:errcheck // fails only when the connection is gone
	if err = p.conn.PublishRequest(p.cursor.pullSubject, answers.Subject, []byte("{")); err == nil {
		_, err = answers.NextMsgWithContext(ctx)
	}
	if err != nil {
		return p.conn.Explain(err)
	}
	return wire.Poll(ctx, func() (bool, error) {
		pending, _, _ := p.sub.Pending() // it counts the message in its callback, and is -1 once it has ended
		return pending <= 0, nil
	})
}
