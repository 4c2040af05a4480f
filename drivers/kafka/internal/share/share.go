// Package share is the target kafka-share, on which a queue is a share group.
//
// Its members speak the protocol themselves. Neither franz-go nor Kafka's own client can leave a record unanswered and
// ask for more: the one accepts it at the next poll, and the other throws.
package share

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/cell"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// Kind returns share groups as a kind of group.
func Kind() cell.Kind {
	return cell.Kind{
		Target: drivers.Target{
			Name: "kafka-share", Summary: "a share group on its topics",
			Traits: drivers.Keeps | drivers.Competing | drivers.Replicated | drivers.Log,
		},
		Supports: supports,
		Open:     open,
	}
}

func supports(plan drivers.Plan, topics cell.Topics) error {
	var lacks kit.Lacks
	patterns := func(of []string) {
		lacks.Unsupported(slices.ContainsFunc(of, topics.IsPattern), "A share group subscribes to topics by name, and takes no pattern.")
	}
	for _, queue := range plan.QueueStates() {
		patterns(queue.Topics)
		lacks.Unsupported(queue.SingleActive, "A share group gives records to all of its members.")
	}
	for _, consumer := range slices.Concat(plan.Consumers, plan.Fetches) {
		patterns(consumer.Topics)
		lacks.Unsupported(consumer.Uses.DelayedRequeue, "A share group's release has no delay.")
	}
	return lacks.Err()
}

// groups is one cell's share groups.
type groups struct {
	cell *cell.Cell
	life context.Context // ends with the session
	end  context.CancelFunc

	mu   sync.Mutex
	byID map[string]*group
}

func open(c *cell.Cell) (cell.Groups, error) {
	if v, err := semver.NewVersion(c.Version); err == nil && v.Major() == 4 && v.Minor() < 2 {
		return nil, drivers.Skipped("Before Kafka 4.2 share groups are a preview, which the lab does not turn on.")
	}
	gs := &groups{cell: c, byID: map[string]*group{}}
	gs.life, gs.end = context.WithCancel(context.Background())
	return gs, nil
}

// of returns a group, which is new if nothing has named it yet.
func (gs *groups) of(spec *cell.Group) *group {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byID[spec.ID] == nil {
		gs.byID[spec.ID] = newGroup(gs.cell, spec)
	}
	return gs.byID[spec.ID]
}

func (gs *groups) all() []*group {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	return slices.Collect(maps.Values(gs.byID))
}

func (gs *groups) Declare(ctx context.Context, spec *cell.Group, start wire.Offsets) (drivers.Limits, error) {
	return gs.of(spec).declare(ctx, spec, start)
}

func (gs *groups) Subscribe(ctx context.Context, spec *cell.Group, consumer drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	m, err := gs.join(ctx, spec, consumer, false, handle)
	if err != nil {
		return nil, err
	}
	go m.Run()
	return m, nil
}

// Fetch holds the handler back until the member has all that it will get, so that a record which the handler
// releases does not come again in the same fetch.
func (gs *groups) Fetch(ctx context.Context, spec *cell.Group, consumer drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error) {
	consumer.StopAfter, consumer.Prefetch = count, 0
	m, err := gs.join(ctx, spec, consumer, true, handle)
	if err != nil {
		return nil, err
	}
	err = kit.Until(ctx, func() (bool, error) { return m.hasAll(ctx) })
	if err == nil {
		err = m.withdraw(ctx)
	}
	if err == nil {
		go m.Run()
		err = m.Drain(ctx)
	}
	if err != nil {
		m.end()
		return nil, err
	}
	return m, nil
}

// join returns once every member has taken up its part of the assignment that includes the new one.
func (gs *groups) join(ctx context.Context, spec *cell.Group, consumer drivers.Consumer, gathers bool, handle drivers.Handler) (*member, error) {
	g := gs.of(spec)
	m, err := newMember(gs, g, spec.Topics, consumer, gathers, handle)
	if err != nil {
		return nil, err
	}
	gs.cell.Call("ShareGroupHeartbeat", "%s joins %s, for %v", consumer.Name, spec.ID, spec.Topics)
	if consumer.AutoAck {
		gs.cell.Evidence.Emulated("accept each record as it arrives")
	}
	err = wire.Patiently(ctx, func() error { return m.inTurn(ctx, m.heartbeat) })
	if err == nil {
		g.add(m)
		err = kit.Until(ctx, func() (bool, error) {
			roll, err := g.balance(ctx)
			return roll.balanced, err
		})
	}
	if err == nil {
		err = m.inTurn(ctx, m.findStarts)
	}
	if err != nil {
		m.end()
		return nil, err
	}
	go m.poll()
	return m, nil
}

func (gs *groups) Prospects(ctx context.Context, spec *cell.Group) (func(wire.Partition, int64) drivers.Prospect, error) {
	g := gs.of(spec)
	states, err := g.readStates(ctx, spec.Topics)
	if err != nil {
		return nil, err
	}
	buffered := g.buffered()
	return func(p wire.Partition, offset int64) drivers.Prospect {
		if buffered[position{p, offset}] {
			return drivers.Buffered
		}
		return g.prospect(states[p], position{p, offset})
	}, nil
}

func (gs *groups) Delete(ctx context.Context, spec *cell.Group) error {
	if gs.life.Err() == nil {
		gs.cell.Call("DeleteGroups", "%s", spec.ID)
	}
	deleted, err := kadm.NewClient(gs.cell.Admin).DeleteGroup(ctx, spec.ID)
	if err := wire.Refusal(cmp.Or(err, deleted.Err)); err != nil {
		return err
	}
	gs.of(spec).closeIdleSessions()
	gs.mu.Lock()
	defer gs.mu.Unlock()
	delete(gs.byID, spec.ID)
	return nil
}

func (gs *groups) Close(ctx context.Context) error {
	gs.end()
	var errs []error
	for _, g := range gs.all() {
		errs = append(errs, g.close(ctx))
	}
	return errors.Join(errs...)
}
