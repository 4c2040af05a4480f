package rabbitmq

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	noDelayedRequeue  = "AMQP 0-9-1 has no way to requeue with a delay."
	noRequeue         = "The stream protocol has no requeue or reject: a reader only keeps its place."
	noStreamRetry     = "A stream is a log: a copy that came back for a retry would be there for every reader."
	wholeMilliseconds = "RabbitMQ takes times in whole milliseconds."
	noBackoff         = "Only a quorum queue has delays of its own between deliveries, and only from RabbitMQ 4.3."
)

func (driver) Supports(cell drivers.Cell) error {
	plan := cell.Plan
	if len(plan.Topology.Clusters) > 1 || len(plan.Topology.Leaves) > 0 {
		return drivers.Unsupported("RabbitMQ has no gateways or leaf nodes: a queue lives in one cluster.")
	}
	var reasons []string
	for _, q := range plan.QueueStates() {
		reasons = append(reasons, inMilliseconds(q.TTL), inMilliseconds(&q.Expires))
		if q.Backoff != nil && kindOf(cell.Target, q) != quorumKind {
			reasons = append(reasons, noBackoff)
		}
	}
	for _, c := range plan.Consumers {
		if usesStreamProtocol(cell.Target, plannedKind(cell, c.Queue), c) {
			reasons = append(reasons, againstStreamProtocol(c))
		} else {
			reasons = append(reasons, againstAMQP(c))
		}
	}
	for _, c := range plan.Fetches {
		reasons = append(reasons, againstAMQP(c))
	}
	for _, p := range slices.Concat(plan.Publishings, plan.Requests) {
		reasons = append(reasons, inMilliseconds(p.TTL), againstPublishing(p))
	}
	for _, reason := range reasons {
		if reason != "" {
			return drivers.Unsupported(reason)
		}
	}
	for _, q := range plan.Queues {
		if reason := againstShards(q); reason != "" {
			return drivers.Skipped(reason)
		}
	}
	return cmp.Or(checkUpdates(plan), labsLimits(cell))
}

// labsLimits skips what the broker could be asked, and the driver cannot combine.
func labsLimits(cell drivers.Cell) error {
	plan := cell.Plan
	for _, c := range slices.Concat(plan.Consumers, plan.Fetches) {
		i := slices.IndexFunc(plan.Queues, func(q drivers.Queue) bool { return q.Name == c.Queue })
		switch {
		case c.Uses.AckAll && c.StopAfter > 0 && !usesStreamProtocol(cell.Target, plannedKind(cell, c.Queue), c):
			return drivers.Skipped("The lab stops a consumer by holding its acks back, which it cannot do with ack-all.")
		case i < 0:
		case c.Uses.Retry != nil && plan.Queues[i].Shards > 0 && kindOf(cell.Target, plan.Queues[i]) == classicKind:
			return drivers.Skipped("The sharding plugin picks a consumer's shard, so the lab cannot route a retry back to it.")
		case c.User != "" && plan.Queues[i].Exclusive:
			return drivers.Skipped("The lab declares an exclusive queue as its own user, whose connection then owns it.")
		}
	}
	for _, p := range plan.Publishings {
		if p.User != "" && needsStreamProtocol(p) {
			return drivers.Skipped("The lab grants permissions by topic, which the stream protocol does not check.")
		}
	}
	return nil
}

func plannedKind(cell drivers.Cell, name string) kind {
	for _, q := range cell.Plan.Queues {
		if q.Name == name {
			return kindOf(cell.Target, q)
		}
	}
	return kinds[cell.Target]
}

func usesStreamProtocol(target string, of kind, c drivers.Consumer) bool {
	return target == streamTarget && of == streamKind && c.Native["protocol"] != "amqp"
}

func inMilliseconds(d *time.Duration) string {
	if d != nil && *d%time.Millisecond != 0 {
		return wholeMilliseconds
	}
	return ""
}

func againstShards(q drivers.Queue) string {
	_, hasPolicy := q.Native["policy"]
	switch {
	case q.Shards == 0 && hasPolicy:
		return "The native policy is the sharding plugin's, and this queue has no shards."
	case q.Shards > 0 && (q.Exclusive || q.AutoDelete):
		return "The lab cannot make shards exclusive or auto-delete."
	case q.Shards > 0 && q.Native["exchange"] != nil:
		return "The lab gives a sharded queue an exchange of its own, so it takes no native exchange."
	}
	return ""
}

func againstStreamProtocol(c drivers.Consumer) string {
	switch {
	case c.Uses.Requeue || c.Uses.DelayedRequeue || c.Uses.Reject:
		return noRequeue
	case c.Uses.Retry != nil:
		return noStreamRetry
	case c.Priority != nil:
		return "The stream protocol has no consumer priorities."
	}
	for key := range c.Native {
		if key != "protocol" && key != "republish_exchange" {
			return "The stream protocol has no channels or consumer arguments; they need protocol: amqp."
		}
	}
	return ""
}

func againstAMQP(c drivers.Consumer) string {
	switch {
	case c.Uses.DelayedRequeue:
		return noDelayedRequeue
	case c.KeepAlive > 0:
		return "AMQP 0-9-1 has no way to say that a message is still in hand: the consumer timeout must outlast the longest job."
	case slices.ContainsFunc(c.Uses.Retry, func(delay time.Duration) bool { return inMilliseconds(&delay) != "" }):
		return wholeMilliseconds
	case c.Prefetch > math.MaxUint16:
		return "AMQP 0-9-1 has no prefetch above 65535."
	case c.AutoAck && (c.Uses.Requeue || c.Uses.Reject):
		return "With automatic acks the broker has forgotten a message before it could be requeued or rejected."
	case c.AutoAck && c.StopAfter > 0:
		return "With automatic acks the broker sends all that it has, so a consumer cannot stop after a number."
	}
	return ""
}

func againstPublishing(p drivers.Publishing) string {
	switch {
	case p.Priority != nil && (*p.Priority < 0 || *p.Priority > math.MaxUint8):
		return "AMQP 0-9-1 has no message priority outside 0 to 255."
	case needsStreamProtocol(p) && p.User == "" && needsAMQP(p):
		return "The stream protocol has no exchange, mandatory flag, TTL, priority or transaction, and AMQP 0-9-1 has no named producers or sub-entries."
	}
	return ""
}

func needsAMQP(p drivers.Publishing) bool {
	return p.TTL != nil || p.Priority != nil || p.Atomic != "" || p.User != "" || p.Consumer["republish_exchange"] != nil ||
		p.Native["protocol"] == "amqp" || p.Native["exchange"] != nil || p.Native["mandatory"] == true
}

func needsStreamProtocol(p drivers.Publishing) bool {
	return p.Native["protocol"] == "stream" ||
		p.Native["producer"] != nil || p.Native["publishing_id"] != nil || p.Native["sub_entry_size"] != nil
}
