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
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// member is a member of a queue group, or a plain subscriber. Its messages wait in the client's own buffer, as what
// that drops is part of what a scenario observes.
type member struct {
	account  *wire.Account
	consumer drivers.Consumer
	conn     *wire.Conn
	pump     *kit.Pump[drivers.Delivery]
	buffer   buffer
	forget   func(*member) // takes it out of the session's barrier

	sent     atomic.Bool // it has replied or republished
	handling atomic.Bool
}

// spread returns when every node knows of the subscriptions that the member had at its last flush.
func (m *member) spread(ctx context.Context) error {
	if m.account.Attached() {
		return m.account.Spread(ctx, m.conn)
	}
	return m.account.Spread(ctx)
}

func (m *member) subscribe(ctx context.Context, subjects []string) (err error) {
	c := m.consumer
	for _, subject := range subjects {
		m.account.Evidence.Call("SUB", strings.TrimSpace(subject+" "+c.Queue))
	}
	if c.StopAfter > 0 {
		m.account.Evidence.Call("UNSUB", fmt.Sprintf("after %d messages", c.StopAfter))
	}
	if len(c.Native) > 0 {
		m.account.Evidence.Call("SetPendingLimits", string(wire.JSON(c.Native)))
	}
	if c.Prefetch > 0 {
		m.account.Evidence.Note("prefetch has no effect: Core NATS sends each message at once, however many a subscriber holds.")
	}
	if c.Queue == "" {
		m.account.Routes.Set(c.Name, c.Topics)
		defer func() {
			if err != nil {
				m.unroute()
			}
		}()
	}
	if c.KeepAlive > 0 {
		m.account.Evidence.Note("keep_alive has no effect: Core NATS waits for no ack.")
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

func (m *member) limit(name string, fallback int64) int {
	return int(kit.Setting(m.consumer.Native, name, fallback))
}

func (m *member) unroute() {
	if m.consumer.Queue == "" {
		m.account.Routes.Set(m.consumer.Name, nil)
	}
}

func (m *member) deliver(msg *nats.Msg) {
	m.handling.Store(true)
	defer m.handling.Store(false)
	if m.pump.Dropping() || wire.IsBarrier(msg) {
		return
	}
	if m.pump.Handled()+1 == int64(m.consumer.StopAfter) {
		m.unroute()
	}
	delivery := wire.Decode(m.account.Labels.Restore(msg))
	delivery.Receipt = &receipt{m, msg}
	m.pump.Pass(delivery)
}

func (m *member) Backlog() int {
	backlog := 0
	if !m.pump.Dropping() && !m.conn.IsClosed() {
		backlog = m.buffer.len()
	}
	if backlog == 0 && m.handling.Load() {
		return 1
	}
	return backlog
}

func (m *member) Lost() <-chan error { return m.pump.Lost() }

func (m *member) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: m.stall, Suspend: m.suspend, Heal: m.conn.Heal}
}

func (m *member) Cancel(ctx context.Context, drain bool) error {
	m.unroute()
	end := (*nats.Subscription).Drain
	if !drain {
		m.pump.Drop()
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

func (m *member) stall(ctx context.Context) error { return m.leave(ctx, wire.Silence) }

func (m *member) suspend(ctx context.Context) error {
	defer m.conn.Silence()
	return unlessClosed(m.conn, m.conn.Flush(ctx))
}

func (m *member) leave(ctx context.Context, how wire.Exit) error {
	m.pump.End()
	m.unroute()
	var err error
	if m.sent.Load() && m.account.Reachable(m.conn) {
		err = unlessClosed(m.conn, m.conn.Flush(ctx))
	}
	m.forget(m)
	return errors.Join(err, m.account.Leave(ctx, m.conn, how))
}

type receipt struct {
	member *member
	msg    *nats.Msg
}

const errNoAcks = drivers.Unsupported("Core NATS has no acks.")

func (r *receipt) Ack() error { return nil }

// Extras has a KeepAlive that does nothing, as the server waits for no ack.
func (r *receipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{KeepAlive: func() error { return nil }}
}

func (r *receipt) Requeue(time.Duration) error { return errNoAcks }

func (r *receipt) Reject() error { return errNoAcks }

func (r *receipt) Reply(body []byte) error {
	m := r.member
	if r.msg.Reply == "" {
		m.account.Evidence.Note("A message that is not a request has no reply subject, so no reply was sent.")
		return nil
	}
	m.sent.Store(true)
	header := nats.Header{wire.ReplierHeader: {m.consumer.Name}}
	return m.conn.Explain(m.conn.PublishMsg(m.conn.Fit(&nats.Msg{Subject: r.msg.Reply, Header: header, Data: body})))
}

func (r *receipt) Republish(topic string) (drivers.Outcome, error) {
	m := r.member
	m.sent.Store(true)
	outcome := drivers.Outcome{Routed: m.account.Routes.Match(topic)}
	err := m.conn.Send(m.account.Lifetime, wire.Copy(r.msg, topic), &outcome, drivers.Unconfirmed)
	return outcome, err
}
