package consume

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
)

// Binding is a scenario's consumer, and the cursor that it is to read.
type Binding struct {
	Consumer drivers.Consumer
	Cursor   *Cursor
	Client   string // how it gets its messages, unless its native settings say otherwise
	Unroute  func() // is called when it takes no more messages
}

// Subscribe attaches the consumer, on a connection of its own.
func (b Binding) Subscribe(ctx context.Context, handle drivers.Handler) (drivers.Subscription, error) {
	s, err := b.connect(ctx, handle)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

// Fetch sends one pull with no_wait. The handler starts when that has ended, so that the same pull
// does not bring back what it requeues.
func (b Binding) Fetch(ctx context.Context, count int, handle drivers.Handler) (drivers.Subscription, error) {
	s, err := b.connect(ctx, handle)
	if err != nil {
		return nil, err
	}
	if err = s.fetch(ctx, count); err == nil {
		go s.pump.Run()
		err = s.Cancel(ctx, true)
	}
	if err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

func (b Binding) connect(ctx context.Context, handle drivers.Handler) (*subscription, error) {
	c, cursor, account := b.Consumer, b.Cursor, b.Cursor.account
	inbox := nats.NewInbox()
	conn, err := account.Dial(ctx, c.Name, c.User, c.Node, nats.CustomInboxPrefix(inbox+".client"))
	if err != nil {
		return nil, err
	}
	s := &subscription{
		account: account, cursor: cursor, options: c, conn: conn, unroute: b.Unroute,
		client: kit.Setting(c.Native, "client", b.Client), doubleAck: kit.Setting(c.Native, "double_ack", false),
	}
	s.changed.L = &cursor.mu
	s.pump = kit.NewPump(account.Lifetime, c.StopAfter, func(d *delivery) { s.handOver(d, handle) })
	s.puller = puller{account: account, cursor: cursor, options: c, conn: conn, inboxPrefix: inbox + ".pull.", queued: s.pump.Queued}
	if s.client == layout.ConsumeClient {
		s.library = &library{sub: s}
	}
	err = conn.Permitted(ctx, s.listen)
	if err == nil && account.Plan.Topology.Size() > 1 && !account.Plan.Faults {
		err = account.Spread(ctx, conn)
	}
	if err != nil {
		s.pump.End()
		conn.Reset()
		return nil, err
	}
	if c.AutoAck && cursor.Acks {
		account.Evidence.Note("The ack policy belongs to the whole JetStream consumer, so a client with automatic acks sends one as each message arrives.")
	}
	if c.Priority != nil {
		account.Evidence.Note("Priorities are passed on as written. JetStream serves the lowest number first.")
	}
	cursor.mu.Lock()
	cursor.subscriptions[s] = struct{}{}
	cursor.mu.Unlock()
	go s.watch()
	return s, nil
}
