package consume

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// subscription is a scenario's consumer: one connection that reads from a cursor. The client's callback
// only queues deliveries, so that statuses and barriers get through while the handler is busy.
type subscription struct {
	account   *wire.Account
	cursor    *Cursor
	options   drivers.Consumer
	client    string // how it gets its messages
	conn      *wire.Conn
	inbox     *nats.Subscription
	pump      *kit.Pump[*delivery]
	library   *library // with the client consume
	doubleAck bool
	unroute   func()

	// Guarded by the cursor's mu.
	puller       puller
	changed      sync.Cond   // wakes the library's callback
	inHand       []*delivery // with the action ack-all, those that the handler has had since the last
	unflushedAck string      // where the last ack went that may not have been acted on
	cancelled    bool        // it pulls no more
	frozen       bool        // its handler acts no more
	gone         bool        // what it held is the server's to give again
	failure      error
}

// listen subscribes to where the messages come.
//
// Consume does not tell what its buffer holds, so the lab subscribes to its inbox too. The server then
// sends each message twice, and the lab's copy keeps the ledger, while Consume pulls and paces the handler.
func (s *subscription) listen() (err error) {
	switch c := s.cursor; {
	case s.client == layout.ConsumeClient:
		s.inbox, err = s.conn.Subscribe(s.conn.Opts.InboxPrefix+".*", s.receive)
	case s.client == layout.PushClient && c.PushSubject == "":
		return drivers.Skipped(fmt.Sprintf("%s was made as a pull consumer, and the lab cannot turn it into a push consumer.", c.Name))
	case s.client == layout.PushClient:
		s.account.Evidence.Call("SUB", strings.TrimSpace(c.PushSubject+" "+c.pushGroup))
		if s.options.Prefetch > 0 {
			s.account.Evidence.Note("prefetch has no effect on a push consumer: only its max_ack_pending bounds what its clients hold together.")
		}
		s.inbox, err = s.conn.QueueSubscribe(c.PushSubject, c.pushGroup, s.receive)
	default:
		s.inbox, err = s.conn.Subscribe(s.puller.inboxPrefix+"*.*", s.receive)
	}
	if err == nil && s.options.User != "" {
		err = s.conn.Publish(s.cursor.pullSubject, nil) // with nowhere to reply it does nothing, if it is permitted
	}
	if err != nil {
		return err
	}
	return s.inbox.SetPendingLimits(-1, -1) // the server bounds what arrives
}

// start sends the first pull, and returns the server's objection to it, if any.
func (s *subscription) start(ctx context.Context) error {
	c := s.cursor
	if s.library != nil {
		if err := s.library.start(ctx); err != nil {
			return err
		}
	} else {
		s.locked(func() {
			s.puller.renews = s.client == layout.PullClient
			s.puller.topUp()
		})
		defer func() { go s.pump.Run() }()
	}
	if s.options.NoFlush {
		return nil
	}
	if err := c.catchUp(ctx, s.conn); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return s.failure
}

func (s *subscription) fetch(ctx context.Context, count int) error {
	c := s.cursor
	look := func() (info jsapi.ConsumerInfo, fresh bool, err error) {
		if info, err = c.js.ConsumerInfo(ctx, c.ConsumerID); err == nil {
			fresh, err = c.js.HasUndelivered(ctx, c.ConsumerID, &info)
		}
		return info, fresh && !info.Paused, err
	}
	// The server answers "no messages" from a count that lags behind its stream.
	err := wire.Poll(ctx, func() (bool, error) {
		before, fresh, err := look()
		return !fresh || before.NumPending > 0, err
	})
	if err != nil {
		return err
	}
	s.locked(func() { s.puller.pull(count, jsapi.Settings{"no_wait": true}) })
	sent := time.Now()
	return wire.Poll(ctx, func() (ended bool, err error) {
		if err := c.catchUp(ctx, s.conn); err != nil {
			return false, err
		}
		s.locked(func() { ended, err = s.puller.asked == 0, s.failure })
		if ended || err != nil || time.Since(sent) < pullLife {
			return ended, err
		}
		// The server leaves such a pull open when it has messages that it may not deliver.
		_, fresh, err := look()
		if !fresh && err == nil {
			s.account.Evidence.Note("The server did not end a no_wait pull within 1 s, and had no new message to give, so the pull was withdrawn.")
		}
		return !fresh, err
	})
}

// receive is the client's callback for the inbox.
func (s *subscription) receive(m *nats.Msg) {
	c := s.cursor
	c.mu.Lock()
	defer c.mu.Unlock()
	s.puller.idleChecks = 0
	if s.gone {
		return
	}
	if status := wire.Status(m); status != nil {
		s.onStatus(m, status)
	} else {
		s.enter(m)
	}
}

// enter puts a message into the ledger, and in line for the handler. The caller holds the cursor's mu.
func (s *subscription) enter(m *nats.Msg) {
	c := s.cursor
	d := newDelivery(s, s.account.Labels.Restore(m))
	c.changes++
	s.puller.take(m)
	end := Open
	if !c.Acks || s.options.AutoAck {
		end = passed
	}
	c.log.Delivered(d.seq, wire.NumberOf(m), d.attempt, end)
	if c.Acks && s.options.AutoAck {
		_ = d.send(ackBody) // watch reports a lost connection
	} else if c.Acks {
		c.unacked[d.seq] = d
	}
	if !s.pump.Push(d) { // such as one past stop_after, from a pull that was written off
		d.dropped = true
		return
	}
	s.changed.Signal()
	s.puller.topUp()
}

// onStatus acts on what the server sends in place of a message. The caller holds the cursor's mu.
func (s *subscription) onStatus(m *nats.Msg, status *drivers.Refusal) {
	switch {
	case s.client == layout.PullClient:
		if s.puller.onStatus(m, status) {
			s.depart(status)
		}
	case s.client == layout.PushClient && m.Reply != "":
		_ = m.Respond(nil) // flow control; watch reports a lost connection
	case s.client == layout.ConsumeClient && (status.Code == "400" || strings.EqualFold(status.Words, "consumer deleted")):
		s.account.Evidence.Note("Consume has stopped. It tells the application only through an error handler, and has none by default.")
		s.depart(status)
	}
}

func (s *subscription) hasRoom() bool {
	switch {
	case s.cancelled:
		return false
	case s.client == layout.PushClient:
		return true
	case s.client == layout.ConsumeClient:
		return s.library.hasRoom()
	}
	return s.puller.hasRoom()
}

// watch reports the loss of the connection, and has the puller check its pulls until then.
func (s *subscription) watch() {
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for {
		select {
		case <-s.conn.Done():
			cause := s.conn.Cause()
			s.locked(func() { s.depart(cause) })
			return
		case <-checks.C:
			s.locked(s.puller.check)
		}
	}
}

// flushAcks returns when the server has acted on the acks sent so far.
func (s *subscription) flushAcks(ctx context.Context) error {
	var subject string
	s.locked(func() { subject = s.unflushedAck })
	if subject == "" {
		return nil
	}
	err := s.cursor.barrier(ctx, s.conn, func(ctx context.Context) error {
		_, err := s.conn.RequestWithContext(ctx, subject, noAck)
		return s.conn.Explain(err)
	})
	s.locked(func() {
		if err == nil && s.unflushedAck == subject {
			s.unflushedAck = ""
		}
	})
	return err
}

// handOver gives the handler a delivery. The pump calls it, without the cursor's mu.
func (s *subscription) handOver(d *delivery, handle drivers.Handler) {
	if s.options.Uses.AckAll {
		s.locked(func() { s.inHand = append(s.inHand, d) })
	}
	handle(d.decode())
	if s.options.AutoAck {
		s.locked(d.release)
	}
}

// drop keeps all further deliveries from the handler. The caller holds the cursor's mu.
func (s *subscription) drop() {
	for _, d := range s.pump.Drop() {
		d.dropped = true
	}
	s.changed.Broadcast()
}

// depart takes the subscription off its cursor, and reports a cause as its loss. The caller holds the cursor's mu.
func (s *subscription) depart(cause error) {
	if s.gone {
		return
	}
	s.gone, s.cancelled, s.puller.halted, s.failure = true, true, true, cause
	s.drop()
	delete(s.cursor.subscriptions, s)
	s.cursor.changes++
	if cause != nil {
		s.pump.Lose(cause)
	} else {
		s.pump.End()
	}
}

func (s *subscription) abandon() {
	s.locked(func() { s.depart(nil) })
	s.conn.Reset()
}

func (s *subscription) locked(f func()) {
	s.cursor.mu.Lock()
	defer s.cursor.mu.Unlock()
	f()
}

func (s *subscription) Backlog() int { return s.pump.Backlog() }

func (s *subscription) freeze() {
	s.locked(func() {
		s.frozen, s.puller.halted = true, true
		s.pump.Freeze()
	})
}

func (s *subscription) Lost() <-chan error { return s.pump.Lost() }

func (s *subscription) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: s.stall, Suspend: s.suspend, Heal: s.conn.Heal, Status: s.status, Freeze: s.freeze}
}

func (s *subscription) Cancel(ctx context.Context, drain bool) error {
	if err := s.unsubscribe(ctx); err != nil {
		return err
	}
	if s.library != nil {
		return s.library.stop(ctx, drain)
	}
	if !drain {
		s.locked(s.drop)
		return nil
	}
	return s.pump.Drain(ctx)
}

// unsubscribe withdraws the open pulls in the only way there is, by taking away their inbox.
func (s *subscription) unsubscribe(ctx context.Context) error {
	s.locked(func() { s.cancelled, s.puller.halted = true, true })
	s.unroute()
	if !s.inbox.IsValid() || !s.account.Reachable(s.conn) {
		return nil
	}
	if err := s.cursor.catchUp(ctx, s.conn); err != nil {
		return err
	}
	if s.inbox.Drain() != nil {
		return nil //nolint:nilerr // the connection is gone, and the pulls with it
	}
	if err := wire.Poll(ctx, func() (bool, error) { return !s.inbox.IsValid(), nil }); err != nil {
		return err
	}
	return s.account.Spread(ctx)
}

func (s *subscription) Close(ctx context.Context) error { return s.leave(ctx, wire.Goodbye) }

func (s *subscription) Crash(ctx context.Context) error { return s.leave(ctx, wire.Reset) }

func (s *subscription) stall(ctx context.Context) error { return s.leave(ctx, wire.Silence) }

func (s *subscription) leave(ctx context.Context, how wire.Exit) error {
	s.locked(func() { s.depart(nil) })
	s.unroute()
	err := s.flushAcks(ctx)
	return errors.Join(err, s.account.Leave(ctx, s.conn, how))
}

func (s *subscription) suspend(ctx context.Context) error {
	defer s.conn.Silence()
	return s.flushAcks(ctx)
}

func (s *subscription) status() (code, words string) {
	s.locked(func() {
		if s.puller.closing != nil {
			code, words = s.puller.closing.Code, s.puller.closing.Words
		}
	})
	return code, words
}
