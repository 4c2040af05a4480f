package trial

import (
	"context"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// walk is what became of a message on one path.
type walk struct {
	*path
	confirmed  bool   // of a path that has no queues yet
	deliveries int    // from the last queue of its path
	onward     []stop // where that queue dead-lettered it to
	later      bool   // it was seen again after that
}

// parcel is one message, whose copies walk several paths of the same start and length. Queues that share a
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
	p.walks, p.ends[trail(w.queues)] = append(p.walks, w), w
	for end := 1; end < len(w.queues); end++ {
		p.through[trail(w.queues[:end])] = true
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
	catcher *catcher
	first   int64
	parcels []*parcel
	answer  answer
}

// send sends a message down each path, and returns when all have come to rest.
func (w *walker) send(ctx context.Context, paths []*path) (walks []*walk, err error) {
	type kin struct {
		start  *route.Sample
		length int
	}
	kinOf, places := func(w *walk) kin { return kin{w.start, len(w.queues)} }, map[kin]int{}
	for _, p := range paths {
		one := &walk{path: p}
		if _, known := places[kinOf(one)]; !known {
			places[kinOf(one)] = len(places)
		}
		walks = append(walks, one)
	}
	byKin := slices.SortedStableFunc(slices.Values(walks), func(a, b *walk) int { return places[kinOf(a)] - places[kinOf(b)] })
	for some := range slices.Chunk(byKin, wave) {
		sent := len(w.parcels)
		for i, one := range some {
			if i == 0 || kinOf(one) != kinOf(some[i-1]) || w.parcels[len(w.parcels)-1].ends[trail(one.queues)] != nil {
				w.parcels = append(w.parcels, &parcel{ends: map[string]*walk{}, through: map[string]bool{}})
			}
			w.parcels[len(w.parcels)-1].add(one)
		}
		if err := w.post(ctx, w.parcels[sent:]); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	return walks, w.catcher.settle(ctx)
}

// post publishes one wave, and follows it until the queues on its paths are idle.
func (w *walker) post(ctx context.Context, parcels []*parcel) (err error) {
	confirms := make([]*amqp.DeferredConfirmation, len(parcels))
	for i, p := range parcels {
		start := p.walks[0].start
		w.catcher.numbered++
		if confirms[i], err = w.catcher.publish(start.Exchange, start.Key, start.Headers, w.catcher.numbered, 1); err != nil {
			return err
		}
		for _, one := range p.walks {
			busy := one.queues
			if busy == nil {
				busy = start.For
			}
			for _, name := range busy {
				w.catcher.busy[name] = true
			}
		}
	}
	for i, p := range parcels {
		if p.walks[0].confirmed, err = w.catcher.confirmed(ctx, confirms[i]); err != nil {
			return err
		}
	}
	return w.catcher.calm(ctx)
}

// take knows a copy's path by where it has been dead-lettered. It acks the copies that are on no path.
func (w *walker) take(a arrival) error {
	index := a.number() - w.first
	if index < 0 || index >= int64(len(w.parcels)) {
		return a.Ack(false)
	}
	sent := w.parcels[index]
	var died []string // the latest last
	for _, death := range codec.Describe(a.RoutingKey, a.Headers, nil).Deaths {
		died = append(died, slices.Repeat([]string{death.Queue}, death.Count)...)
	}
	here, length := trail(append(slices.Clone(died), a.queue)), len(sent.walks[0].queues)
	switch {
	case len(died) > length:
		for _, one := range sent.walks {
			one.later = one.later || !slices.ContainsFunc(one.queues, func(name string) bool { return !slices.Contains(died, name) })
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
