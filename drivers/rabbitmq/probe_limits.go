package rabbitmq

import (
	"context"
	"maps"
	"slices"
	"time"

	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	// spareDeliveries is how far past any delivery limit, or the default of 20, a message must come to be in a loop.
	spareDeliveries = 10
	defaultLimit    = 20
	// spareFilling is how far past its limit a queue is filled, as a quorum queue takes a few more than that.
	spareFilling = 10
	fillingBytes = 8 << 10
	// limitPatience is how long after its time a limit may take to act.
	limitPatience = 15 * time.Second
)

func (p *prober) loops(w *walk) bool {
	return w.deliveries >= max(int(setting(p.queues[w.queue()].inForce, "delivery-limit", int64(0))), defaultLimit)+spareDeliveries
}

func (p *prober) giveBack(w *walk, a arrival) error {
	if p.loops(w) {
		return a.Ack(false)
	}
	return a.Reject(true)
}

func (p *prober) nackBack(w *walk, a arrival) error {
	if p.loops(w) {
		return a.Ack(false)
	}
	return a.Nack(false, true)
}

// byNack follows the label of a trip in which basic.nack made a difference.
const byNack = " (basic.nack)"

// poison gives a message back until it comes no more, or has come too often.
func (p *prober) poison(ctx context.Context) error {
	var first, rest, counted []*way
	for _, q := range p.pick(func(q *queue) bool { return q.kind != streamKind }) {
		first = append(first, p.ways[q.name][0])
	}
	enter := func(w *way, trip topo.Fate) { p.seen.Poison.Set(w.queue(), p.labelOf(w), trip) }
	err := p.giveBackAll(ctx, first, p.giveBack, func(w *way, trip topo.Fate) {
		if enter(w, trip); trip.Deliveries > 0 { // the key matters only where the message leaves
			rest, counted = append(rest, p.ways[w.queue()][1:]...), append(counted, w)
		}
	})
	if err == nil {
		err = p.giveBackAll(ctx, rest, p.giveBack, enter)
	}
	if err != nil {
		return err
	}
	return p.giveBackAll(ctx, counted, p.nackBack, func(w *way, trip topo.Fate) {
		if trip.End == topo.EndLoops && p.queues[w.queue()].inForce["delivery-limit"] != nil {
			trip.Flaw = topo.FlawNackLoops
		}
		if rejected := p.seen.Poison[w.queue()][p.labelOf(w)]; trip.End != rejected.End || trip.Deliveries != rejected.Deliveries {
			p.seen.Poison.Set(w.queue(), p.labelOf(w)+byNack, trip)
		}
	})
}

func (p *prober) giveBackAll(ctx context.Context, ways []*way, answer answer, enter func(*way, topo.Fate)) error {
	p.doing("giving back %d messages again and again", len(ways))
	walks, err := p.newWalker(answer).send(ctx, ways)
	if err != nil {
		return err
	}
	trips, err := p.conclude(ctx, slices.DeleteFunc(slices.Clone(walks), p.loops))
	for _, w := range walks {
		trip, left := trips[w]
		switch {
		case !left:
			trip.End = topo.EndLoops
		case w.deliveries == 0:
			trip = unknown("a second message did not reach it as the first had")
		case w.onward == nil && p.queues[w.queue()].delays():
			trip = unknown("the queue delays each delivery")
		default:
			trip.Deliveries = p.deliveriesOf(w)
		}
		enter(w.way, trip)
	}
	return err
}

// deliveriesOf adds to those that were counted what the lab took off the limit.
func (p *prober) deliveriesOf(w *walk) int {
	limit := setting(p.queues[w.queue()].inForce, "delivery-limit", int64(0))
	if int64(w.deliveries) < limit {
		return w.deliveries
	}
	return w.deliveries + int(p.loaded.scale.DeliveryLimit(limit)-limit)
}

// unattended runs a trial on queues that have no consumer meanwhile. It takes several at a time, but none
// beside one that its messages must pass or would enter next.
func (p *prober) unattended(ctx context.Context, queues []*queue, try func(round []*queue, ways []*way) error) error {
	for len(queues) > 0 {
		var round, later []*queue
		var ways []*way
		taken, needed := map[string]bool{}, map[string]bool{}
		for _, q := range queues {
			own, near := slices.DeleteFunc(slices.Clone(p.ways[q.name]), func(w *way) bool { return slices.Index(w.path, q.name) < len(w.path)-1 }), []string{}
			for _, w := range own {
				near = append(near, w.path...)
				for _, next := range w.next {
					near = append(near, next.queue())
				}
			}
			if needed[q.name] || slices.ContainsFunc(near, func(name string) bool { return taken[name] }) {
				later = append(later, q)
				continue
			}
			round, ways, taken[q.name] = append(round, q), append(ways, own...), true
			for _, name := range near {
				needed[name] = true
			}
		}
		if err := p.release(ctx, round...); err != nil {
			return err
		}
		if err := try(round, ways); err != nil {
			return err
		}
		queues = later
	}
	return nil
}

// comeBack attaches to some queues again, and takes what they still have.
func (p *prober) comeBack(ctx context.Context, queues []*queue) error {
	if err := p.catch(ctx, queues...); err != nil {
		return err
	}
	return p.settle(ctx)
}

// overflow puts a message in each queue, fills that past its limit, and then sends another.
func (p *prober) overflow(ctx context.Context) error {
	limited := p.pick(func(q *queue) bool {
		return q.kind != streamKind && sizeLimit(q, "max-length")+sizeLimit(q, "max-length-bytes") > 0
	})
	for _, q := range limited {
		at := slices.IndexFunc(p.fed[q.name], func(w *way) bool {
			return !p.queues[w.before.queue()].keepsDeadLetters() && !slices.Contains(w.before.path, q.name)
		})
		if at >= 0 && q.inForce["overflow"] == "reject-publish" {
			p.fed[q.name][at].asDeadLetter = true
			p.ways[q.name] = append(p.ways[q.name], p.fed[q.name][at])
		}
	}
	return p.unattended(ctx, limited, func(round []*queue, ways []*way) error {
		p.doing("filling %d queues past their limits", len(round))
		w := p.newWalker(ack)
		oldest, err := w.send(ctx, ways)
		if err != nil {
			return err
		}
		full, err := p.fill(ctx, round)
		if err != nil {
			return err
		}
		newest, err := w.send(ctx, ways)
		if err == nil {
			err = p.comeBack(ctx, round)
		}
		if err != nil {
			return err
		}
		for i, old := range oldest {
			if full[old.queue()] { // it turns away the new, and may dead-letter those
				oldest[i] = newest[i]
			}
		}
		return p.enterTrips(ctx, p.seen.Overflow, oldest, func(w *walk, trip *topo.Fate) {
			if full[w.queue()] && w.onward == nil {
				*trip = topo.Fate{End: topo.EndRefused}
				if w.asDeadLetter && w.deliveries == 0 {
					trip.Flaw = topo.FlawTurnsAway
				}
			}
		})
	})
}

// fill sends each queue more than its limit, and returns those that refused some.
func (p *prober) fill(ctx context.Context, queues []*queue) (full map[string]bool, err error) {
	full = map[string]bool{}
	for _, key := range []string{"max-length", "max-length-bytes"} {
		size := map[string]int64{"max-length": 1, "max-length-bytes": fillingBytes}[key]
		for sent := int64(0); ; sent++ {
			var names []string
			for _, q := range queues {
				if limit := sizeLimit(q, key); limit > 0 && !full[q.name] && sent < limit/size+spareFilling {
					names = append(names, q.name)
				}
			}
			if names == nil {
				break
			}
			refused, err := p.toEach(ctx, names, 0, int(size))
			if maps.Copy(full, refused); err != nil {
				return nil, err
			}
		}
	}
	return full, nil
}

// enterTrips notes the ends of messages that waited in a queue, which kept those that were delivered in the end.
func (p *prober) enterTrips(ctx context.Context, into topo.Fates, walks []*walk, amend func(*walk, *topo.Fate)) error {
	trips, err := p.conclude(ctx, slices.DeleteFunc(slices.Clone(walks), func(w *walk) bool { return w.deliveries > 0 }))
	for _, w := range walks {
		trip, left := trips[w]
		if !left {
			trip.End = topo.EndKept
		}
		amend(w, &trip)
		into.Set(w.queue(), p.labelOf(w.way), trip)
	}
	return err
}
