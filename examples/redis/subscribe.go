package main

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

func (s *session) Subscribe(ctx context.Context, c drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	return s.subscribe(ctx, c, handle)
}

func (s *session) fetch(ctx context.Context, c drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	c.StopAfter = count
	r, err := s.subscribe(ctx, c, handle)
	for had := int64(-1); err == nil && r.Arrived() > had; {
		had = r.Arrived()
		_, err = r.ask(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r, r.Cancel(ctx, true)
}

func (s *session) subscribe(ctx context.Context, c drivers.Consumer, handle drivers.Handler) (*reader, error) {
	g, err := s.groupOf(ctx, c)
	if err != nil {
		return nil, err
	}
	r := &reader{
		session: s, options: c, group: g, keys: g.keys,
		cursors: map[string]string{}, woken: make(chan struct{}, 1), turn: make(chan struct{}, 1),
	}
	if g.Shards > 0 {
		r.keys = []string{g.keys[c.Index%g.Shards]}
	}
	r.Pump = kit.NewPump(s.life, c.StopAfter, func(d drivers.Delivery) {
		r.wake()
		handle(d)
	})
	r.client, _, err = connect(ctx, r.Life(), s.server)
	if err != nil {
		return nil, err
	}
	call := fmt.Sprintf("GROUP %s %s COUNT %d", g.Name, c.Name, r.room())
	if c.AutoAck {
		call += " NOACK"
	}
	s.evidence.Call("XREADGROUP", call)
	if c.NoFlush {
		s.evidence.Note("flush: false has no effect, as the group keeps a consumer's place before it first reads.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = append(s.readers, r)
	s.running.Go(r.Run)
	s.running.Go(r.keepReading)
	return r, nil
}

// groupOf gives a plain subscriber, or a consumer with from, a group of its own. It finds that again when it reconnects.
func (s *session) groupOf(ctx context.Context, c drivers.Consumer) (group, error) {
	g, from := s.group(c.Queue), drivers.Start{Kind: drivers.FromNext}
	switch {
	case c.Queue == "":
		g = s.newGroup(drivers.Queue{Name: c.Name, Topics: c.Topics})
	case g.keys == nil:
		return g, noStream
	case c.From == nil:
		return g, nil
	default:
		g.Name, g.Topics = "cursor:"+c.Name, nil
	}
	if s.group(g.Name).keys != nil {
		return g, nil
	}
	if c.From != nil {
		from = *c.From
	}
	return g, s.create(ctx, g, from)
}
