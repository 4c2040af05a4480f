package scenario

import (
	"math"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// Numbers reach the broker unchanged, so their bounds are those of the widest field on any wire.
var (
	count32  = pointer(whole[int64](0, math.MaxInt32))
	count64  = pointer(whole[int64](0, math.MaxInt64))
	lifetime = pointer(duration(0, maxLifetime))
)

func (p *parser) queue(step *Step) form {
	q := drivers.Queue{Durable: true}
	return form{
		options: options{
			required(opt("name", word, &q.Name, "The queue's name.")),
			opt("topics", listOf(pattern), &q.Topics, `What it takes: dotted words, where "*" is one word and ">" is many.`),
			opt("durable", boolean, &q.Durable, "Whether it outlives the broker. The default is true."),
			opt("exclusive", boolean, &q.Exclusive, "Whether it belongs to its first consumer's connection."),
			opt("auto_delete", boolean, &q.AutoDelete, "Whether it goes with its last consumer."),
			opt("expires", duration(time.Millisecond, maxLifetime), &q.Expires, "It goes when unused for this long."),
			opt("ttl", lifetime, &q.TTL, "How long it keeps a message."),
			opt("max_length", count64, &q.MaxLength, "How many messages it keeps."),
			opt("max_bytes", count64, &q.MaxBytes, "How many bytes it keeps."),
			opt("overflow", oneOf(drivers.DropOldest, drivers.RejectNew), &q.Overflow, "What it does when full."),
			opt("delivery_limit", pointer(whole[int64](-1, math.MaxInt32)), &q.DeliveryLimit, "The broker's own limit on deliveries, unchanged."),
			opt("dead_letter", then(word, p.declaredSomewhere), &q.DeadLetter, "The queue that takes its dead letters; any in the file."),
			opt("ack_timeout", duration(time.Millisecond, maxLifetime), &q.AckTimeout, "How long the broker waits for an ack."),
			opt("max_priority", count32, &q.MaxPriority, "The highest priority of a message."),
			opt("single_active", boolean, &q.SingleActive, "Whether one consumer at a time gets messages."),
			opt("shards", whole(1, maxShards), &q.Shards, "Splits it by the topic's last word."),
			opt("replicas", whole(1, maxNodes), &q.Replicas, "How many nodes keep a copy."),
			opt("node", p.nodeNumber(), &q.Node, "The node that it is declared on."),
		},
		finish: func(n *node) Operation {
			// A limit can also come from the broker's own settings.
			if sound(n) && q.MaxLength == nil && q.MaxBytes == nil && step.Native == nil && !p.anywhere.hasAPI {
				refuse(n, "overflow", "overflow has no effect on a queue that is never full; add max_length or max_bytes")
			}
			p.check(n.Get("name"), func(on *names) string { return taken(q.Name, "consumer", on.consumers) })
			p.each(func(on *names) {
				on.queues, on.declared = including(on.queues, q.Name), including(on.declared, q.Name)
			})
			return Queue{q}
		},
	}
}

// declaredSomewhere lets a queue name one that comes later, so that retry loops can be built.
func (p *parser) declaredSomewhere(n *node, queue string) string {
	targets := p.current
	p.afterward = append(p.afterward, func() {
		p.current = targets
		p.check(n, func(on *names) string { return p.missing(on, "queue", queue, declaredQueues) })
	})
	return queue
}
