package core

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

type publisher struct {
	routes  *wire.Routes
	conn    *wire.Conn
	flush   bool // after each batch
	encoder wire.Encoder
}

func (s *session) Publisher(ctx context.Context, p drivers.Publishing) (drivers.Publisher, error) {
	conn, err := s.SharedAs(ctx, p.User, p.Node)
	if err != nil {
		return nil, err
	}
	s.Evidence.Call("HPUB", p.Topic)
	if p.Confirm != drivers.ConfirmNone {
		s.Evidence.Note("Core NATS has no confirms. Where one is asked for the publisher flushes, which shows only that the server has read the message.")
	}
	if p.HasID {
		s.Evidence.Note("The id is sent as Nats-Msg-Id, which only a stream acts on.")
	}
	return &publisher{routes: &s.Routes, conn: conn, flush: p.Confirm != drivers.ConfirmNone}, nil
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

func (s *session) Request(ctx context.Context, p drivers.Publishing, m drivers.Message) (drivers.Reply, drivers.Outcome, error) {
	outcome := drivers.Outcome{Routed: s.Routes.Match(m.Topic)}
	conn, err := s.SharedAs(ctx, p.User, p.Node)
	if err != nil {
		return drivers.Reply{}, outcome, err
	}
	s.Evidence.Call("HPUB", p.Topic+" _INBOX.*")
	reply, err := conn.Ask(ctx, conn.Fit(new(wire.Encoder).Encode(&m, "")))
	if err == nil {
		outcome.Result = drivers.Confirmed
		return drivers.Reply{From: s.Relabel(reply).Header.Get(wire.ReplierHeader), Inbox: reply.Subject, Body: reply.Data}, outcome, nil
	}
	err = conn.Unanswered(ctx, err, &outcome)
	return drivers.Reply{}, outcome, err
}
