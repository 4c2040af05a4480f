package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Approach says how to publish to a queue of a team's file. Where no binding will do for a plain message, it takes the default exchange.
func Approach(layout topology.Layout, name, topic string) (worker.Approach, error) {
	file, err := definitions.Open(layout)
	if err != nil {
		return worker.Approach{}, err
	}
	q := file.Queues[slices.IndexFunc(file.Queues, func(q definitions.Queue) bool { return q.Name == name })]
	if queue.Kind(file.TypeOf(q)) == queue.Stream {
		return worker.Approach{}, fmt.Errorf("%s is a stream, on which the lab cannot follow a program", name)
	}
	replicated := func(q definitions.Queue) bool {
		return queue.Kind(file.TypeOf(q)) != queue.Classic && kit.Setting(q.Arguments, "x-quorum-initial-group-size", int64(3)) >= 3
	}
	by := func(exchange, key string, reached []string) (worker.Approach, error) {
		approach := worker.Approach{Topic: key, Native: drivers.Native{"exchange": exchange}, Replicated: replicated(q)}
		for _, other := range file.Queues {
			if other.Name != name && !replicated(other) && slices.Contains(reached, other.Name) {
				approach.Fragile = append(approach.Fragile, other.Name)
			}
		}
		return approach, nil
	}
	table, open := tableOf(file)
	for _, exchange := range open {
		keys := []string{topic}
		if topic == "" {
			for _, sample := range table.Samples(exchange, func(string) bool { return true }) {
				keys = append(keys, cmp.Or(sample.Key, name))
			}
		}
		for _, key := range keys {
			walk := table.Walk()
			walk.Publish(exchange, route.Message{Key: key})
			if key != "" && slices.Contains(walk.Route().To, name) {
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
func tableOf(file *definitions.Vhost) (table *route.Table, open []string) {
	table = &route.Table{Exchanges: map[string]*route.Exchange{queue.TopicExchange: {Type: "topic"}}, Queues: map[string]string{}}
	for name, ofType := range queue.BuiltInTypes {
		table.Exchanges[name] = &route.Exchange{Type: ofType}
	}
	const forPublishers, forDeadLetters, internal = 0, 1, 2
	rank := map[string]int{}
	for _, q := range file.Queues {
		table.Queues[q.Name], rank[kit.Setting(q.Arguments, "x-dead-letter-exchange", "")] = q.Name, forDeadLetters
	}
	for _, p := range file.Policies {
		rank[kit.Setting(p.Definition, "dead-letter-exchange", "")] = forDeadLetters
	}
	for _, x := range file.Exchanges {
		table.Exchanges[x.Name] = &route.Exchange{Type: x.Type}
		if x.Internal.On() || !route.Foreseeable(x.Type) {
			rank[x.Name] = internal
		}
	}
	for _, b := range file.Bindings {
		if x := table.Exchanges[b.Source]; x != nil && (!b.ToExchange() || table.Exchanges[b.Destination] != nil) {
			x.Bindings = append(x.Bindings, route.Binding{
				To: b.Destination, ToExchange: b.ToExchange(), Exchange: b.Source, Type: x.Type, Key: b.Key, Arguments: b.Arguments,
			})
		}
	}
	names := slices.Sorted(maps.Keys(table.Exchanges))
	for _, wanted := range []int{forPublishers, forDeadLetters} {
		for _, name := range names {
			if rank[name] == wanted {
				open = append(open, name)
			}
		}
	}
	return table, open
}
