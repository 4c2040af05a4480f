package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// Changed says that the cell has asked for something that may have changed its queues or routes.
func (d *Directory) Changed() { d.changes.Add(1) }

// Changes counts the calls of Changed.
func (d *Directory) Changes() int64 { return d.changes.Load() }

// Edits counts the steps that have changed queues which may hold messages: api, update, purge and delete.
func (d *Directory) Edits() int64 { return d.edits.Load() }

// Relist is Refresh, unless nothing has changed since the last one.
func (d *Directory) Relist(ctx context.Context) error {
	if d.listedAt.Load() == d.changes.Load() {
		return nil
	}
	return d.Refresh(ctx)
}

// RefreshOne learns what is in force on a queue that a step has just made, where no policy can apply.
func (d *Directory) RefreshOne(ctx context.Context, name string) error {
	state, exists, err := d.vhost.API.Queue(ctx, name)
	if err != nil || !exists {
		return cmp.Or(err, fmt.Errorf("the HTTP API has no queue %s", name))
	}
	q := *d.Known(name)
	q.adopt(Listed{Queue: state})
	noteOptionsNotInForce(d.vhost.Evidence, &q)
	d.keep(&q)
	return nil
}

// CatchUp refreshes the directory if policies may have changed what is in force. Under faults the broker may not
// answer, and the session then goes by what it knows.
func (d *Directory) CatchUp(ctx context.Context) error {
	if !d.MayHavePolicies() || d.listedAt.Load() == d.changes.Load() {
		return nil
	}
	if d.vhost.Plan.Faults {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		_ = d.Refresh(ctx) // asked again next time
		return nil
	}
	return d.Refresh(ctx)
}

const listPatience = 2 * time.Second

// Refresh learns from the broker which queues there are, whoever made them, and what is in force on each.
func (d *Directory) Refresh(ctx context.Context) error {
	changes := d.changes.Load()
	others, err := d.List(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changes.Load() != changes {
		return nil // a consumer has made its queue meanwhile, so the list may be behind
	}
	for _, before := range d.queues {
		q := *before
		present := slices.DeleteFunc(slices.Clone(q.Parts), func(part string) bool { return others[part].Name == "" })
		q.Gone = len(present) == 0
		if !q.Gone {
			q.adopt(others[present[0]])
			noteOptionsNotInForce(d.vhost.Evidence, &q)
		} else if !before.Gone {
			q.Incarnation++
		}
		d.queues[q.Name] = &q
	}
	for part, entry := range others {
		// An exclusive queue that no step has made is a program's, and answers no other connection.
		if _, known := d.names[part]; !known && d.queues[part] == nil && !isOwn(part) && !entry.Exclusive {
			q := &Queue{Name: part, Parts: []string{part}}
			q.adopt(entry)
			d.enter(q)
		}
	}
	d.listedAt.Store(changes)
	return nil
}

// optionNames gives the option of a queue step behind each argument.
var optionNames = map[string]string{
	"x-message-ttl": "ttl", "x-expires": "expires", "x-max-length": "max_length", "x-max-length-bytes": "max_bytes",
	"x-overflow": "overflow", "x-delivery-limit": "delivery_limit", "x-max-priority": "max_priority",
	"x-dead-letter-exchange": "dead_letter", "x-consumer-timeout": "ack_timeout", "x-single-active-consumer": "single_active",
	"x-delayed-retry-type": "backoff",
}

// noteOptionsNotInForce names what a queue's step asked for and the broker accepted, but does not apply.
func noteOptionsNotInForce(evidence drivers.Recorder, q *Queue) {
	if !q.Declared || q.Doubt != "" {
		return
	}
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(q.arguments)) {
		asked, got := q.arguments[name], q.InForce[keyOf(name)]
		option := cmp.Or(optionNames[name], name)
		switch {
		case name == "x-queue-type", name == keyOf(name), fmt.Sprint(asked) == fmt.Sprint(got):
		case got == nil:
			lacking = append(lacking, option)
		default:
			lacking = append(lacking, fmt.Sprintf("%s (it has %s: %v)", option, keyOf(name), got))
		}
	}
	if q.Kind == Classic && q.replicas > 1 && !q.Sharded && q.InForce["ha-mode"] == nil {
		lacking = append(lacking, "replicas")
	}
	if len(lacking) == 0 {
		return
	}
	note := fmt.Sprintf("The broker accepted the queue %s, but these options are not in force on it: %s.", q.Name, strings.Join(lacking, ", "))
	if q.PluginShards() {
		note += " Shards get their options from a policy, and RabbitMQ applies none of a policy that has a key which the queue's type lacks."
	}
	evidence.Note(note)
}
