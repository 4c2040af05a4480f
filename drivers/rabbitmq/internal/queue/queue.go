// Package queue maps a scenario's queues onto RabbitMQ's. A [Directory] knows which queues there are and what is in force
// on each, and an [Editor] makes, changes and removes them.
package queue

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
)

// Queue is what a scenario calls a queue: one or more of the broker's, its parts. It is replaced,
// never changed, once the session holds it.
type Queue struct {
	Name         string
	Kind         Kind
	arguments    map[string]any // as it was declared
	InForce      Settings
	Doubt        string // why other settings may be in force
	Gone         bool   // it was missing from the broker's latest list
	Incarnation  int    // how often it has been seen to go
	replicas     int    // that its step asked for
	Declared     bool   // by a step, not through the API
	Parts        []string
	Sharded      bool
	SingleActive bool
	Private      bool           // a plain subscriber's, or the driver's
	waitsFor     string         // the queue whose retries it holds
	step         drivers.Queue  // that declared it
	Owner        *amqpconn.Conn // of an exclusive queue
}

// PluginShards reports whether the sharding plugin makes the queue's shards, and picks one for each consumer.
func (q *Queue) PluginShards() bool { return q.Sharded && q.Kind == Classic }

// ShardOf returns the number of a part, for a delivery.
func (q *Queue) ShardOf(part string) int {
	if !q.Sharded {
		return drivers.None
	}
	return slices.Index(q.Parts, part)
}

// PartFor returns what a consumer asks the broker for.
func (q *Queue) PartFor(c drivers.Consumer) string {
	if q.PluginShards() {
		return q.Name
	}
	return q.Parts[c.Index%len(q.Parts)]
}

func (q *Queue) adopt(entry Listed) {
	q.Kind, q.Doubt = Kind(entry.Type), entry.doubt
	q.InForce = settingsOf(q.Kind, entry.Arguments, entry.Effective)
	if !q.Declared {
		q.arguments, q.SingleActive = entry.Arguments, entry.Arguments["x-single-active-consumer"] == true
	}
}

// TraceQueue is where the lab reads the broker's reports of publishes.
const TraceQueue = "brokerlab.trace"

// IsObserver reports whether one of the broker's queues is there only so that the lab can observe.
func IsObserver(part string) bool { return strings.HasPrefix(part, fencePrefix) || part == TraceQueue }

// isOwn reports whether a queue is the driver's: a fence, a waiting queue, or where replies or reports come.
func isOwn(part string) bool {
	return IsObserver(part) || isWaiting(part) || strings.HasPrefix(part, "amq.gen-")
}
