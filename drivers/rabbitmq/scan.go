package rabbitmq

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

var fromFirst = &drivers.Start{Kind: drivers.FromFirst}

// scan reads a stream to its end, and stores no offset. With no start it reads what the queue owes.
func (s *session) scan(ctx context.Context, q *queue, part string, from *drivers.Start, found func(drivers.Delivery)) (err error) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	node, err := s.memberOf(ctx, part, 0)
	if err != nil {
		return err
	}
	probe, err := s.probe(ctx, node)
	if err != nil {
		return err
	}
	r := s.newReader(drivers.Consumer{From: from}, q, part, probe, func(d drivers.Delivery) {
		d.Receipt = nil
		found(d)
	})
	defer func() {
		r.leaving.Store(true)
		if err == nil {
			err = r.unsubscribe(ctx)
		} else {
			probe.Cut()
		}
		r.end(errEnded)
		r.turn.Lock() // found is not called after the scan returns
		defer r.turn.Unlock()
	}()
	if err := r.subscribe(ctx, false, func(string, map[string]any) {}); err != nil {
		return err
	}
	return wait.Until(ctx, func() (bool, error) {
		arrived, idle := r.arrived(), r.Backlog() == 0
		if !idle {
			return false, nil
		}
		err := r.collect(ctx)
		return r.arrived() == arrived, err
	})
}
