package scenario

import (
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// Numbers reach the broker unchanged, so their bounds are those of the widest field on any wire.
var (
	count32  = pointer(whole[int64](0, math.MaxInt32))
	count64  = pointer(whole[int64](0, math.MaxInt64))
	lifetime = pointer(duration(0, maxLifetime))
)

func (p *parser) queueOptions(q *drivers.Queue) options {
	return options{
		labs(required(opt("name", word, &q.Name, "The queue's name."))),
		opt("topics", listOf(pattern), &q.Topics, `What it takes: dotted words, where "*" is one word and ">" is many.`),
		opt("durable", boolean, &q.Durable, "Whether it outlives the broker. The default is true."),
		opt("exclusive", boolean, &q.Exclusive, "Whether it belongs to its first consumer's connection."),
		opt("auto_delete", boolean, &q.AutoDelete, "Whether it goes with its last consumer."),
		opt("expires", duration(time.Millisecond, maxLifetime), &q.Expires, "It goes when unused for this long."),
		opt("ttl", lifetime, &q.TTL, "How long it keeps a message."),
		opt("max_length", count64, &q.MaxLength, "How many messages it keeps."),
		opt("max_bytes", pointer(byteCount[int64](math.MaxInt64)), &q.MaxBytes, "How many bytes it keeps."),
		opt("overflow", oneOf(drivers.DropOldest, drivers.RejectNew), &q.Overflow, "What it does when full."),
		opt("delivery_limit", pointer(whole[int64](-1, math.MaxInt32)), &q.DeliveryLimit, "The broker's own limit on deliveries, unchanged."),
		opt("dead_letter", then(word, p.declaredSomewhere), &q.DeadLetter, "The queue that takes its dead letters; any in the file."),
		opt("ack_timeout", duration(time.Millisecond, maxLifetime), &q.AckTimeout, "How long the broker waits for an ack."),
		opt("backoff", delays, &q.Backoff, "The broker's own delays between deliveries."),
		opt("max_priority", count32, &q.MaxPriority, "The highest priority of a message."),
		opt("single_active", boolean, &q.SingleActive, "Whether one consumer at a time gets messages."),
		opt("shards", whole(1, maxShards), &q.Shards, "Splits it by the topic's last word."),
		opt("replicas", whole(1, maxNodes), &q.Replicas, "How many nodes keep a copy."),
		opt("node", p.nodeNumber(), &q.Node, "The node that it is declared on."),
	}
}

func (p *parser) queue(step *Step) form {
	q := drivers.Queue{Durable: true}
	return form{
		options: p.queueOptions(&q),
		finish: func(n *node) Operation {
			// A limit can also come from the broker's own settings.
			if sound(n) && q.MaxLength == nil && q.MaxBytes == nil && step.Native == nil && !p.anywhere.hasAPI {
				refuse(n, "overflow", "overflow has no effect on a queue that is never full; add max_length or max_bytes")
			}
			p.check(n.Get("name"), func(on *names) string { return taken(q.Name, "consumer", on.consumers) })
			p.each(func(on *names) {
				on.queues, on.declared = including(on.queues, q.Name), including(on.declared, q.Name)
				declared := q
				declared.Native = step.Native[on.target]
				on.settings[q.Name] = declared
			})
			return Queue{q}
		},
	}
}

// removable lists the options that an update can take away, with null.
var removable = []string{"expires", "ttl", "max_length", "max_bytes", "overflow", "delivery_limit", "dead_letter", "ack_timeout", "backoff"}

func (p *parser) updateOptions(q *drivers.Queue) options {
	all := p.queueOptions(q)
	for i, o := range all {
		if slices.Contains(removable, o.name) {
			all[i].schema = anyOf(o.schema, typed("null"))
			all[i].read = func(n *node) {
				if n.IsNull() && n.Raw() != "" { // a value that was left out is a mistake
					o.clear()
				} else {
					o.read(n)
				}
			}
		}
	}
	return all
}

// update reads its options over what each target's queue has so far.
func (p *parser) update(step *Step) form {
	var named drivers.Queue
	return form{options: p.updateOptions(&named), finish: func(n *node) Operation {
		c := Change{drivers.Change{Word: "update", Queue: named}, map[string]drivers.Queue{}}
		p.check(n.Get("name"), func(on *names) string { return p.ownQueue(on, named.Name) })
		if !sound(n) {
			return c
		}
		if step.Native == nil && !slices.ContainsFunc(p.queueOptions(&named)[1:], func(o option) bool { return n.Get(o.name) != nil }) {
			n.Errorf("this update changes nothing; add an option of a queue, such as max_length")
		}
		p.each(func(on *names) {
			q := on.settings[named.Name]
			p.updateOptions(&q).read(n, everyStep...)
			if native := step.Native[on.target]; native != nil {
				q.Native = roster.Overlay(q.Native, native)
			}
			on.settings[q.Name], c.after[on.target] = q, q
		})
		return c
	}}
}

// change reads a step that takes nothing but a queue.
func (p *parser) change(step *Step) form {
	c := Change{Change: drivers.Change{Word: drivers.Word(step.Word)}}
	name := then(word, func(n *node, name string) string {
		p.check(n, func(on *names) string {
			if on.hasAPI {
				return ""
			}
			return p.missing(on, "queue", name, allQueues)
		})
		return name
	})
	return form{
		options: options{labs(short(opt("name", name, &c.Queue.Name, "The queue.")))},
		finish:  func(*node) Operation { return c },
	}
}

// declaredSomewhere lets a queue name one that comes later, so that retry loops can be built.
func (p *parser) declaredSomewhere(n *node, queue string) string {
	targets := p.current
	p.afterward = append(p.afterward, func() {
		p.current = targets
		p.check(n, func(on *names) string { return p.ownQueue(on, queue) })
	})
	return queue
}
