package rabbitmq

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

func (driver) Readable(layout topo.Layout) []string { return layout.Queues }

// Approach goes by the file's bindings. Where none will do for a plain message, it takes the default exchange.
func (driver) Approach(layout topo.Layout, name, topic string) (worker.Approach, error) {
	vhost, err := definitions.Open(layout)
	if err != nil {
		return worker.Approach{}, err
	}
	q := vhost.Queues[slices.IndexFunc(vhost.Queues, func(q definitions.Queue) bool { return q.Name == name })]
	if kind(vhost.TypeOf(q)) == streamKind {
		return worker.Approach{}, fmt.Errorf("%s is a stream, on which the lab cannot follow a program", name)
	}
	replicated := func(q definitions.Queue) bool {
		return kind(vhost.TypeOf(q)) != classicKind && setting(q.Arguments, "x-quorum-initial-group-size", int64(3)) >= 3
	}
	by := func(exchange, key string, reached []string) (worker.Approach, error) {
		approach := worker.Approach{Topic: key, Native: drivers.Native{"exchange": exchange}, Replicated: replicated(q)}
		for _, other := range vhost.Queues {
			if other.Name != name && !replicated(other) && slices.Contains(reached, other.Name) {
				approach.Fragile = append(approach.Fragile, other.Name)
			}
		}
		return approach, nil
	}
	table, entrances := tableOf(vhost)
	for _, exchange := range entrances {
		keys := []string{topic}
		if topic == "" {
			for _, sample := range table.Samples(exchange, func(string) bool { return true }) {
				keys = append(keys, cmp.Or(sample.Key, name))
			}
		}
		for _, key := range keys {
			walk := table.Walk()
			if walk.Publish(exchange, route.Message{Key: key}); key != "" && slices.Contains(walk.Route().To, name) {
				return by(exchange, key, slices.Concat(walk.Route().To, walk.Route().Maybe))
			}
		}
	}
	if topic != "" && topic != name {
		return worker.Approach{}, fmt.Errorf("no binding of the file takes the key %q to the queue %s", topic, name)
	}
	return by("", name, nil)
}

// tableOf also lists the exchanges that take publishes. Those for dead letters come last, as no publisher uses them.
func tableOf(vhost *definitions.Vhost) (table *route.Table, entrances []string) {
	table = &route.Table{Exchanges: map[string]*route.Exchange{topicExchange: {Type: "topic"}}, Queues: map[string]string{}}
	for name, ofType := range builtInTypes {
		table.Exchanges[name] = &route.Exchange{Type: ofType}
	}
	const open, forDeadLetters, internal = 0, 1, 2
	rank := map[string]int{}
	for _, q := range vhost.Queues {
		table.Queues[q.Name], rank[setting(q.Arguments, "x-dead-letter-exchange", "")] = q.Name, forDeadLetters
	}
	for _, p := range vhost.Policies {
		rank[setting(p.Definition, "dead-letter-exchange", "")] = forDeadLetters
	}
	for _, x := range vhost.Exchanges {
		if table.Exchanges[x.Name] = (&route.Exchange{Type: x.Type}); x.Internal.On() || !route.Foreseeable(x.Type) {
			rank[x.Name] = internal
		}
	}
	for _, b := range vhost.Bindings {
		if x := table.Exchanges[b.Source]; x != nil && (!b.ToExchange() || table.Exchanges[b.Destination] != nil) {
			x.Bindings = append(x.Bindings, route.Binding{
				To: b.Destination, ToExchange: b.ToExchange(), Exchange: b.Source, Type: x.Type, Key: b.Key, Arguments: b.Arguments,
			})
		}
	}
	names := slices.Sorted(maps.Keys(table.Exchanges))
	for _, wanted := range []int{open, forDeadLetters} {
		for _, name := range names {
			if rank[name] == wanted {
				entrances = append(entrances, name)
			}
		}
	}
	return table, entrances
}
