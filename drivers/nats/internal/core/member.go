package core

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// member is a member of a queue group, or a plain subscriber.
type member struct {
	session  *session
	consumer drivers.Consumer
	conn     *wire.Conn
	handle   drivers.Handler
	buffer   buffer
	lost     chan error

	sent      atomic.Bool // it has replied or republished
	handling  atomic.Bool
	cancelled atomic.Bool // its backlog is dropped
	left      atomic.Bool // the lab ended its connection
	handled   int
}

func (s *session) Subscribe(ctx context.Context, c drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	user, err := s.userOf(c)
	if err != nil {
		return nil, err
	}
	conn, err := s.Dial(ctx, c.Name, user, c.Node)
	if err != nil {
		return nil, err
	}
	m := &member{session: s, consumer: c, conn: conn, handle: handle, lost: make(chan error, 1)}
	if err := m.subscribe(ctx, s.subjects(c)); err != nil {
		conn.Reset()
		return nil, err
	}
	s.mu.Lock()
	s.members[m] = struct{}{}
	s.mu.Unlock()
	go func() {
		<-conn.Done()
		if !m.left.Load() {
			m.lost <- conn.Cause()
		}
	}()
	return m, nil
}

// userOf keeps the lab's barriers from a member whose wildcards would take them. They would count towards its stop_after,
// and fill its buffer.
func (s *session) userOf(c drivers.Consumer) (string, error) {
	switch {
	case c.User != "" || !wire.Overlap(s.subjects(c), wire.OwnSubjects):
		return c.User, nil
	case !s.Attached():
		return server.Blinkered, nil
	case c.StopAfter > 0 || len(c.Native) > 0:
		return "", drivers.Skipped(fmt.Sprintf(
			"On an attached server the lab cannot keep its own markers from the wildcard of %s, and they would count towards its limits.", c.Name))
	}
	return "", nil
}

// spread returns when every node knows of the subscriptions that the member had at its last flush.
func (m *member) spread(ctx context.Context) error {
	if m.session.Attached() {
		return m.session.Spread(ctx, m.conn)
	}
	return m.session.Spread(ctx)
}

func (m *member) subscribe(ctx context.Context, subjects []string) (err error) {
	s, c := m.session, m.consumer
	for _, subject := range subjects {
		s.Evidence.Call("SUB", strings.TrimSpace(subject+" "+c.Queue))
	}
	if c.StopAfter > 0 {
		s.Evidence.Call("UNSUB", fmt.Sprintf("after %d messages", c.StopAfter))
	}
	if len(c.Native) > 0 {
		s.Evidence.Call("SetPendingLimits", string(wire.JSON(c.Native)))
	}
	if c.Prefetch > 0 {
		s.Evidence.Note("prefetch has no effect: Core NATS sends each message at once, however many a subscriber holds.")
	}
	if c.Queue == "" {
		s.Routes.Set(c.Name, c.Topics)
		defer func() {
			if err != nil {
				m.unroute()
			}
		}()
	}
	if c.KeepAlive > 0 {
		s.Evidence.Note("keep_alive has no effect: Core NATS waits for no ack.")
	}
	err = m.conn.Permitted(ctx, func() (err error) {
		if len(subjects) == 1 {
			m.buffer, err = newCallback(m, subjects[0])
		} else {
			m.buffer, err = newChannel(m, subjects)
		}
		return err
	})
	if err != nil || c.NoFlush {
		return m.conn.Explain(err)
	}
	if err := m.conn.Flush(ctx); err != nil {
		return err
	}
	if refusal := m.conn.Objection(); refusal != nil {
		return refusal
	}
	return m.spread(ctx)
}

func (m *member) unroute() {
	if m.consumer.Queue == "" {
		m.session.Routes.Set(m.consumer.Name, nil)
	}
}

func (m *member) deliver(msg *nats.Msg) {
	m.handling.Store(true)
	defer m.handling.Store(false)
	if m.cancelled.Load() || m.left.Load() || wire.IsBarrier(msg) {
		return
	}
	if m.handled++; m.handled == m.consumer.StopAfter {
		m.unroute()
	}
	delivery := wire.Decode(m.session.Relabel(msg))
	delivery.Receipt = &receipt{m, msg}
	m.handle(delivery)
}

func (m *member) Backlog() int {
	backlog := 0
	if !m.cancelled.Load() && !m.conn.IsClosed() {
		backlog = m.buffer.len()
	}
	if backlog == 0 && m.handling.Load() {
		return 1
	}
	return backlog
}

func (m *member) Lost() <-chan error { return m.lost }

func (m *member) Cancel(ctx context.Context, drain bool) error {
	m.unroute()
	end := (*nats.Subscription).Drain
	if !drain {
		m.cancelled.Store(true)
		end = (*nats.Subscription).Unsubscribe
	}
	for _, sub := range m.buffer.subscriptions() {
		// A subscription that has had its stop_after is gone already.
		if err := end(sub); err != nil && !errors.Is(err, nats.ErrBadSubscription) {
			return unlessClosed(m.conn, err)
		}
	}
	if err := m.conn.Flush(ctx); err != nil {
		return unlessClosed(m.conn, err)
	}
	if err := m.spread(ctx); err != nil || !drain {
		return err
	}
	return wire.Poll(ctx, func() (bool, error) { return m.Backlog() == 0, nil })
}

func (m *member) Close(ctx context.Context) error { return m.leave(ctx, wire.Goodbye) }

func (m *member) Crash(ctx context.Context) error { return m.leave(ctx, wire.Reset) }

func (m *member) Stall(ctx context.Context) error { return m.leave(ctx, wire.Silence) }

func (m *member) Suspend(ctx context.Context) error {
	defer m.conn.Hush()
	return unlessClosed(m.conn, m.conn.Flush(ctx))
}

func (m *member) Heal() { m.conn.Heal() }

func (m *member) leave(ctx context.Context, how wire.Exit) error {
	s := m.session
	m.left.Store(true)
	m.unroute()
	var err error
	if m.sent.Load() && s.Reachable(m.conn) {
		err = unlessClosed(m.conn, m.conn.Flush(ctx))
	}
	s.mu.Lock()
	delete(s.members, m)
	s.mu.Unlock()
	return errors.Join(err, s.Leave(ctx, m.conn, how))
}

type receipt struct {
	member *member
	msg    *nats.Msg
}

const errNoAcks = drivers.Unsupported("Core NATS has no acks.")

func (r *receipt) Ack() error { return nil }

func (r *receipt) KeepAlive() error { return nil }

func (r *receipt) Requeue(time.Duration) error { return errNoAcks }

func (r *receipt) Reject() error { return errNoAcks }

func (r *receipt) Reply(body []byte) error {
	m := r.member
	if r.msg.Reply == "" {
		m.session.Evidence.Note("A message that is not a request has no reply subject, so no reply was sent.")
		return nil
	}
	m.sent.Store(true)
	header := nats.Header{wire.ReplierHeader: {m.consumer.Name}}
	return m.conn.Explain(m.conn.PublishMsg(m.conn.Fit(&nats.Msg{Subject: r.msg.Reply, Header: header, Data: body})))
}

func (r *receipt) Republish(topic string) (drivers.Outcome, error) {
	m := r.member
	m.sent.Store(true)
	outcome := drivers.Outcome{Routed: m.session.Routes.Match(topic)}
	err := m.conn.Send(m.session.life, wire.Copy(r.msg, topic), &outcome, drivers.Unconfirmed)
	return outcome, err
}

func (m *member) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: m.Stall, Suspend: m.Suspend, Heal: m.Heal}
}

func (r *receipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{KeepAlive: r.KeepAlive}
}
