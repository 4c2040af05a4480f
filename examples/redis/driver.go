package main

import (
	"context"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	noNack        = drivers.Unsupported("Redis 7 has no command that gives a message back or refuses it.")
	noReply       = drivers.Unsupported("A stream entry has no address for a reply.")
	noExpiry      = drivers.Unsupported("Stream entries do not expire; a client has to trim them.")
	noPriority    = drivers.Unsupported("Neither entries nor consumers have a priority.")
	noTransient   = drivers.Unsupported("Persistence is a setting of the whole server.")
	noWildcard    = drivers.Unsupported("A stream is read by its exact key, with no wildcards.")
	noDeadLetters = drivers.Unsupported("A consumer group has no delivery limit and no dead-letter queue.")
	noLifetime    = drivers.Unsupported("A consumer group is open to all of its clients, and stays until it is destroyed.")
	noStream      = drivers.Unsupported("A consumer group belongs to a stream, so it needs a topic.")
	// Redis could be asked for these, so to call them unsupported would be a wrong fact.
	notBuilt = drivers.Skipped("The example driver leaves out limits, replicas, message ids, and counted reads of several topics.")
)

type driver struct{}

// Supports goes through every option that the session does not act on, so that none is dropped in silence.
func (driver) Supports(cell drivers.Cell) error {
	var reasons []error
	when := func(asked bool, reason error) {
		if asked {
			reasons = append(reasons, reason)
		}
	}
	plan, several := cell.Plan, map[string]bool{}
	when(len(plan.Requests) > 0, noReply)
	for _, q := range plan.Queues {
		when(q.TTL != nil, noExpiry)
		when(q.DeliveryLimit != nil || q.DeadLetter != "", noDeadLetters)
		when(q.MaxPriority != nil, noPriority)
		when(!q.Durable, noTransient)
		when(q.Exclusive || q.AutoDelete || q.SingleActive || q.Expires > 0, noLifetime)
		when(slices.ContainsFunc(q.Topics, func(topic string) bool { return isWild(topic, q.Shards > 0) }), noWildcard)
		when(q.MaxLength != nil || q.MaxBytes != nil || q.Replicas > 1, notBuilt)
		several[q.Name] = len(q.Topics) > 1
	}
	when(slices.ContainsFunc(plan.Queues, func(q drivers.Queue) bool { return len(q.Topics) == 0 }), noStream)
	for _, c := range slices.Concat(plan.Consumers, plan.Fetches) {
		when(c.Uses.Requeue || c.Uses.DelayedRequeue || c.Uses.Reject, noNack)
		when(c.Uses.Reply, noReply)
		when(c.Priority != nil, noPriority)
		when(c.Undeclared, noStream)
		when(slices.ContainsFunc(c.Topics, func(topic string) bool { return isWild(topic, false) }), noWildcard)
		when((several[c.Queue] || len(c.Topics) > 1) && (c.Prefetch > 0 || c.StopAfter > 0 || c.From != nil), notBuilt)
	}
	when(slices.ContainsFunc(plan.Fetches, func(c drivers.Consumer) bool { return several[c.Queue] }), notBuilt)
	for _, p := range plan.Publishings {
		when(p.TTL != nil, noExpiry)
		when(p.Priority != nil, noPriority)
		when(!p.Persistent, noTransient)
		when(p.HasID, notBuilt)
	}
	if len(reasons) > 0 {
		return reasons[0]
	}
	return nil
}

// isWild passes over the last word of a sharded queue's topic, which is the key that picks a shard.
func isWild(topic string, sharded bool) bool {
	if sharded {
		topic = strings.TrimSuffix(topic, ".*")
	}
	return slices.ContainsFunc(strings.Split(topic, "."), func(word string) bool { return word == "*" || word == ">" })
}

func (driver) Open(_ context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	return &session{server: server, cell: cell, evidence: evidence, client: connect(server), groups: map[string]*group{}}, nil
}
