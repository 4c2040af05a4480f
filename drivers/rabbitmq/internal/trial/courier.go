package trial

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/consume"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// courier sends messages down paths, and says what became of them.
type courier struct {
	progress func(string)
	counter  *consume.Counter
	site     *site
	catcher  *catcher
	known    *pathSet
}

func (c *courier) newWalker(answer answer) *walker {
	w := &walker{catcher: c.catcher, first: c.catcher.numbered + 1, answer: answer}
	c.catcher.handle = w.take
	return w
}

// conclude says what became of messages that have left their queue, or should have.
func (c *courier) conclude(ctx context.Context, walks []*walk) (map[*walk]topology.Fate, error) {
	missing := slices.ContainsFunc(walks, func(w *walk) bool { return w.onward == nil && c.site.queues[w.queue()].KeepsDeadLetters() })
	kept := map[string]int64{}
	if missing {
		c.progress("waiting for the broker's count of the dead letters that it keeps")
		var err error
		if kept, err = c.counter.Totals(ctx); err == nil {
			err = c.catcher.settle(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	fates := map[*walk]topology.Fate{}
	for _, w := range walks {
		q, fate := c.site.queues[w.queue()], topology.Fate{End: topology.EndDropped}
		for _, next := range w.onward {
			fate.End, fate.To = topology.EndMoved, append(fate.To, next.queue)
		}
		fate.To = slices.Compact(slices.Sorted(slices.Values(fate.To)))
		switch exchange := q.InForce.Text("dead-letter-exchange"); {
		case w.onward != nil:
		case exchange != nil && c.site.unseen[*exchange]:
			fate = kit.Unknown("its dead letters go to an exchange that was left out")
		case q.KeepsDeadLetters() && kept[q.Name] > 0:
			fate = topology.Fate{End: topology.EndKept, Flaw: topology.FlawGivenUp}
		}
		fates[w] = fate
	}
	return fates, nil
}

// enterFates notes the ends of messages that waited in a queue, which kept those that were delivered in the end.
func (c *courier) enterFates(ctx context.Context, into topology.Fates, walks []*walk, amend func(*walk, *topology.Fate)) error {
	fates, err := c.conclude(ctx, slices.DeleteFunc(slices.Clone(walks), func(w *walk) bool { return w.deliveries > 0 }))
	for _, w := range walks {
		fate, left := fates[w]
		if !left {
			fate.End = topology.EndKept
		}
		amend(w, &fate)
		into.Set(w.queue(), c.known.labelOf(w.path), fate)
	}
	return err
}

// unattended runs a trial on queues that have no consumer meanwhile. It takes several at a time, but none
// beside one that its messages must pass or would enter next.
func (c *courier) unattended(ctx context.Context, queues []*queue.Queue, try func(round []*queue.Queue, paths []*path) error) error {
	for len(queues) > 0 {
		var round, later []*queue.Queue
		var paths []*path
		taken, needed := map[string]bool{}, map[string]bool{}
		for _, q := range queues {
			own, near := slices.DeleteFunc(slices.Clone(c.known.into[q.Name]), func(w *path) bool { return slices.Index(w.queues, q.Name) < len(w.queues)-1 }), []string{}
			for _, w := range own {
				near = append(near, w.queues...)
				for _, next := range w.next {
					near = append(near, next.queue())
				}
			}
			if needed[q.Name] || slices.ContainsFunc(near, func(name string) bool { return taken[name] }) {
				later = append(later, q)
				continue
			}
			round, paths, taken[q.Name] = append(round, q), append(paths, own...), true
			for _, name := range near {
				needed[name] = true
			}
		}
		if err := c.catcher.release(ctx, round...); err != nil {
			return err
		}
		if err := try(round, paths); err != nil {
			return err
		}
		queues = later
	}
	return nil
}

// comeBack attaches to some queues again, and takes what they still have.
func (c *courier) comeBack(ctx context.Context, queues []*queue.Queue) error {
	if err := c.catcher.catch(ctx, queues...); err != nil {
		return err
	}
	return c.catcher.settle(ctx)
}
