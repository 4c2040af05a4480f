package rabbitmq

import (
	"context"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

// way is how to get a message with a given key into a queue: a publish, and a reject in each queue before it.
type way struct {
	start        *route.Sample
	before       *way     // or nil
	path         []string // the queues that it passes, this one last
	exchange     string   // by which it enters
	key          string
	next         []*way // where a reject takes it
	asDeadLetter bool   // it only shows what a full queue does with one
}

func (w *way) queue() string { return w.path[len(w.path)-1] }

// walk is what became of a message on one way.
type walk struct {
	*way
	confirmed  bool   // of a way with no path
	deliveries int    // from the last queue of its path
	onward     []stop // where that queue dead-lettered it to
	later      bool   // it was seen again after that
}

// stop is a queue that a message entered.
type stop struct{ queue, exchange, key string }

// parcel is one message, whose copies walk several ways of the same start and length. Queues that share a
// binding would else each get the messages of all the others.
type parcel struct {
	walks   []*walk
	ends    map[string]*walk // by the trail of the path
	through map[string]bool  // the trails on which a copy is rejected, to get further
}

// trail names a path by as much as x-death tells of it.
func trail(path []string) string {
	if len(path) == 0 {
		return ""
	}
	return strings.Join(append(slices.Sorted(slices.Values(path)), path[len(path)-1]), "\x00")
}

func (p *parcel) add(w *walk) {
	p.walks, p.ends[trail(w.path)] = append(p.walks, w), w
	for end := 1; end < len(w.path); end++ {
		p.through[trail(w.path[:end])] = true
	}
}

// wave is how many walks are under way at once. A queue hands a channel 200 before it makes the rest wait,
// and what waits counts towards its limits.
const wave = 64

// answer says what a worker does with a message in the last queue of its path.
type answer func(w *walk, a arrival) error

func ack(_ *walk, a arrival) error    { return a.Ack(false) }
func reject(_ *walk, a arrival) error { return a.Reject(false) }

// walker keeps the messages of one trial. Their numbers go on from those of the trial before.
type walker struct {
	*catcher
	first   int64
	parcels []*parcel
	answer  answer
}

func (p *prober) newWalker(answer answer) *walker {
	w := &walker{catcher: p.catcher, first: p.numbered + 1, answer: answer}
	p.handle = w.take
	return w
}

// send sends a message down each way, and returns when all have come to rest.
func (w *walker) send(ctx context.Context, ways []*way) (walks []*walk, err error) {
	type kin struct {
		start  *route.Sample
		length int
	}
	kinOf, places := func(w *walk) kin { return kin{w.start, len(w.path)} }, map[kin]int{}
	for _, way := range ways {
		one := &walk{way: way}
		if _, known := places[kinOf(one)]; !known {
			places[kinOf(one)] = len(places)
		}
		walks = append(walks, one)
	}
	byKin := slices.SortedStableFunc(slices.Values(walks), func(a, b *walk) int { return places[kinOf(a)] - places[kinOf(b)] })
	for some := range slices.Chunk(byKin, wave) {
		sent := len(w.parcels)
		for i, one := range some {
			if i == 0 || kinOf(one) != kinOf(some[i-1]) || w.parcels[len(w.parcels)-1].ends[trail(one.path)] != nil {
				w.parcels = append(w.parcels, &parcel{ends: map[string]*walk{}, through: map[string]bool{}})
			}
			w.parcels[len(w.parcels)-1].add(one)
		}
		if err := w.post(ctx, w.parcels[sent:]); err != nil {
			return nil, err
		}
	}
	if len(ways) == 0 {
		return nil, nil
	}
	return walks, w.settle(ctx)
}

// post publishes one wave, and follows it until the queues on its paths are idle.
func (w *walker) post(ctx context.Context, parcels []*parcel) (err error) {
	confirms := make([]*amqp.DeferredConfirmation, len(parcels))
	for i, p := range parcels {
		start := p.walks[0].start
		w.numbered++
		if confirms[i], err = w.publish(start.Exchange, start.Key, start.Headers, w.numbered, 1); err != nil {
			return err
		}
		for _, one := range p.walks {
			busy := one.path
			if busy == nil {
				busy = start.For
			}
			for _, name := range busy {
				w.disturbances[name] = true
			}
		}
	}
	for i, p := range parcels {
		if p.walks[0].confirmed, err = w.confirmed(ctx, confirms[i]); err != nil {
			return err
		}
	}
	return w.calm(ctx)
}

// take knows a copy's path by where it has been dead-lettered. It acks the copies that are on no way.
func (w *walker) take(a arrival) error {
	index := a.number() - w.first
	if index < 0 || index >= int64(len(w.parcels)) {
		return a.Ack(false)
	}
	sent := w.parcels[index]
	var died []string // the latest last
	for _, death := range describe(a.RoutingKey, a.Headers, nil).Deaths {
		died = append(died, slices.Repeat([]string{death.Queue}, death.Count)...)
	}
	here, length := trail(append(slices.Clone(died), a.queue)), len(sent.walks[0].path)
	switch {
	case len(died) > length:
		for _, one := range sent.walks {
			one.later = one.later || !slices.ContainsFunc(one.path, func(name string) bool { return !slices.Contains(died, name) })
		}
	case sent.ends[trail(died)] != nil:
		one := sent.ends[trail(died)]
		one.onward = append(one.onward, stop{a.queue, a.Exchange, a.RoutingKey})
	case len(died) > 0 && !sent.through[trail(died)]:
	case sent.through[here]:
		return a.Reject(false)
	case sent.ends[here] != nil:
		sent.ends[here].deliveries++
		return w.answer(sent.ends[here], a)
	}
	return a.Ack(false)
}

// conclude says what became of messages that have left their queue, or should have.
func (p *prober) conclude(ctx context.Context, walks []*walk) (map[*walk]topo.Fate, error) {
	missing := slices.ContainsFunc(walks, func(w *walk) bool { return w.onward == nil && p.queues[w.queue()].keepsDeadLetters() })
	kept := map[string]int64{}
	if missing {
		p.progress("waiting for the broker's count of the dead letters that it keeps")
		var err error
		if kept, err = p.counter.totals(ctx); err == nil {
			err = p.settle(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	trips := map[*walk]topo.Fate{}
	for _, w := range walks {
		q, trip := p.queues[w.queue()], topo.Fate{End: topo.EndDropped}
		for _, next := range w.onward {
			trip.End, trip.To = topo.EndMoved, append(trip.To, next.queue)
		}
		trip.To = slices.Compact(slices.Sorted(slices.Values(trip.To)))
		switch exchange := q.inForce.text("dead-letter-exchange"); {
		case w.onward != nil:
		case exchange != nil && p.unseen[*exchange]:
			trip = unknown("its dead letters go to an exchange that was left out")
		case q.keepsDeadLetters() && kept[q.name] > 0:
			trip = topo.Fate{End: topo.EndKept, Flaw: topo.FlawGivenUp}
		}
		trips[w] = trip
	}
	return trips, nil
}

func unknown(why string) topo.Fate { return topo.Fate{End: topo.EndUnknown, Why: why} }
