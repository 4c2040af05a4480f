package consume

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// quiet reports whether the server has nothing more to give the cursor's clients, and no dead letter is on its way.
func (c *Cursor) quiet(ctx context.Context) (bool, error) {
	subs, _ := c.snapshot()
	if len(subs) == 0 && !c.needsAdvisories {
		return true, nil
	}
	info, err := c.js.ConsumerInfo(ctx, c.ConsumerID)
	if jsapi.Missing(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	for _, s := range subs {
		if err := c.catchUp(ctx, s.conn); err != nil {
			return false, err
		}
	}
	if err := c.advisories.catchUp(ctx, c); err != nil {
		return false, err
	}
	c.mu.Lock()
	room := c.hasRoom(&info)
	awaits, overdue := c.awaitsLostAck(&info, room)
	c.mu.Unlock()
	if overdue && !awaits {
		c.account.Evidence.Note(fmt.Sprintf("This rests on a time limit: a message of %s is out of deliveries, and %v after its ack wait the server "+
			"had sent no advisory. It becomes a dead letter only when a client next pulls.", c.Name, timerGrace))
	}
	if awaits || !room {
		return !awaits, nil
	}
	if c.account.Plan.Faults {
		if _, err := c.js.StreamInfo(ctx, c.Stream); err != nil {
			return false, err
		}
	}
	fresh, err := c.js.HasUndelivered(ctx, c.ConsumerID, &info)
	return !fresh, err
}

// catchUp pings a cursor from a connection, unless either is gone.
func (c *Cursor) catchUp(ctx context.Context, conn *wire.Conn) error {
	return c.barrier(ctx, conn, func(ctx context.Context) error { return c.ping(ctx, conn) })
}

// barrier runs a request to a JetStream consumer that has no point once it or the connection is gone.
func (c *Cursor) barrier(ctx context.Context, conn *wire.Conn, request func(context.Context) error) error {
	if !c.account.Reachable(conn) {
		return nil
	}
	ctx, cancel := c.account.Patience(ctx)
	defer cancel()
	err := request(ctx)
	nobody := wire.Refused(err, wire.NoResponders().Code)
	if err == nil || conn.IsClosed() || nobody {
		return nil
	}
	return fmt.Errorf("barrier: %w", err)
}

// ping sends a malformed pull request, which changes nothing. The server reads pulls in order, and
// its refusal leaves through the queue that deliveries and advisories take. So when ping returns, the
// connection's earlier pulls are in force, and its callbacks have had all that was sent before.
func (c *Cursor) ping(ctx context.Context, conn *wire.Conn) error {
	subs, _ := c.snapshot()
	for _, s := range subs {
		if s.conn == conn && s.library != nil {
			return s.library.ping(ctx)
		}
	}
	if _, err := conn.RequestWithContext(ctx, c.pullSubject, []byte("{")); err != nil {
		return conn.Explain(err)
	}
	passed := make(chan struct{})
	if err := conn.Barrier(func() { close(passed) }); err != nil {
		return conn.Explain(err)
	}
	select {
	case <-passed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hasRoom says whether the server could deliver to some subscription. The caller holds mu.
func (c *Cursor) hasRoom(info *jsapi.ConsumerInfo) bool {
	room := false
	for s := range c.subscriptions {
		if s.cancelled || !c.account.Reachable(s.conn) {
			continue
		}
		if pin := s.puller.pin; pin != "" && len(info.PriorityGroups) > 0 && pin == info.PriorityGroups[0].Pin {
			return s.hasRoom() && !info.Paused
		}
		room = room || s.hasRoom()
	}
	return room && !info.Paused
}

// timerGrace is how long after an ack wait the server's timer may still give up on a message. Depending on its version and the
// limit, it may instead leave that to the next pull, and nothing shows which.
const timerGrace = time.Second

// awaitsLostAck says whether the server awaits an ack that no live subscription can give, and will act on that: by
// delivering again where there is room, or by giving up on a message that has a dead-letter queue. That is
// overdue if the server has let its ack wait pass. The caller holds mu.
func (c *Cursor) awaitsLostAck(info *jsapi.ConsumerInfo, room bool) (awaits, overdue bool) {
	accounted, dying, now := 0, false, time.Now()
	for seq, d := range c.unacked {
		switch {
		case seq <= info.AckFloor.Seq:
			delete(c.unacked, seq)
		case !d.due.IsZero(): // like a TTL, a delay is not waited for
			if d.due.After(now) {
				accounted++
			}
		case !d.dropped && !d.sub.gone:
			accounted++
		case c.deadLetter != "" && c.MaxDeliver > 0 && d.attempt >= c.MaxDeliver:
			if d.orphaned.IsZero() {
				d.orphaned = now
			}
			late := now.Sub(d.orphaned) > slices.Max(append(info.Config.Backoff, info.Config.AckWait))+timerGrace
			dying, overdue = dying || !late, overdue || late
		}
	}
	unanswered := info.NumAckPending > accounted
	return unanswered && (room || dying), unanswered && overdue
}
