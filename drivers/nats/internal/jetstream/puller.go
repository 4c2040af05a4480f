package jetstream

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// puller is a scenario's consumer: one connection that pulls from a cursor. The client's callback
// only queues deliveries, so that statuses and barriers get through while the handler is busy.
type puller struct {
	session   *session
	cursor    *cursor
	consumer  drivers.Consumer
	client    string                   // how it gets its messages
	library   jetstream.ConsumeContext // with the client consume
	conn      *wire.Conn
	inbox     string
	sub       *nats.Subscription
	doubleAck bool
	lost      chan error

	// Guarded by the cursor's mu.
	credit
	arrived        sync.Cond
	waiting        []*delivery
	inHand         []*delivery // with the action ack-all, those that the handler has had since the last
	backlog        int         // waiting, or with the handler
	lastAck        string      // where the last ack went that may not have been acted on
	deaf, dropping bool        // with the client consume: its own subscription has ended; Consume's buffer is dropped
	cancelled      bool        // it pulls no more
	frozen         bool        // its handler acts no more
	gone           bool        // what it held is the server's to give again
	failure        error
}

func (s *session) Subscribe(ctx context.Context, c drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	p, err := s.connect(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := p.start(ctx, handle); err != nil {
		p.abandon()
		return nil, err
	}
	return p, nil
}

func (s *session) connect(ctx context.Context, c drivers.Consumer) (*puller, error) {
	cursor, err := s.cursorFor(ctx, c)
	if err != nil {
		return nil, err
	}
	inbox := nats.NewInbox()
	conn, err := s.Dial(ctx, c.Name, c.User, c.Node, nats.CustomInboxPrefix(inbox+".client"))
	if err != nil {
		return nil, err
	}
	p := &puller{session: s, cursor: cursor, consumer: c, conn: conn, inbox: inbox + ".pull.", lost: make(chan error, 1)}
	p.arrived.L = &cursor.mu
	p.doubleAck, _ = c.Native["double_ack"].(bool)
	p.client, _ = c.Native["client"].(string)
	if q := s.queue(c.Queue); q != nil && q.loaded && cursor.pushSubject != "" {
		p.client = cmp.Or(p.client, pushClient)
	}
	p.client = cmp.Or(p.client, pullClient)
	err = conn.Permitted(ctx, p.listen)
	if err == nil && s.Plan.Topology.Size() > 1 && !s.Plan.Faults {
		err = s.Spread(ctx, conn)
	}
	if err != nil {
		conn.Reset()
		return nil, err
	}
	if c.AutoAck && cursor.acks {
		s.Evidence.Note("The ack policy belongs to the whole JetStream consumer, so a client with automatic acks sends one as each message arrives.")
	}
	if c.Priority != nil {
		s.Evidence.Note("Priorities are passed on as written. JetStream serves the lowest number first.")
	}
	cursor.mu.Lock()
	cursor.pullers[p] = struct{}{}
	cursor.mu.Unlock()
	go p.watch()
	return p, nil
}

// start sends the first pull, and returns the server's objection to it, if any.
func (p *puller) start(ctx context.Context, handle drivers.Handler) error {
	c := p.cursor
	if p.client == consumeClient {
		if err := p.consume(ctx, handle); err != nil {
			return err
		}
	} else {
		p.locked(func() {
			p.standing = p.client == pullClient
			p.topUp()
		})
		defer func() { go p.pump(handle) }()
	}
	if p.consumer.NoFlush {
		return nil
	}
	if err := p.session.catchUp(ctx, c, p.conn); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return p.failure
}

// pump hands deliveries to the handler until the puller is gone.
func (p *puller) pump(handle drivers.Handler) {
	c := p.cursor
	c.mu.Lock()
	defer c.mu.Unlock()
	for !p.gone {
		if len(p.waiting) == 0 || p.frozen {
			p.arrived.Wait()
			continue
		}
		p.handOver(handle)
	}
}

// handOver gives the handler the first delivery that waits. The caller holds the cursor's mu, which is free meanwhile.
func (p *puller) handOver(handle drivers.Handler) {
	d := p.waiting[0]
	p.waiting[0], p.waiting = nil, p.waiting[1:]
	if p.consumer.Uses.AckAll {
		p.inHand = append(p.inHand, d)
	}
	p.cursor.mu.Unlock()
	handle(d.decode())
	p.cursor.mu.Lock()
	p.backlog--
	if p.consumer.AutoAck {
		d.release()
	}
}

// drop forgets the deliveries that the handler has not seen. The caller holds the cursor's mu.
func (p *puller) drop() {
	for _, d := range p.waiting {
		d.dropped = true
	}
	p.backlog -= len(p.waiting)
	p.waiting = nil
}

// depart takes the puller off its cursor, and reports a cause as its loss. The caller holds the cursor's mu.
func (p *puller) depart(cause error) {
	if p.gone {
		return
	}
	p.gone, p.cancelled, p.failure = true, true, cause
	p.drop()
	delete(p.cursor.pullers, p)
	p.cursor.changes++
	p.arrived.Broadcast()
	if cause != nil && p.session.ctx.Err() == nil {
		p.lost <- cause
	}
}

func (p *puller) abandon() {
	p.locked(func() { p.depart(nil) })
	p.conn.Reset()
}

func (p *puller) locked(f func()) {
	p.cursor.mu.Lock()
	defer p.cursor.mu.Unlock()
	f()
}

func (p *puller) Backlog() (backlog int) {
	p.locked(func() { backlog = p.backlog })
	return backlog
}

func (p *puller) Freeze() { p.locked(func() { p.frozen = true }) }

func (p *puller) Lost() <-chan error { return p.lost }

func (p *puller) Cancel(ctx context.Context, drain bool) error {
	if err := p.unsubscribe(ctx); err != nil {
		return err
	}
	if p.library != nil {
		return p.stopLibrary(ctx, drain)
	}
	if !drain {
		p.locked(p.drop)
		return nil
	}
	return wire.Poll(ctx, func() (bool, error) { return p.Backlog() == 0, nil })
}

// unsubscribe withdraws the open pulls in the only way there is, by taking away their inbox.
func (p *puller) unsubscribe(ctx context.Context) error {
	s := p.session
	p.locked(func() { p.cancelled = true })
	p.unroute()
	if !p.sub.IsValid() || !s.Reachable(p.conn) {
		return nil
	}
	if err := s.catchUp(ctx, p.cursor, p.conn); err != nil {
		return err
	}
	if p.sub.Drain() != nil {
		return nil //nolint:nilerr // the connection is gone, and the pulls with it
	}
	if err := wire.Poll(ctx, func() (bool, error) { return !p.sub.IsValid(), nil }); err != nil {
		return err
	}
	return s.Spread(ctx)
}

func (p *puller) unroute() {
	if p.consumer.Queue == "" {
		p.session.Routes.Set(p.consumer.Name, nil)
		if q := p.session.queue(p.consumer.Name); q != nil {
			q.left.Store(true)
		}
	}
}

func (p *puller) Close(ctx context.Context) error { return p.leave(ctx, wire.Goodbye) }

func (p *puller) Crash(ctx context.Context) error { return p.leave(ctx, wire.Reset) }

func (p *puller) Stall(ctx context.Context) error { return p.leave(ctx, wire.Silence) }

func (p *puller) leave(ctx context.Context, how wire.Exit) error {
	p.locked(func() { p.depart(nil) })
	p.unroute()
	err := p.flushAcks(ctx)
	return errors.Join(err, p.session.Leave(ctx, p.conn, how))
}

func (p *puller) Extras() drivers.SubscriptionExtras {
	return drivers.SubscriptionExtras{Stall: p.Stall, Suspend: p.Suspend, Heal: p.Heal, Status: p.Status, Freeze: p.Freeze}
}
