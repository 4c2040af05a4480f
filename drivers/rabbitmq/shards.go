package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

const hashExchange = "x-modulus-hash"

// shards makes an exchange with the queue's name, and the parts behind it.
func (d declaration) shards(ctx context.Context, q *queue) error {
	q.parts = nil
	ofType, arguments := hashExchange, map[string]any(nil)
	if q.kind == streamKind {
		ofType, arguments = amqp.ExchangeDirect, map[string]any{"x-super-stream": true}
	}
	if err := d.exchange(ctx, q.name, ofType, arguments); err != nil {
		return err
	}
	if q.pseudo() {
		return d.shardingPolicies(ctx, q)
	}
	for shard := range d.options.Shards {
		key := strconv.Itoa(shard)
		part := q.name + "-" + key
		if err := d.queue(ctx, part, q.arguments); err != nil {
			return err
		}
		var order map[string]any
		if q.kind == streamKind {
			order = map[string]any{"x-stream-partition-order": int64(shard)}
		}
		if err := d.bind(ctx, part, q.name, key, order); err != nil {
			return err
		}
		q.parts = append(q.parts, part)
	}
	return nil
}

// shardingPolicies has the plugin make the shards. It gives them no arguments, so a second policy
// carries the queue's options.
func (d declaration) shardingPolicies(ctx context.Context, q *queue) error {
	options := map[string]any{}
	for name, value := range q.arguments {
		if name != "x-queue-type" {
			options[strings.TrimPrefix(name, "x-")] = value
		}
	}
	if len(options) > 0 {
		if err := d.policy(ctx, "shards-of-"+q.name, "queues", "^sharding: "+regexp.QuoteMeta(q.name)+" - ", options); err != nil {
			return err
		}
	}
	settings := d.options.Native.Over(map[string]any{"policy": map[string]any{"shards-per-node": int64(d.options.Shards)}})
	definition, ok := settings["policy"].(map[string]any)
	if !ok {
		return nil
	}
	if err := d.policy(ctx, "shard-"+q.name, "exchanges", exactly(q.name), definition); err != nil {
		return err
	}
	return d.awaitShards(ctx, q, setting(definition, "shards-per-node", int64(0)))
}

// awaitShards waits for the plugin, which makes and binds each node's shards after the policy has been accepted.
func (d declaration) awaitShards(ctx context.Context, q *queue, perNode int64) error {
	exchanges, err := d.api.Exchanges(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(exchanges, func(x manage.Exchange) bool { return x.Name == q.name && x.Policy != "shard-"+q.name }) {
		d.evidence.Note(fmt.Sprintf("The option shards of %s is not in force: its exchange has another policy.", q.name))
		return nil
	}
	nodes := 1
	if d.server.Nodes != nil {
		nodes = max(nodes, len(d.server.Nodes.Up()))
	}
	return wait.Until(ctx, func() (bool, error) {
		bound, err := d.api.BoundTo(ctx, q.name)
		return int64(len(bound)) >= perNode*int64(nodes), err
	})
}

// findShards learns which queues the sharding plugin has made, in order of node and number.
func (t *topology) findShards(ctx context.Context) error {
	for _, q := range t.allQueues() {
		if !q.pseudo() {
			continue
		}
		bound, err := t.api.BoundTo(ctx, q.name)
		if err != nil && !isRefusal(err, amqp.NotFound) {
			return err
		}
		// A shard that loses its binding keeps its messages.
		found := *q
		found.parts = slices.Concat(q.parts, bound)
		slices.SortFunc(found.parts, func(a, b string) int {
			nodeA, numberA := placeOf(a)
			nodeB, numberB := placeOf(b)
			return cmp.Or(cmp.Compare(nodeA, nodeB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
		})
		found.parts = slices.Compact(found.parts)
		t.keep(&found)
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

// pickedShard runs attach, which consumes or gets from a pseudo-queue, and returns the shard that the
// plugin picked. No answer names it, so it is the one that gained a consumer or else lost messages.
func (k *counter) pickedShard(ctx context.Context, q *queue, attach func() error) (string, error) {
	k.picking.Lock()
	defer k.picking.Unlock()
	before, err := k.countParts(ctx, q)
	if err != nil {
		return "", err
	}
	if err := attach(); err != nil {
		return "", err
	}
	after, err := k.countParts(ctx, q)
	if err != nil {
		return "", err
	}
	picked := q.name
	for i, part := range q.parts {
		if after[i].consumers > before[i].consumers {
			return part, nil
		}
		if after[i].ready < before[i].ready {
			picked = part
		}
	}
	return picked, nil
}

// shardKey is the part of a topic that picks its shard.
func shardKey(topic string) string { return topic[strings.LastIndexByte(topic, '.')+1:] }
