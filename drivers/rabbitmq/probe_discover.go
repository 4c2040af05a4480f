package rabbitmq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

// mostWays bounds the keys that a queue is tried with, beyond those of its own bindings and those that take a new turn.
const mostWays = 32

// discover publishes down each binding, and then rejects in each queue what has entered it, until no message
// enters a queue with a new key. That finds the ways for the other trials.
func (p *prober) discover(ctx context.Context) error {
	fresh, err := p.publishSamples(ctx)
	if err != nil {
		return err
	}
	trips := map[*way]topo.Fate{}
	for len(fresh) > 0 {
		fresh = slices.DeleteFunc(fresh, func(w *way) bool { return p.queues[w.queue()].kind == streamKind })
		p.doing("rejecting %d messages", len(fresh))
		walks, err := p.newWalker(reject).send(ctx, fresh)
		if err != nil {
			return err
		}
		ended, err := p.conclude(ctx, walks)
		if err != nil {
			return err
		}
		fresh = nil
		for _, w := range walks {
			if trips[w.way] = ended[w]; w.deliveries == 0 {
				trips[w.way] = unknown("a second message did not reach it as the first had")
			}
			for _, next := range inOrder(w.onward) {
				known, isNew := p.enter(w.start, w.way, next, false)
				p.fed[next.queue] = append(p.fed[next.queue], newWay(w.start, w.way, next))
				if w.next = append(w.next, known); isNew {
					fresh = append(fresh, known)
				}
			}
		}
	}
	p.dropGuesses()
	for _, w := range p.waysInto(p.pick(func(q *queue) bool { return q.kind != streamKind })) {
		trip := trips[w]
		trip.Loop = p.loopOf(w)
		p.seen.Rejected.Set(w.queue(), p.labelOf(w), trip)
	}
	return nil
}

func inOrder(stops []stop) []stop {
	return slices.SortedFunc(slices.Values(stops), func(a, b stop) int { return cmp.Compare(a.queue, b.queue) })
}

// publishSamples notes where each exchange takes its samples, and returns the first ways into the queues.
func (p *prober) publishSamples(ctx context.Context) (fresh []*way, err error) {
	open := map[string]bool{}
	for _, x := range p.loaded.Exchanges {
		open[x.Name] = !x.Internal.On()
	}
	var starts []*way
	for _, name := range slices.Sorted(maps.Keys(p.table.Exchanges)) {
		x := p.table.Exchanges[name]
		if builtIn(name) {
			open[name] = len(x.Bindings) > 0 && !strings.HasPrefix(name, "amq.rabbitmq.")
		}
	}
	p.table.Closed = func(next string) bool { return !open[next] || !route.Foreseeable(p.table.Exchanges[next].Type) }
	for _, name := range slices.Sorted(maps.Keys(open)) {
		if x := p.table.Exchanges[name]; open[name] && x != nil && (route.Foreseeable(x.Type) || route.Picks(x.Type)) {
			p.seen.Destinations[name] = topo.Destination{Type: x.Type, Unseen: p.unseen[name], Routes: map[string][]string{}}
			for _, sample := range p.table.Samples(name) {
				starts = append(starts, &way{start: sample})
			}
		}
	}
	p.doing("publishing %d messages, one down each binding", len(starts))
	walks, err := p.newWalker(ack).send(ctx, starts)
	if err != nil {
		return nil, err
	}
	for _, w := range walks {
		reached := []string{}
		for _, at := range inOrder(w.onward) {
			reached = append(reached, at.queue)
		}
		reached = p.widen(w, reached)
		if len(reached) > 0 || w.confirmed && !p.unseen[w.start.Exchange] {
			p.seen.Destinations[w.start.Exchange].Routes[w.start.String()] = reached
		}
	}
	if fresh, err = p.openSideDoors(ctx, starts); err != nil {
		return nil, err
	}
	// A queue is tried with the keys of its own bindings, and then with the other keys that the file has. One that
	// the lab made up for another queue serves only where there is no better.
	for choice := range 3 {
		for _, w := range walks {
			for _, at := range inOrder(w.onward) {
				own := choice == 0 && slices.Contains(w.start.For, at.queue)
				if own || choice == 1 && !w.start.Invented || choice == 2 && p.ways[at.queue] == nil {
					if known, isNew := p.enter(w.start, nil, at, own); isNew {
						fresh = append(fresh, known)
					}
				}
			}
		}
	}
	for _, q := range p.pick(func(q *queue) bool { return p.ways[q.name] == nil }) {
		direct, _ := p.enter(&route.Sample{Key: q.name, Invented: true}, nil, stop{q.name, "", q.name}, true)
		fresh = append(fresh, direct)
	}
	return fresh, nil
}

func newWay(start *route.Sample, before *way, at stop) *way {
	w := &way{start: start, before: before, path: []string{at.queue}, exchange: at.exchange, key: at.key}
	if before != nil {
		w.path = append(slices.Clone(before.path), at.queue)
	}
	return w
}

// enter returns the way that stands for a message at a stop, which is a new one if none is like it.
func (p *prober) enter(start *route.Sample, before *way, at stop, own bool) (_ *way, isNew bool) {
	w := newWay(start, before, at)
	label := [2]string{at.queue, p.labelOf(w)}
	if like := p.labelled[label]; like != nil {
		return like, false
	}
	turns := [2]string{at.queue, p.table.Turns(at.queue, at.key, start.Headers)}
	if like := p.turning[turns]; like != nil && !own && len(p.ways[at.queue]) >= mostWays {
		return like, false
	}
	p.ways[at.queue], p.labelled[label], p.turning[turns] = append(p.ways[at.queue], w), w, w
	return w, true
}

// anyKey labels the one way into a queue whose dead letters go the same way whatever their key.
const anyKey = "any key"

func (p *prober) labelOf(w *way) string {
	switch q := p.queues[w.queue()]; {
	case w.asDeadLetter:
		return "a dead letter"
	case q.inForce["dead-letter-exchange"] == nil:
		return anyKey
	case q.inForce["dead-letter-routing-key"] != nil:
		return route.Label(anyKey, w.start.Headers)
	}
	return route.Label(w.key, w.start.Headers)
}

// dropGuesses forgets a key that the lab made up for a dead-letter exchange's binding, where dead letters show which
// keys really come that way. A waiting queue that is bound to "#" would else seem to lose messages that it never gets.
func (p *prober) dropGuesses() {
	dropped := map[*way]bool{}
	first := func(w *way) *way {
		for w.before != nil {
			w = w.before
		}
		return w
	}
	for _, guess := range p.waysInto(p.pick(func(*queue) bool { return true })) {
		if guess.before != nil || !guess.start.Invented {
			continue
		}
		shows := func(known *way) bool {
			same := func(b route.Binding) bool {
				return b.To == known.queue() && b.Takes(known.exchange, route.Message{Key: known.key, Headers: known.start.Headers})
			}
			// What comes back from a wait enters where publishers do, and they may use other keys.
			retried := hasTTL(p.queues[known.before.queue()]) && (known.before.before != nil || !hasTTL(p.queues[guess.queue()]))
			return first(known).queue() != guess.queue() && !dropped[first(known)] &&
				(guess.exchange == "" || !retried && slices.ContainsFunc(guess.start.Follows, same))
		}
		bearsOut := func(known *way) bool { return shows(known) && p.labelOf(known) == p.labelOf(guess) }
		dropped[guess] = slices.ContainsFunc(p.fed[guess.queue()], shows) && !slices.ContainsFunc(p.fed[guess.queue()], bearsOut)
	}
	for _, name := range p.names {
		ways := p.ways[name]
		if left := slices.DeleteFunc(slices.Clone(ways), func(w *way) bool { return dropped[first(w)] }); len(left) > 0 {
			if len(left) < len(ways) {
				p.seen.Changed = append(p.seen.Changed, "The lab guessed that "+name+" gets only the keys that dead letters bring, and made up no others for it.")
			}
			p.ways[name] = left
		}
	}
}

// loopOf lists the queues through which a rejected message came back, if it needs nothing but time to pass them.
func (p *prober) loopOf(from *way) []string {
	visited := map[*way]bool{}
	var search func(w *way) []string
	search = func(w *way) []string {
		for _, next := range w.next {
			if next.queue() == from.queue() {
				return []string{next.queue()}
			}
			if !visited[next] && hasTTL(p.queues[next.queue()]) {
				visited[next] = true
				if rest := search(next); rest != nil {
					return append([]string{next.queue()}, rest...)
				}
			}
		}
		return nil
	}
	return search(from)
}
