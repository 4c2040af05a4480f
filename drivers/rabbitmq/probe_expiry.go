package rabbitmq

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

const notInTime = "its limit had not acted when the lab stopped waiting"

// expire leaves a message in each queue that has a TTL, until the queue says that it is empty.
func (p *prober) expire(ctx context.Context) error {
	return p.unattended(ctx, p.pick(hasTTL), func(round []*queue, ways []*way) error {
		p.doing("letting messages expire in %d queues", len(round))
		walks, err := p.leaveToExpire(ctx, round, ways, ack)
		if err != nil {
			return err
		}
		return p.enterTrips(ctx, p.seen.Expired, walks, func(w *walk, trip *topo.Fate) {
			if trip.End == topo.EndDropped && len(p.loopOf(w.way)) == 1 {
				trip.Flaw = topo.FlawCycle
			}
			if w.deliveries > 0 {
				*trip = unknown(notInTime)
			}
		})
	})
}

func (p *prober) leaveToExpire(ctx context.Context, queues []*queue, ways []*way, answer answer) ([]*walk, error) {
	walks, err := p.newWalker(answer).send(ctx, ways)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, q := range queues {
		names = append(names, q.name)
	}
	// A dead letter has no confirm. One of these has, and enters behind it.
	if _, err := p.toEach(ctx, names, 0, 1); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(limitPatience)
	for busy := true; busy && time.Now().Before(deadline); { // in a loop, a message can enter a queue that was empty
		busy = false
		for _, q := range queues {
			err := wait.Until(ctx, func() (bool, error) {
				n, err := p.counter.countOn(ctx, nil, q, q.name)
				busy = busy || n.ready > 0
				return n.ready == 0 || time.Now().After(deadline), err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return walks, p.comeBack(ctx, queues)
}

// circle leaves a message in each loop of queues that all have a TTL. The broker drops one that comes round unrejected.
func (p *prober) circle(ctx context.Context) error {
	var ways []*way
	looped := map[string]bool{}
	for _, w := range p.waysInto(p.pick(func(q *queue) bool { return p.seen.Expired[q.name] != nil })) {
		if loop := p.loopOf(w); w.before == nil && len(loop) > 1 {
			ways = append(ways, w)
			for _, name := range loop {
				looped[name] = true
			}
		}
	}
	queues := p.pick(func(q *queue) bool { return looped[q.name] })
	if err := p.release(ctx, queues...); err != nil || ways == nil {
		return err
	}
	p.doing("letting %d messages expire round a loop", len(ways))
	began := time.Now()
	walks, err := p.leaveToExpire(ctx, queues, ways, ack)
	for _, w := range walks {
		if trip := p.seen.Expired[w.queue()][p.labelOf(w.way)]; w.deliveries == 0 && w.onward == nil && !w.later {
			trip.Flaw, trip.Loop = topo.FlawCycle, p.loopOf(w.way)
			p.seen.Expired.Set(w.queue(), p.labelOf(w.way), trip)
		} else if time.Since(began) > limitPatience {
			p.seen.Expired.Set(w.queue(), p.labelOf(w.way), unknown(notInTime))
		}
	}
	return err
}

// circlePoison lets a message run out of deliveries in each quorum queue of a retry loop. That is no reject
// either, so the broker may drop it on its way back.
func (p *prober) circlePoison(ctx context.Context) error {
	var ways []*way
	waiting := map[string]bool{}
	for _, w := range p.waysInto(p.pick(func(q *queue) bool { return q.kind == quorumKind && !hasTTL(q) && !q.delays() })) {
		if loop := p.loopOf(w); w.before == nil && loop != nil {
			ways = append(ways, w)
			for _, name := range loop[:len(loop)-1] {
				waiting[name] = true
			}
		}
	}
	queues := p.pick(func(q *queue) bool { return waiting[q.name] })
	if err := p.release(ctx, queues...); err != nil || ways == nil {
		return err
	}
	p.doing("letting %d messages run out of deliveries in a retry loop", len(ways))
	walks, err := p.leaveToExpire(ctx, queues, ways, p.giveBack)
	for _, w := range walks {
		if w.deliveries > 0 && !p.loops(w) && w.onward == nil && !w.later && !p.queues[w.queue()].keepsDeadLetters() {
			p.seen.Circled.Set(w.queue(), p.labelOf(w.way), topo.Fate{End: topo.EndDropped, Deliveries: p.deliveriesOf(w), Loop: p.loopOf(w.way)})
		}
	}
	return err
}
