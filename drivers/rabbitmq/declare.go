package rabbitmq

import (
	"context"
	"regexp"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

const (
	topicExchange    = "amq.topic"
	subscriberPrefix = "subscriber."
)

func (s *session) Declare(ctx context.Context, options drivers.Queue) (drivers.Limits, error) {
	if err := s.checkVersion(options); err != nil {
		return drivers.Limits{}, err
	}
	isNew := s.topology.known(options.Name) == nil
	q, err := s.declare(ctx, "", options, options.Name)
	if err != nil {
		return drivers.Limits{}, err
	}
	if isNew {
		s.surveyor.added = append(s.surveyor.added, q.name)
	}
	return s.limits(q), nil
}

// subscriberQueue makes the private queue of a plain subscriber.
func (s *session) subscriberQueue(ctx context.Context, c drivers.Consumer) (*queue, error) {
	transient := s.cell.Target == classicTarget
	return s.declare(ctx, c.User, drivers.Queue{
		Name: c.Name, Topics: c.Topics, Node: c.Node, Durable: !transient, Exclusive: transient,
	}, subscriberPrefix+c.Name)
}

// declaration makes the requests of one queue step, on one connection.
type declaration struct {
	*topology
	options drivers.Queue
	on      *amqpconn.Conn // nil for the node's admin connection
}

// declare makes a queue, which the broker knows as part unless it is sharded.
func (s *session) declare(ctx context.Context, user string, options drivers.Queue, part string) (_ *queue, err error) {
	q := &queue{
		name: options.Name, kind: kindOf(s.cell.Target, options), arguments: s.arguments(options),
		parts: []string{part}, sharded: options.Shards > 0, private: part != options.Name,
		declared: true, replicas: options.Replicas, step: options,
	}
	defer s.topology.changed()
	q.singleActive = options.SingleActive || q.arguments["x-single-active-consumer"] == true
	before := s.topology.known(q.name)
	if before != nil {
		q.incarnation = before.incarnation
	}
	if before != nil && before.owner != nil && !before.owner.Closed() {
		q.owner = before.owner
	} else if options.Exclusive {
		if q.owner, err = s.dialAs(ctx, user, options.Node); err != nil {
			return nil, err
		}
	}
	d := declaration{s.topology, options, q.owner}
	if user != "" && d.on == nil {
		if d.on, err = s.dialAs(ctx, user, options.Node); err != nil {
			return nil, err
		}
		defer d.on.Close(ctx)
	}

	if err := d.deadLetterExchange(ctx, setting(q.arguments, "x-dead-letter-exchange", "")); err != nil {
		return nil, err
	}
	if q.sharded {
		err = d.shards(ctx, q)
	} else {
		err = d.whole(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	if err := s.streams.awaitReplicas(ctx, q); err != nil {
		return nil, err
	}
	if q.kind == quorumKind && s.cell.Plan.Faults {
		// Now, because a quorum queue that is made just before a kill may not come back.
		if err := s.fence.pass(ctx); err != nil {
			return nil, err
		}
	}
	q.inForce = settingsOf(q.kind, q.arguments, nil)
	s.topology.keep(q)
	s.topology.addBindings(bindingsOf(options))
	return q, s.topology.findShards(ctx)
}

func (d declaration) whole(ctx context.Context, q *queue) error {
	part := q.parts[0]
	if err := d.queue(ctx, part, q.arguments); err != nil {
		return err
	}
	if q.arguments["x-queue-type"] == nil {
		state, _, err := d.api.Queue(ctx, part)
		if err != nil {
			return err
		}
		q.kind = kind(state.Type)
	}
	if q.kind == classicKind && d.options.Replicas > 1 {
		if err := d.policy(ctx, "mirror-"+part, "queues", exactly(part), mirroring(d.options.Replicas)); err != nil {
			return err
		}
	}
	exchange := d.options.Native.Section("exchange")
	if name := setting(exchange, "name", topicExchange); !builtIn(name) || exchange["type"] != nil {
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
	if err := d.deadLetterExchange(ctx, deadLetterPrefix+q.name); err != nil {
		return err
	}
	return d.bind(ctx, part, deadLetterPrefix+q.name, "", nil)
}

func mirroring(replicas int) map[string]any {
	return map[string]any{"ha-mode": "exactly", "ha-params": replicas, "ha-sync-mode": "automatic"}
}

func (d declaration) takesDeadLetters() bool {
	return slices.ContainsFunc(d.cell.Plan.QueueStates(), func(q drivers.Queue) bool { return q.DeadLetter == d.options.Name })
}

// deadLetterExchange makes the exchange of a dead_letter option once, so that a scenario can delete it.
func (d declaration) deadLetterExchange(ctx context.Context, name string) error {
	planned := slices.ContainsFunc(d.cell.Plan.QueueStates(), func(q drivers.Queue) bool {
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
	d.record("queue.declare", map[string]any{
		"queue": name, "durable": o.Durable, "exclusive": o.Exclusive, "auto_delete": o.AutoDelete, "arguments": arguments,
	})
	return d.tell(ctx, d.on, o.Node, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, o.Durable, o.AutoDelete, o.Exclusive, false, table(arguments))
		return err
	})
}

func (d declaration) exchange(ctx context.Context, name, ofType string, arguments map[string]any) error {
	d.record("exchange.declare", withArguments(map[string]any{"exchange": name, "type": ofType}, arguments))
	return d.tell(ctx, d.on, d.options.Node, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, ofType, true, false, false, false, table(arguments))
	})
}

func (d declaration) bind(ctx context.Context, part, exchange, key string, arguments map[string]any) error {
	d.record("queue.bind", withArguments(map[string]any{"queue": part, "exchange": exchange, "routing_key": key}, arguments))
	return d.tell(ctx, d.on, d.options.Node, func(ch *amqp.Channel) error {
		return ch.QueueBind(part, key, exchange, false, table(arguments))
	})
}

func (d declaration) policy(ctx context.Context, name, applyTo, pattern string, definition map[string]any) error {
	d.record("PUT /api/policies/{vhost}/"+name, map[string]any{"apply-to": applyTo, "pattern": pattern, "definition": definition})
	d.putPolicy.Store(true)
	return d.explain(d.api.PutPolicy(ctx, name, rabbithole.Policy{ApplyTo: applyTo, Pattern: pattern, Definition: definition}))
}

func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

func withArguments(fields, arguments map[string]any) map[string]any {
	if len(arguments) > 0 {
		fields["arguments"] = arguments
	}
	return fields
}

var builtInTypes = map[string]string{
	"amq.direct": amqp.ExchangeDirect, "amq.fanout": amqp.ExchangeFanout,
	"amq.headers": amqp.ExchangeHeaders, "amq.match": amqp.ExchangeHeaders,
}

func builtIn(exchange string) bool { return strings.HasPrefix(exchange, "amq.") }

func exchangeType(exchange drivers.Native) string {
	if ofType, ok := builtInTypes[setting(exchange, "name", "")]; ok {
		return setting(exchange, "type", ofType)
	}
	return setting(exchange, "type", amqp.ExchangeTopic)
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
	for _, key := range setting(binding, "keys", keys) {
		bindings = append(bindings, route.Binding{
			To: q.Name, Exchange: setting(exchange, "name", topicExchange), Type: exchangeType(exchange),
			Key: key.(string), Arguments: binding.Section("arguments"),
		})
	}
	return bindings
}
