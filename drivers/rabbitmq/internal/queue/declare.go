package queue

import (
	"context"
	"regexp"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// TopicExchange is where a scenario's topics are published and bound.
const TopicExchange = "amq.topic"

// SubscriberPrefix starts the name of a plain subscriber's queue.
const SubscriberPrefix = "subscriber."

// declaration makes the requests of one queue step, on one connection.
type declaration struct {
	vhost     *vhost.Vhost
	conns     *vhost.Conns
	directory *Directory
	exchanges map[string]bool // the editor's
	options   drivers.Queue
	on        *amqpconn.Conn // nil for the node's admin connection
}

func (d declaration) whole(ctx context.Context, q *Queue) error {
	part := q.Parts[0]
	if err := d.queue(ctx, part, q.arguments); err != nil {
		return err
	}
	if q.arguments["x-queue-type"] == nil {
		state, _, err := d.vhost.API.Queue(ctx, part)
		if err != nil {
			return err
		}
		q.Kind = Kind(state.Type)
	}
	if q.Kind == Classic && d.options.Replicas > 1 {
		if err := d.policy(ctx, "mirror-"+part, "queues", exactly(part), mirroring(d.options.Replicas)); err != nil {
			return err
		}
	}
	exchange := d.options.Native.Section("exchange")
	if name := kit.Setting(exchange, "name", TopicExchange); !BuiltIn(name) || exchange["type"] != nil {
		if err := d.exchange(ctx, name, exchangeType(exchange), exchange.Section("arguments")); err != nil {
			return err
		}
	}
	for _, b := range bindingsOf(d.options) {
		if err := d.bind(ctx, part, b.Exchange, b.Key, b.Arguments); err != nil {
			return err
		}
	}
	if !d.takesDeadLetters() {
		return nil
	}
	if err := d.deadLetterExchange(ctx, deadLetterPrefix+q.Name); err != nil {
		return err
	}
	return d.bind(ctx, part, deadLetterPrefix+q.Name, "", nil)
}

func mirroring(replicas int) map[string]any {
	return map[string]any{"ha-mode": "exactly", "ha-params": replicas, "ha-sync-mode": "automatic"}
}

func (d declaration) takesDeadLetters() bool {
	return slices.ContainsFunc(d.vhost.Plan.QueueStates(), func(q drivers.Queue) bool { return q.DeadLetter == d.options.Name })
}

// deadLetterExchange makes the exchange of a dead_letter option once, so that a scenario can delete it.
func (d declaration) deadLetterExchange(ctx context.Context, name string) error {
	planned := slices.ContainsFunc(d.vhost.Plan.QueueStates(), func(q drivers.Queue) bool {
		return q.DeadLetter != "" && deadLetterPrefix+q.DeadLetter == name
	})
	if !planned || d.exchanges[name] {
		return nil
	}
	err := d.exchange(ctx, name, amqp.ExchangeFanout, nil)
	d.exchanges[name] = err == nil
	return err
}

func (d declaration) queue(ctx context.Context, name string, arguments map[string]any) error {
	o := d.options
	d.vhost.Record("queue.declare", map[string]any{
		"queue": name, "durable": o.Durable, "exclusive": o.Exclusive, "auto_delete": o.AutoDelete, "arguments": arguments,
	})
	return d.conns.Tell(ctx, d.on, o.Node, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, o.Durable, o.AutoDelete, o.Exclusive, false, codec.Table(arguments))
		return err
	})
}

func (d declaration) exchange(ctx context.Context, name, ofType string, arguments map[string]any) error {
	d.vhost.Record("exchange.declare", vhost.WithArguments(map[string]any{"exchange": name, "type": ofType}, arguments))
	return d.conns.Tell(ctx, d.on, d.options.Node, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, ofType, true, false, false, false, codec.Table(arguments))
	})
}

func (d declaration) bind(ctx context.Context, part, exchange, key string, arguments map[string]any) error {
	d.vhost.Record("queue.bind", vhost.WithArguments(map[string]any{"queue": part, "exchange": exchange, "routing_key": key}, arguments))
	return d.conns.Tell(ctx, d.on, d.options.Node, func(ch *amqp.Channel) error {
		return ch.QueueBind(part, key, exchange, false, codec.Table(arguments))
	})
}

func (d declaration) policy(ctx context.Context, name, applyTo, pattern string, definition map[string]any) error {
	d.vhost.Record("PUT /api/policies/{vhost}/"+name, map[string]any{"apply-to": applyTo, "pattern": pattern, "definition": definition})
	d.directory.putPolicy.Store(true)
	return d.vhost.Explain(d.vhost.API.PutPolicy(ctx, name, rabbithole.Policy{ApplyTo: applyTo, Pattern: pattern, Definition: definition}))
}

func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

// BuiltInTypes gives the type of each exchange that every vhost has, but for the topic exchange.
var BuiltInTypes = map[string]string{
	"amq.direct": amqp.ExchangeDirect, "amq.fanout": amqp.ExchangeFanout,
	"amq.headers": amqp.ExchangeHeaders, "amq.match": amqp.ExchangeHeaders,
}

// BuiltIn reports whether an exchange is the broker's own.
func BuiltIn(exchange string) bool { return strings.HasPrefix(exchange, "amq.") }

func exchangeType(exchange drivers.Native) string {
	if ofType, ok := BuiltInTypes[kit.Setting(exchange, "name", "")]; ok {
		return kit.Setting(exchange, "type", ofType)
	}
	return kit.Setting(exchange, "type", amqp.ExchangeTopic)
}

// bindingsOf lists the bindings that a queue step asks for.
func bindingsOf(q drivers.Queue) []route.Binding {
	exchange, binding := q.Native.Section("exchange"), q.Native.Section("binding")
	var keys []any
	for _, topic := range q.Topics {
		keys = append(keys, route.Key(topic))
	}
	if len(keys) == 0 && exchange != nil {
		keys = []any{""}
	}
	var bindings []route.Binding
	for _, key := range kit.Setting(binding, "keys", keys) {
		bindings = append(bindings, route.Binding{
			To: q.Name, Exchange: kit.Setting(exchange, "name", TopicExchange), Type: exchangeType(exchange),
			Key: key.(string), Arguments: binding.Section("arguments"),
		})
	}
	return bindings
}

func (d declaration) unbind(ctx context.Context, part string, b route.Binding) error {
	d.vhost.Record("queue.unbind", map[string]any{"queue": part, "exchange": b.Exchange, "routing_key": b.Key})
	return d.conns.Tell(ctx, d.on, 0, func(ch *amqp.Channel) error { return ch.QueueUnbind(part, b.Key, b.Exchange, codec.Table(b.Arguments)) })
}
