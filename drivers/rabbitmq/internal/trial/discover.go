package trial

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// discovery finds the paths into each queue.
type discovery struct {
	conns   *vhost.Conns
	site    *site
	known   *pathSet
	courier *courier
}

// discover publishes down each binding, and then rejects in each queue what has entered it, until no message
// enters a queue with a new key. That finds the paths for the other trials.
func (d *discovery) discover(ctx context.Context) error {
	fresh, err := d.publishSamples(ctx)
	if err != nil {
		return err
	}
	fates := map[*path]topology.Fate{}
	for len(fresh) > 0 {
		fresh = slices.DeleteFunc(fresh, func(w *path) bool { return d.site.queues[w.queue()].Kind == queue.Stream })
		d.site.Doing("rejecting %d messages", len(fresh))
		walks, err := d.courier.newWalker(reject).send(ctx, fresh)
		if err != nil {
			return err
		}
		ended, err := d.courier.conclude(ctx, walks)
		if err != nil {
			return err
		}
		fresh = nil
		for _, w := range walks {
			fates[w.path] = ended[w]
			if w.deliveries == 0 {
				fates[w.path] = kit.Unknown(kit.NotAsBefore)
			}
			for _, next := range inOrder(w.onward) {
				known, isNew := d.known.enter(w.start, w.path, next, false)
				d.known.fed[next.queue] = append(d.known.fed[next.queue], newPath(w.start, w.path, next))
				w.next = append(w.next, known)
				if isNew {
					fresh = append(fresh, known)
				}
			}
		}
	}
	d.known.dropGuesses()
	for _, w := range d.known.pathsInto(d.site.pick(func(q *queue.Queue) bool { return q.Kind != queue.Stream })) {
		fate := fates[w]
		fate.Loop = d.known.loopOf(w)
		d.site.Seen.Rejected.Set(w.queue(), d.known.labelOf(w), fate)
	}
	return nil
}

func inOrder(stops []stop) []stop {
	return slices.SortedFunc(slices.Values(stops), func(a, b stop) int { return cmp.Compare(a.queue, b.queue) })
}

// publishSamples notes where each exchange takes its samples, and returns the first paths into the queues.
func (d *discovery) publishSamples(ctx context.Context) (fresh []*path, err error) {
	open := map[string]bool{}
	for _, x := range d.site.loaded.Exchanges {
		open[x.Name] = !x.Internal.On()
	}
	var starts []*path
	for _, name := range slices.Sorted(maps.Keys(d.site.table.Exchanges)) {
		x := d.site.table.Exchanges[name]
		if queue.BuiltIn(name) {
			open[name] = len(x.Bindings) > 0 && !strings.HasPrefix(name, "amq.rabbitmq.")
		}
	}
	d.site.table.Closed = func(next string) bool { return !open[next] || !route.Foreseeable(d.site.table.Exchanges[next].Type) }
	for _, name := range slices.Sorted(maps.Keys(open)) {
		if x := d.site.table.Exchanges[name]; open[name] && x != nil && (route.Foreseeable(x.Type) || route.Picks(x.Type)) {
			d.site.Seen.Destinations[name] = topology.Destination{Type: x.Type, Unseen: d.site.unseen[name], Routes: map[string][]string{}}
			for _, sample := range d.site.table.Samples(name) {
				starts = append(starts, &path{start: sample})
			}
		}
	}
	d.site.Doing("publishing %d messages, one down each binding", len(starts))
	walks, err := d.courier.newWalker(ack).send(ctx, starts)
	if err != nil {
		return nil, err
	}
	for _, w := range walks {
		reached := []string{}
		for _, at := range inOrder(w.onward) {
			reached = append(reached, at.queue)
		}
		reached = d.widen(w, reached)
		if len(reached) > 0 || w.confirmed && !d.site.unseen[w.start.Exchange] {
			d.site.Seen.Destinations[w.start.Exchange].Routes[w.start.String()] = reached
		}
	}
	if fresh, err = d.addExchanges(ctx, starts); err != nil {
		return nil, err
	}
	// A queue is tried with the keys of its own bindings, and then with the other keys that the file has. One that
	// the lab made up for another queue serves only where there is no better.
	for choice := range 3 {
		for _, w := range walks {
			for _, at := range inOrder(w.onward) {
				own := choice == 0 && slices.Contains(w.start.For, at.queue)
				if own || choice == 1 && !w.start.Invented || choice == 2 && d.known.into[at.queue] == nil {
					if known, isNew := d.known.enter(w.start, nil, at, own); isNew {
						fresh = append(fresh, known)
					}
				}
			}
		}
	}
	for _, q := range d.site.pick(func(q *queue.Queue) bool { return d.known.into[q.Name] == nil }) {
		direct, _ := d.known.enter(&route.Sample{Key: q.Name, Invented: true}, nil, stop{q.Name, "", q.Name}, true)
		fresh = append(fresh, direct)
	}
	return fresh, nil
}

// widen adds to the queues that a publish reached those that a hash or chance might have picked as well, so that the
// route is the same in every run. It keeps all of them out of the walk, which a second message could not repeat.
func (d *discovery) widen(w *walk, reached []string) []string {
	if !slices.ContainsFunc(w.onward, func(at stop) bool { return d.site.Seen.Queues[at.queue].Bound }) {
		return reached
	}
	foreseen := d.site.table.Walk()
	foreseen.Publish(w.start.Exchange, route.Message{Key: w.start.Key, Headers: w.start.Headers})
	for _, choice := range foreseen.Route().Choices {
		among := func(at stop) bool { return slices.Contains(choice.Among, at.queue) }
		if slices.ContainsFunc(w.onward, among) {
			reached, w.onward = append(reached, choice.Among...), slices.DeleteFunc(w.onward, among)
		}
	}
	slices.Sort(reached)
	return slices.Compact(reached)
}

// addExchanges gives an exchange of the lab's to each queue behind one that picks, or that was left out. Through it
// the queue gets the keys that it would get from there, which the default exchange would replace with its name.
func (d *discovery) addExchanges(ctx context.Context, starts []*path) (fresh []*path, err error) {
	wanted := map[string][]route.Sample{}
	for _, w := range starts {
		for _, b := range w.start.Follows {
			if !route.Foreseeable(b.Type) {
				wanted[b.To] = append(wanted[b.To], route.Sample{Key: w.start.Key, Headers: w.start.Headers, Invented: w.start.Invented})
			}
		}
	}
	for _, b := range d.site.loaded.Bindings {
		if d.site.loaded.plugins[b.Source] && !b.ToExchange() {
			wanted[b.Destination] = append(wanted[b.Destination], route.Example(b.Key))
		}
	}
	for i, q := range d.site.pick(func(q *queue.Queue) bool { return wanted[q.Name] != nil }) {
		exchange := trialPolicy + "." + strconv.Itoa(i)
		err := d.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			return errors.Join(ch.ExchangeDeclare(exchange, "fanout", true, false, false, false, nil), ch.QueueBind(q.Name, "", exchange, false, nil))
		})
		if err != nil {
			return nil, err
		}
		for _, sample := range wanted[q.Name] {
			sample.Exchange = exchange
			if w, isNew := d.known.enter(&sample, nil, stop{queue: q.Name, key: sample.Key}, true); isNew {
				fresh = append(fresh, w)
			}
		}
	}
	return fresh, nil
}
