package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
)

func (s *session) Subscribe(ctx context.Context, options drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	r, err := s.newReader(ctx, options, cmp.Or(options.StopAfter, math.MaxInt), handle)
	if err != nil {
		return nil, err
	}
	s.running.Go(r.keepReading)
	return r, nil
}

func (s *session) Fetch(ctx context.Context, options drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	r, err := s.newReader(ctx, options, count, handle)
	if err != nil {
		return nil, err
	}
	for more := true; more; {
		if more, err = r.read(ctx, noWait); err != nil {
			return nil, err
		}
	}
	return r, r.Cancel(ctx, true)
}

func (s *session) newReader(ctx context.Context, options drivers.Consumer, wanted int, handle drivers.Handler) (*reader, error) {
	r := &reader{
		session: s, options: options, wanted: wanted, cursors: map[string]string{},
		turn: make(chan struct{}, 1), roomier: make(chan struct{}, 1), lost: make(chan error, 1),
		buffer: make(chan drivers.Delivery, bufferSize),
	}
	if err := r.join(ctx); err != nil {
		return nil, err
	}
	call := fmt.Sprintf("GROUP %s %s COUNT %d", r.group.name, options.Name, r.room())
	if options.AutoAck {
		call += " NOACK"
	}
	s.evidence.Call("XREADGROUP", call)
	if options.NoFlush {
		s.evidence.Note("flush: false has no effect, as the group keeps a consumer's place before it first reads.")
	}
	r.client = connect(s.server)
	r.life, r.end = context.WithCancel(context.Background())
	s.running.Go(func() { r.keepHandling(handle) })

	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = append(s.readers, r)
	return r, nil
}

// join finds the reader's group and streams. A plain subscriber or a cursor gets a group of its own.
func (r *reader) join(ctx context.Context) (err error) {
	s, options := r.session, r.options
	if r.group, err = s.group(cmp.Or(options.Queue, options.Name)); err != nil && options.Queue == "" {
		r.group = s.newGroup(options.Name, options.Topics, 0)
		err = s.add(ctx, r.group)
	}
	if err != nil {
		return err
	}
	if r.keys = r.group.keys; r.group.sharded {
		r.keys = []string{r.keys[options.Index%len(r.keys)]}
	}
	if options.From == nil {
		return nil
	}
	for _, earlier := range slices.Backward(s.allReaders()) {
		if earlier.options.Name == options.Name { // it is reconnecting, and Redis has kept its place
			r.group = earlier.group
			return nil
		}
	}
	own := *r.group
	own.name, r.group = "cursor:"+options.Name, &own
	after, err := s.before(ctx, r.keys[0], *options.From)
	if err != nil {
		return err
	}
	return s.create(ctx, r.keys[0], own.name, after)
}
