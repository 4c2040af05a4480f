package queue

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

const hashExchange = "x-modulus-hash"

// shards makes an exchange with the queue's name, and the parts behind it.
func (d declaration) shards(ctx context.Context, q *Queue) error {
	q.Parts = nil
	ofType, arguments := hashExchange, map[string]any(nil)
	if q.Kind == Stream {
		ofType, arguments = amqp.ExchangeDirect, map[string]any{"x-super-stream": true}
	}
	if err := d.exchange(ctx, q.Name, ofType, arguments); err != nil {
		return err
	}
	if q.PluginShards() {
		return d.shardingPolicies(ctx, q)
	}
	for shard := range d.options.Shards {
		key := strconv.Itoa(shard)
		part := q.Name + "-" + key
		if err := d.queue(ctx, part, q.arguments); err != nil {
			return err
		}
		var order map[string]any
		if q.Kind == Stream {
			order = map[string]any{"x-stream-partition-order": int64(shard)}
		}
		if err := d.bind(ctx, part, q.Name, key, order); err != nil {
			return err
		}
		q.Parts = append(q.Parts, part)
	}
	return nil
}

// shardingPolicies has the plugin make the shards. It gives them no arguments, so a second policy
// carries the queue's options.
func (d declaration) shardingPolicies(ctx context.Context, q *Queue) error {
	options := map[string]any{}
	for name, value := range q.arguments {
		if name != "x-queue-type" {
			options[strings.TrimPrefix(name, "x-")] = value
		}
	}
	if len(options) > 0 {
		if err := d.policy(ctx, "shards-of-"+q.Name, "queues", "^sharding: "+regexp.QuoteMeta(q.Name)+" - ", options); err != nil {
			return err
		}
	}
	settings := d.options.Native.Over(map[string]any{"policy": map[string]any{"shards-per-node": int64(d.options.Shards)}})
	definition, ok := settings["policy"].(map[string]any)
	if !ok {
		return nil
	}
	if err := d.policy(ctx, "shard-"+q.Name, "exchanges", exactly(q.Name), definition); err != nil {
		return err
	}
	return d.awaitShards(ctx, q, kit.Setting(definition, "shards-per-node", int64(0)))
}

// awaitShards waits for the plugin, which makes and binds each node's shards after the policy has been accepted.
func (d declaration) awaitShards(ctx context.Context, q *Queue, perNode int64) error {
	exchanges, err := d.vhost.API.Exchanges(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(exchanges, func(x manage.Exchange) bool { return x.Name == q.Name && x.Policy != "shard-"+q.Name }) {
		d.vhost.Evidence.Note(fmt.Sprintf("The option shards of %s is not in force: its exchange has another policy.", q.Name))
		return nil
	}
	nodes := 1
	if d.vhost.Server.Nodes != nil {
		nodes = max(nodes, len(d.vhost.Server.Nodes.Up()))
	}
	return kit.Until(ctx, func() (bool, error) {
		bound, err := d.vhost.API.BoundTo(ctx, q.Name)
		return int64(len(bound)) >= perNode*int64(nodes), err
	})
}

// findShards learns which queues the sharding plugin has made, in order of node and number.
func (e *Editor) findShards(ctx context.Context) error {
	for _, q := range e.directory.All() {
		if !q.PluginShards() {
			continue
		}
		bound, err := e.vhost.API.BoundTo(ctx, q.Name)
		if err != nil && !vhost.IsRefusal(err, amqp.NotFound) {
			return err
		}
		// A shard that loses its binding keeps its messages.
		found := *q
		found.Parts = slices.Concat(q.Parts, bound)
		slices.SortFunc(found.Parts, func(a, b string) int {
			nodeA, numberA := placeOf(a)
			nodeB, numberB := placeOf(b)
			return cmp.Or(cmp.Compare(nodeA, nodeB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
		})
		found.Parts = slices.Compact(found.Parts)
		e.directory.keep(&found)
	}
	return nil
}

var shardName = regexp.MustCompile(` - (\S+) - (\d+)$`)

// placeOf reads "sharding: NAME - NODE - NUMBER".
func placeOf(shard string) (node, number int) {
	if match := shardName.FindStringSubmatch(shard); match != nil {
		number, _ = strconv.Atoi(match[2]) // only digits match
		node = server.NodeOf(match[1])
	}
	return node, number
}
