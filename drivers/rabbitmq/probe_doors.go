package rabbitmq

import (
	"context"
	"errors"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// widen adds to the queues that a publish reached those that a hash or chance might have picked as well, so that the
// route is the same in every run. It keeps all of them out of the walk, which a second message could not repeat.
func (p *prober) widen(w *walk, reached []string) []string {
	if !slices.ContainsFunc(w.onward, func(at stop) bool { return p.seen.Queues[at.queue].Bound }) {
		return reached
	}
	foreseen := p.table.Walk()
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

// openSideDoors gives an exchange of the lab's to each queue behind one that picks, or that was left out. Through it
// the queue gets the keys that it would get from there, which the default exchange would replace with its name.
func (p *prober) openSideDoors(ctx context.Context, starts []*way) (fresh []*way, err error) {
	wanted := map[string][]route.Sample{}
	for _, w := range starts {
		for _, b := range w.start.Follows {
			if !route.Foreseeable(b.Type) {
				wanted[b.To] = append(wanted[b.To], route.Sample{Key: w.start.Key, Headers: w.start.Headers, Invented: w.start.Invented})
			}
		}
	}
	for _, b := range p.loaded.Bindings {
		if p.loaded.plugins[b.Source] && !b.ToExchange() {
			wanted[b.Destination] = append(wanted[b.Destination], route.Example(b.Key))
		}
	}
	for i, q := range p.pick(func(q *queue) bool { return wanted[q.name] != nil }) {
		door := probePolicy + "." + strconv.Itoa(i)
		err := p.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			return errors.Join(ch.ExchangeDeclare(door, "fanout", true, false, false, false, nil), ch.QueueBind(q.name, "", door, false, nil))
		})
		if err != nil {
			return nil, err
		}
		for _, sample := range wanted[q.name] {
			sample.Exchange = door
			if w, isNew := p.enter(&sample, nil, stop{queue: q.name, key: sample.Key}, true); isNew {
				fresh = append(fresh, w)
			}
		}
	}
	return fresh, nil
}
