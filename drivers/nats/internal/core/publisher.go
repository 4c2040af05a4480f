package core

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

type publisher struct {
	routes  *kit.Routes
	conn    *wire.Conn
	flush   bool // after each batch
	encoder wire.Encoder
}

func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	var gone error
	for i := range batch {
		outcomes[i] = drivers.Outcome{Routed: p.routes.Match(batch[i].Topic)}
		if gone == nil {
			gone = p.conn.Send(ctx, p.encoder.Encode(&batch[i], ""), &outcomes[i], drivers.Unconfirmed)
		}
	}
	if gone != nil || !p.flush {
		return gone
	}
	if err := p.conn.Flush(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

// Close flushes, so that a later step comes after these messages.
func (p *publisher) Close(ctx context.Context) error {
	return unlessClosed(p.conn, p.conn.Flush(ctx))
}
