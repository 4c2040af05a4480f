// Package host serves drill on JetStream: it lets a user's own program read a queue, and follows what that program is
// given and how it answers.
package host

import (
	"cmp"
	"context"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Host lets programs into one cell.
type Host struct {
	account   *wire.Account
	js        *jsapi.Client
	inventory *jsapi.Inventory
	cursors   *consume.Cursors
	queues    *queues.Registry
}

// New returns the host of a cell.
func New(account *wire.Account, js *jsapi.Client, inventory *jsapi.Inventory, cursors *consume.Cursors, registry *queues.Registry) *Host {
	return &Host{account, js, inventory, cursors, registry}
}

// Declare declares the queue of a program. Its name may be STREAM/CONSUMER, as a program may have both fixed.
func (h *Host) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	stream, consumer, named := strings.Cut(q.Name, "/")
	if !named {
		return h.queues.Declare(ctx, q)
	}
	return h.queues.DeclareCustom(ctx, q, queues.Custom{ConsumerID: jsapi.ConsumerID{Stream: stream, Name: consumer}})
}

// Admit prepares for the copies of one program.
func (h *Host) Admit(ctx context.Context, app worker.App) (worker.Access, error) {
	shared, err := wire.NewAccess(h.account)
	if err != nil {
		return nil, err
	}
	a := &access{Access: shared, host: h, app: app, foreign: map[string]bool{}, policies: map[jsapi.ConsumerID]policy{}}
	stream, consumer, _ := strings.Cut(app.Queue, "/")
	a.told = jsapi.ConsumerID{Stream: stream, Name: cmp.Or(consumer, stream)}
	if q := h.queues.Get(app.Queue); q != nil && len(q.Cursors) > 1 {
		return nil, drivers.Skipped("The lab cannot follow a program that reads a sharded queue.")
	} else if q != nil && len(q.Cursors) == 1 {
		a.told = q.Cursors[0].ConsumerID
	}
	a.reads, a.custom.ConsumerID = a.told, a.told
	a.allowed = app.Yield && !h.queues.Planned(app.Queue).Shared
	if info, err := h.js.ConsumerInfo(ctx, a.told); err == nil {
		a.learn(a.told.Stream, &info)
	}
	return a, nil
}
