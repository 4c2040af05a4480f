package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// ReadTable reads the vhost's exchanges, and joins them to some queues by these bindings.
func ReadTable(ctx context.Context, api *manage.Client, queues []*Queue, bindings []manage.Binding) (*route.Table, error) {
	exchanges, err := api.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	var policies []manage.Policy
	if slices.ContainsFunc(exchanges, func(x manage.Exchange) bool { return x.Policy != "" }) {
		if policies, err = api.Policies(ctx); err != nil {
			return nil, err
		}
	}
	table := &route.Table{Exchanges: map[string]*route.Exchange{}, Queues: map[string]string{}}
	for _, x := range exchanges {
		const alternate = "alternate-exchange"
		table.Exchanges[x.Name] = &route.Exchange{
			Type:      x.Type,
			Alternate: cmp.Or(Settings(x.Arguments).Text(alternate), Settings(definitionOf(policies, x.Policy)).Text(alternate)),
			ByKey:     x.Type != "x-random" && x.Arguments["hash-header"] == nil && x.Arguments["hash-property"] == nil,
		}
	}
	for _, q := range queues {
		for _, part := range q.Parts {
			if !q.Gone {
				table.Queues[part] = q.Name
			}
		}
	}
	for _, b := range bindings {
		if x := table.Exchanges[b.Source]; x != nil && b.Source != "" {
			x.Bindings = append(x.Bindings, route.Binding{
				To: b.Destination, ToExchange: b.DestinationType == "exchange",
				Exchange: b.Source, Type: x.Type, Key: b.RoutingKey, Arguments: b.Arguments,
			})
		}
	}
	return table, nil
}

// Routes is where messages go, as of one moment.
type Routes struct {
	Table    *route.Table
	Queues   map[string]*Queue
	Bindings []route.Binding // of the queue steps, by which the driver picks a protocol
}

// ReadRoutes joins the known queues to the vhost's exchanges, by the broker's bindings.
func (d *Directory) ReadRoutes(ctx context.Context, bindings []manage.Binding) (r *Routes, err error) {
	r = &Routes{Queues: map[string]*Queue{}, Bindings: d.Bindings()}
	queues := d.All()
	for _, q := range queues {
		r.Queues[q.Name] = q
	}
	r.Table, err = ReadTable(ctx, d.vhost.API, queues, bindings)
	return r, err
}

// DeadLetter returns where a queue's dead letter goes, and with which key.
func (r *Routes) DeadLetter(name string, m drivers.Message) (drivers.Route, string) {
	q, key := r.Queues[name], m.Topic
	if q.Sharded {
		key = kit.ShardKey(key)
	}
	key = kit.Setting(q.InForce, "dead-letter-routing-key", key)
	walk := r.Table.Walk()
	walk.Publish(kit.Setting(q.InForce, "dead-letter-exchange", ""), route.Message{Key: key, Headers: m.Headers, Unknown: codec.UsedHeaders})
	return walk.Route(), key
}
