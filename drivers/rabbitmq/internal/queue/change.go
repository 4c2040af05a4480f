package queue

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

var changers = map[drivers.Word]func(*Editor, context.Context, *Queue, drivers.Queue) (*drivers.Removal, error){
	"update": (*Editor).update,
	"purge":  (*Editor).purge,
	"delete": (*Editor).delete,
}

// Change updates, purges or deletes a queue.
func (e *Editor) Change(ctx context.Context, change drivers.Change) (removal *drivers.Removal, err error) {
	q, err := e.directory.Find(ctx, change.Queue.Name)
	if err != nil {
		return nil, err
	}
	err = e.edit(func() error {
		removal, err = changers[change.Word](e, ctx, q, change.Queue)
		return err
	})
	return removal, err
}

// update sets a policy with all that differs from the queue's arguments, and binds and unbinds it.
func (e *Editor) update(ctx context.Context, q *Queue, options drivers.Queue) (*drivers.Removal, error) {
	if err := checkVersion(e.vhost, options); err != nil {
		return nil, err
	}
	d, updated := e.declaration(options, q.Owner), *q
	updated.arguments = argumentsOf(e.vhost, options)
	if err := d.deadLetterExchange(ctx, kit.Setting(updated.arguments, "x-dead-letter-exchange", "")); err != nil {
		return nil, err
	}
	declared, definition := argumentsOf(e.vhost, q.step), map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if _, stays := updated.arguments[name]; !stays {
			return nil, drivers.Unsupported(fmt.Sprintf("The queue was declared with %s, and nothing takes an argument away from a live queue.", name))
		}
	}
	if q.Kind == Stream { // its readers ask for that, each as it attaches
		updated.SingleActive = options.SingleActive || updated.arguments["x-single-active-consumer"] == true
	}
	for name, value := range updated.arguments {
		if !reflect.DeepEqual(declared[name], value) {
			definition[keyOf(name)] = value
		}
	}
	if !reflect.DeepEqual(q.arguments, updated.arguments) {
		if err := d.ownPolicy(ctx, q, definition); err != nil {
			return nil, err
		}
	}
	e.directory.keep(&updated)
	return nil, d.rebind(ctx, q.Parts[0])
}

// ownPolicy replaces the one policy that the lab keeps for a queue, as only one can apply to it.
func (d declaration) ownPolicy(ctx context.Context, q *Queue, definition map[string]any) error {
	name, part := "options-"+q.Name, q.Parts[0]
	if q.Kind == Classic && d.options.Replicas > 1 {
		name = "mirror-" + part
		maps.Copy(definition, mirroring(d.options.Replicas))
	}
	if len(definition) > 0 {
		return d.policy(ctx, name, "queues", exactly(part), definition)
	}
	path := "/api/policies/{vhost}/" + url.PathEscape(name)
	d.vhost.Evidence.Call("DELETE "+path, "")
	if _, err := d.vhost.API.Call(ctx, drivers.Call{Method: http.MethodDelete, Path: path}); !vhost.IsRefusal(err, http.StatusNotFound) {
		return d.vhost.Explain(err)
	}
	return nil
}

// rebind adds the new bindings before it removes the old, so that no message falls between them.
func (d declaration) rebind(ctx context.Context, part string) error {
	among := func(list []route.Binding, b route.Binding) bool {
		return slices.ContainsFunc(list, func(other route.Binding) bool { return reflect.DeepEqual(other, b) })
	}
	wanted := bindingsOf(d.options)
	for _, b := range wanted {
		if !among(d.directory.Bindings(), b) {
			if err := d.bind(ctx, part, b.Exchange, b.Key, b.Arguments); err != nil {
				return err
			}
			d.directory.addBindings([]route.Binding{b})
		}
	}
	for _, b := range d.directory.dropBindings(func(b route.Binding) bool { return b.To == d.options.Name && !among(wanted, b) }) {
		if err := d.unbind(ctx, part, b); err != nil {
			return err
		}
	}
	return nil
}

func (e *Editor) purge(ctx context.Context, q *Queue, _ drivers.Queue) (*drivers.Removal, error) {
	return e.removeFrom(ctx, q, "queue.purge", func(ch *amqp.Channel, part string) (int, error) { return ch.QueuePurge(part, false) })
}

func (e *Editor) delete(ctx context.Context, q *Queue, _ drivers.Queue) (*drivers.Removal, error) {
	removal, err := e.removeFrom(ctx, q, "queue.delete", func(ch *amqp.Channel, part string) (int, error) {
		return ch.QueueDelete(part, false, false, false)
	})
	if err != nil {
		return nil, err
	}
	removal.Held = true
	if q.Kind != Classic { // the others answer with a statistic, which lags
		removal.Count = drivers.None
	}
	if !reflect.DeepEqual(q.arguments, argumentsOf(e.vhost, q.step)) && q.Declared { // an update's policy would pass to the next queue of that name
		if err := e.declaration(q.step, q.Owner).ownPolicy(ctx, q, map[string]any{}); err != nil {
			return nil, err
		}
	}
	e.directory.dropBindings(func(b route.Binding) bool { return b.To == q.Name })
	e.directory.Changed()
	return removal, e.directory.CatchUp(ctx) // to see that it has gone, before it is made again
}

// removeFrom makes a request of each part of a queue, and of its waiting queues first.
func (e *Editor) removeFrom(ctx context.Context, q *Queue, method string, request func(*amqp.Channel, string) (int, error)) (*drivers.Removal, error) {
	var removal drivers.Removal
	for _, from := range append(e.directory.WaitingFor(q), q) {
		for _, part := range from.Parts {
			e.vhost.Record(method, map[string]any{"queue": part})
			count, err := vhost.Ask(ctx, e.conns, from.Owner, 0, func(ch *amqp.Channel) (int, error) { return request(ch, part) })
			if err != nil {
				return nil, err
			}
			removal.Count += int64(count)
		}
	}
	return &removal, nil
}
