package core

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

var _ worker.Host = (*session)(nil)

func (s *session) DeclareForApp(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	return s.Declare(ctx, q)
}

// entrance lets a program subscribe to the topics of a queue group.
type entrance struct {
	*wire.Entrance
	session *session
	queue   drivers.Queue
	copies  atomic.Int64
}

func (s *session) Admit(_ context.Context, app worker.App) (worker.Access, error) {
	if app.Declared == nil || len(app.Declared.Topics) == 0 || app.Declared.Shards > 0 {
		return nil, drivers.Skipped("On Core NATS the lab follows a program by the topics of a queue step that has no shards.")
	}
	if app.Output != "" {
		return nil, drivers.Skipped("Core NATS keeps nothing, so it has no output queue to look in.")
	}
	shared, err := s.Entrance()
	return &entrance{Entrance: shared, session: s, queue: *app.Declared}, err
}

func (e *entrance) Address(relay netip.AddrPort) worker.Address {
	return e.AddressWith(relay, map[string]string{"QUEUE": e.queue.Name, "SUBJECT": e.queue.Topics[0]})
}

func (e *entrance) Taps() func(int, worker.Watcher) worker.Tap {
	e.copies.Add(1)
	return func(_ int, watcher worker.Watcher) worker.Tap {
		return tap.Tap{Listener: listener{e.session.Account, watcher, e.queue.Topics}}
	}
}

func (e *entrance) Attached(ctx context.Context) error {
	return wire.Poll(ctx, func() (bool, error) {
		n, err := e.session.Subscribers(ctx, e.queue.Topics)
		return n >= int(e.copies.Load()), err
	})
}

func (e *entrance) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	return e.session.Declare(ctx, q)
}

// Busy is false once the server has all that was published, as it holds nothing back.
func (e *entrance) Busy(ctx context.Context) (bool, error) {
	quiet, err := e.session.Sync(ctx)
	return !quiet, err
}

// Left has nothing to wait for, as nothing comes back to a queue group.
func (e *entrance) Left(context.Context) error { return nil }

// Outlook has no timers, as nothing is kept for a queue group.
func (e *entrance) Outlook(ctx context.Context) (worker.Outlook, error) {
	busy, err := e.Busy(ctx)
	return worker.Outlook{Due: busy}, err
}

func (e *entrance) Elsewhere(context.Context, func(worker.Resting)) error { return nil }

func (e *entrance) Capture(watcher worker.Watcher, made func(worker.Captured)) worker.Tap {
	return tap.Tap{Listener: wire.Captor{Watcher: watcher, Made: made}}
}

func (e *entrance) Reaches(_ context.Context, m worker.Captured) (bool, error) {
	return wire.Overlap([]string{m.Topic}, e.queue.Topics), nil
}

// listener follows one connection. With no acks, a message is finished once it is sent.
type listener struct {
	account *wire.Account
	watcher worker.Watcher
	topics  []string
}

func (l listener) Published(_ context.Context, m *nats.Msg) { wire.Forwarded(l.watcher, m) }

func (l listener) Subscribed(subject string) {
	if wire.Overlap([]string{subject}, l.topics) {
		l.watcher.Reading()
	} else if !strings.HasPrefix(subject, nats.InboxPrefix) {
		l.watcher.Remark(fmt.Sprintf("It subscribes to %q.", subject))
	}
}

func (l listener) Received(m *nats.Msg) {
	if !wire.IsBarrier(m) && wire.Overlap([]string{m.Subject}, l.topics) {
		l.watcher.Answered(l.watcher.Delivered(wire.Decode(l.account.Relabel(m))), worker.AckedOnDelivery, 0)
	}
}

func (l listener) Objected(words string) { l.watcher.Remark("The server told it: " + words + ".") }
