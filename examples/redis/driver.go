package main

import (
	"context"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

const (
	noNack     = drivers.Unsupported("Redis 7 has no command that gives a message back or refuses it.")
	noReply    = drivers.Unsupported("A stream entry has no address for a reply.")
	noExpiry   = drivers.Unsupported("Stream entries do not expire; a client has to trim them.")
	noPriority = drivers.Unsupported("Neither entries nor consumers have a priority.")
	noWildcard = drivers.Unsupported("A stream is read by its exact key, with no wildcards.")
	noStream   = drivers.Unsupported("A consumer group belongs to a stream, so it needs a topic.")
)

type driver struct{}

// Supports calls unsupported only what Redis itself has no way to be asked.
func (driver) Supports(cell drivers.Cell) error {
	var lacks kit.Lacks
	plan, several := cell.Plan, map[string]bool{}
	lacks.Unsupported(len(plan.Requests) > 0, noReply)
	for _, q := range plan.Queues {
		lacks.Unsupported(q.TTL != nil, noExpiry)
		lacks.Unsupported(q.MaxPriority != nil, noPriority)
		lacks.Unsupported(q.DeliveryLimit != nil || q.DeadLetter != "", "A consumer group has no delivery limit and no dead-letter queue.")
		lacks.Unsupported(q.Exclusive || q.AutoDelete || q.SingleActive || q.Expires > 0,
			"A consumer group is open to all of its clients, and stays until it is destroyed.")
		for _, topic := range q.Topics {
			if q.Shards > 0 { // the last word is the key that picks a shard
				topic = strings.TrimSuffix(topic, ".*")
			}
			lacks.Unsupported(kit.HasWildcard(topic), noWildcard)
		}
		lacks.Skipped(q.Shards > 0 && (len(plan.Queues) > 1 || slices.ContainsFunc(plan.Consumers, isPlain)),
			"The example driver runs a sharded queue only by itself.")
		several[q.Name] = len(q.Topics) > 1
	}
	lacks.Unsupported(slices.ContainsFunc(plan.Queues, func(q drivers.Queue) bool { return len(q.Topics) == 0 }), noStream)
	for i, c := range slices.Concat(plan.Consumers, plan.Fetches) {
		lacks.Unsupported(c.Undeclared, noStream)
		lacks.Unsupported(c.Uses.Requeue || c.Uses.DelayedRequeue || c.Uses.Reject, noNack)
		lacks.Unsupported(c.Uses.Reply, noReply)
		lacks.Unsupported(c.Priority != nil, noPriority)
		lacks.Unsupported(slices.ContainsFunc(c.Topics, kit.HasWildcard), noWildcard)
		counted := c.Prefetch > 0 || c.StopAfter > 0 || c.From != nil || i >= len(plan.Consumers)
		lacks.Skipped(counted && (several[c.Queue] || len(c.Topics) > 1), "The example driver does not count entries across several streams.")
	}
	for _, p := range plan.Publishings {
		lacks.Unsupported(p.TTL != nil, noExpiry)
		lacks.Unsupported(p.Priority != nil, noPriority)
		lacks.Skipped(plan.Timed && p.Confirm == drivers.ConfirmNone, "The example driver cannot time a publish with no answer, as it never sends CLIENT REPLY OFF.")
	}
	return lacks.Err()
}

func isPlain(c drivers.Consumer) bool { return c.Queue == "" }

func (driver) Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	s := &session{server: server, cell: cell, evidence: evidence, groups: map[string]group{}}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}
