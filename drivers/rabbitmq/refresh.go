package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// changed says that the cell has asked for something that may have changed its queues or routes.
func (t *topology) changed() { t.changes.Add(1) }

// catchUp precedes what depends on the queues' settings. Under faults the broker may not answer, and the
// session then goes by what it knows.
func (t *topology) catchUp(ctx context.Context) error {
	if !t.mayHavePolicies() || t.listedAt.Load() == t.changes.Load() {
		return nil
	}
	if t.cell.Plan.Faults {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		_ = t.refresh(ctx) // asked again next time
		return nil
	}
	return t.refresh(ctx)
}

const listPatience = 2 * time.Second

// refresh learns from the broker which queues there are, whoever made them, and what is in force on each.
func (t *topology) refresh(ctx context.Context) error {
	changes := t.changes.Load()
	others, err := t.listQueues(ctx)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changes.Load() != changes {
		return nil // a consumer has made its queue meanwhile, so the list may be behind
	}
	for _, before := range t.queues {
		q := *before
		present := slices.DeleteFunc(slices.Clone(q.parts), func(part string) bool { return others[part].Name == "" })
		if q.gone = len(present) == 0; !q.gone {
			q.adopt(others[present[0]])
			t.noteOptionsNotInForce(&q)
		} else if !before.gone {
			q.incarnation++
		}
		t.queues[q.name] = &q
	}
	for part, entry := range others {
		// An exclusive queue that no step has made is a program's, and answers no other connection.
		if _, known := t.names[part]; !known && t.queues[part] == nil && !isOwn(part) && !entry.Exclusive {
			q := &queue{name: part, parts: []string{part}}
			q.adopt(entry)
			t.enter(q)
		}
	}
	t.listedAt.Store(changes)
	return nil
}

// isOwn reports whether a queue is the driver's: a fence, a waiting queue, or where replies or reports come.
func isOwn(part string) bool {
	return strings.HasPrefix(part, fencePrefix) || isWaiting(part) || part == traceQueue || strings.HasPrefix(part, "amq.gen-")
}

func (q *queue) adopt(entry listed) {
	q.kind, q.doubt = kind(entry.Type), entry.doubt
	q.inForce = settingsOf(q.kind, entry.Arguments, entry.Effective)
	if !q.declared {
		q.arguments, q.singleActive = entry.Arguments, entry.Arguments["x-single-active-consumer"] == true
	}
}

// optionNames gives the option of a queue step behind each argument.
var optionNames = map[string]string{
	"x-message-ttl": "ttl", "x-expires": "expires", "x-max-length": "max_length", "x-max-length-bytes": "max_bytes",
	"x-overflow": "overflow", "x-delivery-limit": "delivery_limit", "x-max-priority": "max_priority",
	"x-dead-letter-exchange": "dead_letter", "x-consumer-timeout": "ack_timeout", "x-single-active-consumer": "single_active",
	"x-delayed-retry-type": "backoff",
}

// noteOptionsNotInForce names what a queue's step asked for and the broker accepted, but does not apply.
func (t *topology) noteOptionsNotInForce(q *queue) {
	if !q.declared || q.doubt != "" {
		return
	}
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(q.arguments)) {
		asked, got := q.arguments[name], q.inForce[keyOf(name)]
		option := cmp.Or(optionNames[name], name)
		switch {
		case name == "x-queue-type", name == keyOf(name), fmt.Sprint(asked) == fmt.Sprint(got):
		case got == nil:
			lacking = append(lacking, option)
		default:
			lacking = append(lacking, fmt.Sprintf("%s (it has %s: %v)", option, keyOf(name), got))
		}
	}
	if q.kind == classicKind && q.replicas > 1 && !q.sharded && q.inForce["ha-mode"] == nil {
		lacking = append(lacking, "replicas")
	}
	if len(lacking) == 0 {
		return
	}
	note := fmt.Sprintf("The broker accepted the queue %s, but these options are not in force on it: %s.", q.name, strings.Join(lacking, ", "))
	if q.pseudo() {
		note += " Shards get their options from a policy, and RabbitMQ applies none of a policy that has a key which the queue's type lacks."
	}
	t.evidence.Note(note)
}
