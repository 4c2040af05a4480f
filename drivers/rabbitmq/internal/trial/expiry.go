package trial

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/consume"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// expiryTrial lets messages expire.
type expiryTrial struct {
	counter *consume.Counter
	site    *site
	catcher *catcher
	known   *pathSet
	courier *courier
}

// expire leaves a message in each queue that has a TTL, until the queue says that it is empty.
func (t *expiryTrial) expire(ctx context.Context) error {
	return t.courier.unattended(ctx, t.site.pick(hasTTL), func(round []*queue.Queue, paths []*path) error {
		t.site.Doing("letting messages expire in %d queues", len(round))
		walks, err := t.leaveToExpire(ctx, round, paths, ack)
		if err != nil {
			return err
		}
		return t.courier.enterFates(ctx, t.site.Seen.Expired, walks, func(w *walk, fate *topology.Fate) {
			if fate.End == topology.EndDropped && len(t.known.loopOf(w.path)) == 1 {
				fate.Flaw = topology.FlawCycle
			}
			if w.deliveries > 0 {
				*fate = kit.Unknown(kit.NotInTime)
			}
		})
	})
}

func (t *expiryTrial) leaveToExpire(ctx context.Context, queues []*queue.Queue, paths []*path, answer answer) ([]*walk, error) {
	walks, err := t.courier.newWalker(answer).send(ctx, paths)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, q := range queues {
		names = append(names, q.Name)
	}
	// A dead letter has no confirm. One of these has, and enters behind it.
	if _, err := t.catcher.toEach(ctx, names, 0, 1); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(kit.Patience)
	for busy := true; busy && time.Now().Before(deadline); { // in a loop, a message can enter a queue that was empty
		busy = false
		for _, q := range queues {
			_, err := kit.AwaitLimit(ctx, deadline, func() (bool, error) {
				n, err := t.counter.CountOn(ctx, nil, q, q.Name)
				busy = busy || n.Ready > 0
				return n.Ready == 0, err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return walks, t.courier.comeBack(ctx, queues)
}

// circle leaves a message in each loop of queues that all have a TTL. The broker drops one that comes round unrejected.
func (t *expiryTrial) circle(ctx context.Context) error {
	var paths []*path
	looped := map[string]bool{}
	for _, w := range t.known.pathsInto(t.site.pick(func(q *queue.Queue) bool { return t.site.Seen.Expired[q.Name] != nil })) {
		if loop := t.known.loopOf(w); w.before == nil && len(loop) > 1 {
			paths = append(paths, w)
			for _, name := range loop {
				looped[name] = true
			}
		}
	}
	queues := t.site.pick(func(q *queue.Queue) bool { return looped[q.Name] })
	if err := t.catcher.release(ctx, queues...); err != nil || paths == nil {
		return err
	}
	t.site.Doing("letting %d messages expire round a loop", len(paths))
	began := time.Now()
	walks, err := t.leaveToExpire(ctx, queues, paths, ack)
	for _, w := range walks {
		if fate := t.site.Seen.Expired[w.queue()][t.known.labelOf(w.path)]; w.deliveries == 0 && w.onward == nil && !w.later {
			fate.Flaw, fate.Loop = topology.FlawCycle, t.known.loopOf(w.path)
			t.site.Seen.Expired.Set(w.queue(), t.known.labelOf(w.path), fate)
		} else if time.Since(began) > kit.Patience {
			t.site.Seen.Expired.Set(w.queue(), t.known.labelOf(w.path), kit.Unknown(kit.NotInTime))
		}
	}
	return err
}

// circlePoison lets a message run out of deliveries in each quorum queue of a retry loop. That is no reject
// either, so the broker may drop it on its way back.
func (t *expiryTrial) circlePoison(ctx context.Context) error {
	var paths []*path
	waiting := map[string]bool{}
	for _, w := range t.known.pathsInto(t.site.pick(func(q *queue.Queue) bool { return q.Kind == queue.Quorum && !hasTTL(q) && !q.Delays() })) {
		if loop := t.known.loopOf(w); w.before == nil && loop != nil {
			paths = append(paths, w)
			for _, name := range loop[:len(loop)-1] {
				waiting[name] = true
			}
		}
	}
	queues := t.site.pick(func(q *queue.Queue) bool { return waiting[q.Name] })
	if err := t.catcher.release(ctx, queues...); err != nil || paths == nil {
		return err
	}
	t.site.Doing("letting %d messages run out of deliveries in a retry loop", len(paths))
	walks, err := t.leaveToExpire(ctx, queues, paths, t.site.giveBack)
	for _, w := range walks {
		if w.deliveries > 0 && !t.site.loops(w) && w.onward == nil && !w.later && !t.site.queues[w.queue()].KeepsDeadLetters() {
			t.site.Seen.Circled.Set(w.queue(), t.known.labelOf(w.path), topology.Fate{End: topology.EndDropped, Deliveries: t.site.deliveriesOf(w), Loop: t.known.loopOf(w.path)})
		}
	}
	return err
}
