package trial

import (
	"context"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	// spareDeliveries is how far past any delivery limit, or the default of 20, a message must come to be in a loop.
	spareDeliveries = 10
	defaultLimit    = 20
	// spareFilling is how far past its limit a queue is filled, as a quorum queue takes a few more than that.
	spareFilling = 10
	fillingBytes = 8 << 10
)

// byNack follows the label of a fate in which basic.nack made a difference.
const byNack = " (basic.nack)"

// limitTrial takes classic and quorum queues past their limits on deliveries and size.
type limitTrial struct {
	site    *site
	catcher *catcher
	known   *pathSet
	courier *courier
}

// poison gives a message back until it comes no more, or has come too often.
func (t *limitTrial) poison(ctx context.Context) error {
	var first, rest, counted []*path
	for _, q := range t.site.pick(func(q *queue.Queue) bool { return q.Kind != queue.Stream }) {
		first = append(first, t.known.into[q.Name][0])
	}
	enter := func(w *path, fate topology.Fate) { t.site.Seen.Poison.Set(w.queue(), t.known.labelOf(w), fate) }
	err := t.giveBackAll(ctx, first, t.site.giveBack, func(w *path, fate topology.Fate) {
		enter(w, fate)
		if fate.Deliveries > 0 { // the key matters only where the message leaves
			rest, counted = append(rest, t.known.into[w.queue()][1:]...), append(counted, w)
		}
	})
	if err == nil {
		err = t.giveBackAll(ctx, rest, t.site.giveBack, enter)
	}
	if err != nil {
		return err
	}
	return t.giveBackAll(ctx, counted, t.site.nackBack, func(w *path, fate topology.Fate) {
		if fate.End == topology.EndLoops && t.site.queues[w.queue()].InForce["delivery-limit"] != nil {
			fate.Flaw = topology.FlawNackLoops
		}
		if rejected := t.site.Seen.Poison[w.queue()][t.known.labelOf(w)]; fate.End != rejected.End || fate.Deliveries != rejected.Deliveries {
			t.site.Seen.Poison.Set(w.queue(), t.known.labelOf(w)+byNack, fate)
		}
	})
}

func (t *limitTrial) giveBackAll(ctx context.Context, paths []*path, answer answer, enter func(*path, topology.Fate)) error {
	t.site.Doing("giving back %d messages again and again", len(paths))
	walks, err := t.courier.newWalker(answer).send(ctx, paths)
	if err != nil {
		return err
	}
	fates, err := t.courier.conclude(ctx, slices.DeleteFunc(slices.Clone(walks), t.site.loops))
	for _, w := range walks {
		fate, left := fates[w]
		switch {
		case !left:
			fate.End = topology.EndLoops
		case w.deliveries == 0:
			fate = kit.Unknown(kit.NotAsBefore)
		case w.onward == nil && t.site.queues[w.queue()].Delays():
			fate = kit.Unknown("the queue delays each delivery")
		default:
			fate.Deliveries = t.site.deliveriesOf(w)
		}
		enter(w.path, fate)
	}
	return err
}

// overflow puts a message in each queue, fills that past its limit, and then sends another.
func (t *limitTrial) overflow(ctx context.Context) error {
	limited := t.site.pick(func(q *queue.Queue) bool {
		return q.Kind != queue.Stream && sizeLimit(q, "max-length")+sizeLimit(q, "max-length-bytes") > 0
	})
	for _, q := range limited {
		at := slices.IndexFunc(t.known.fed[q.Name], func(w *path) bool {
			return !t.site.queues[w.before.queue()].KeepsDeadLetters() && !slices.Contains(w.before.queues, q.Name)
		})
		if at >= 0 && q.InForce["overflow"] == "reject-publish" {
			t.known.fed[q.Name][at].asDeadLetter = true
			t.known.into[q.Name] = append(t.known.into[q.Name], t.known.fed[q.Name][at])
		}
	}
	return t.courier.unattended(ctx, limited, func(round []*queue.Queue, paths []*path) error {
		t.site.Doing("filling %d queues past their limits", len(round))
		w := t.courier.newWalker(ack)
		oldest, err := w.send(ctx, paths)
		if err != nil {
			return err
		}
		full, err := t.fill(ctx, round)
		if err != nil {
			return err
		}
		newest, err := w.send(ctx, paths)
		if err == nil {
			err = t.courier.comeBack(ctx, round)
		}
		if err != nil {
			return err
		}
		for i, old := range oldest {
			if full[old.queue()] { // it turns away the new, and may dead-letter those
				oldest[i] = newest[i]
			}
		}
		return t.courier.enterFates(ctx, t.site.Seen.Overflow, oldest, func(w *walk, fate *topology.Fate) {
			if full[w.queue()] && w.onward == nil {
				*fate = topology.Fate{End: topology.EndRefused}
				if w.asDeadLetter && w.deliveries == 0 {
					fate.Flaw = topology.FlawTurnsAway
				}
			}
		})
	})
}

// fill sends each queue more than its limit, and returns those that refused some.
func (t *limitTrial) fill(ctx context.Context, queues []*queue.Queue) (full map[string]bool, err error) {
	full = map[string]bool{}
	for _, key := range []string{"max-length", "max-length-bytes"} {
		size := map[string]int64{"max-length": 1, "max-length-bytes": fillingBytes}[key]
		for sent := int64(0); ; sent++ {
			var names []string
			for _, q := range queues {
				if limit := sizeLimit(q, key); limit > 0 && !full[q.Name] && sent < limit/size+spareFilling {
					names = append(names, q.Name)
				}
			}
			if names == nil {
				break
			}
			refused, err := t.catcher.toEach(ctx, names, 0, int(size))
			maps.Copy(full, refused)
			if err != nil {
				return nil, err
			}
		}
	}
	return full, nil
}
