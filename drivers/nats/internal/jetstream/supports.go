// Package jetstream drives NATS JetStream, where a queue is a durable pull consumer on a stream.
//
// It speaks the JetStream API's JSON over nats.go. The client's typed layer would drop a native
// setting that it does not know, refuse some itself, and pull ahead of what a consumer may hold.
package jetstream

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const noReplies drivers.Unsupported = "A stream answers the reply subject with its own ack and does not store it, so a consumer cannot reply."

var shapes = map[string]wire.Shape{
	"queue":    {"stream": wire.Section, "consumer": wire.Section},
	"consumer": {"consumer": wire.Section, "pull": wire.Section, "double_ack": wire.Flag, "client": wire.Text},
	"fetch":    {"consumer": wire.Section, "pull": wire.Section, "double_ack": wire.Flag},
}

// CheckNative vets the native settings of a step.
func CheckNative(step string, native drivers.Native) error {
	if err := shapes[step].Check(native); err != nil {
		return err
	}
	has := func(section, key string) bool {
		_, set := native.Section(section)[key]
		return set
	}
	switch client := native["client"]; {
	case client != nil && client != pullClient && client != consumeClient && client != pushClient:
		return errors.New("client must be pull, consume or push")
	case client != nil && client != pullClient && native["pull"] != nil:
		return errors.New("pull sets the lab's own requests, so it needs client: pull")
	case has("stream", "name"), has("consumer", "name"):
		return errors.New("name cannot be set: streams and consumers are named after the scenario's queues")
	case has("pull", "batch"):
		return errors.New("pull.batch cannot be set: use prefetch, or the count of a fetch")
	}
	return nil
}

// Supports returns the reason why JetStream cannot be asked for the plan, or nil.
func Supports(plan drivers.Plan) error {
	var lacks []wire.Lack
	lack := func(asked bool, reason drivers.Unsupported) {
		lacks = append(lacks, wire.Lack{Asked: asked, Reason: reason})
	}
	named := func(name string) {
		lack(strings.ContainsAny(name, ". \t\r\n*>"), drivers.Unsupported(fmt.Sprintf(
			"The JetStream API carries a name as one word of a subject, which %q cannot be.", name)))
	}
	for _, q := range plan.QueueStates() {
		if err := wire.CheckShards(q); err != nil {
			lacks = append(lacks, wire.Lack{Asked: true, Reason: err})
		}
		named(q.Name)
		lack(q.MaxPriority != nil, "JetStream delivers in stream order; messages have no priorities.")
		lack(q.Exclusive, "A JetStream consumer has no owner: any connection may pull from it.")
		lack(q.AutoDelete, "JetStream removes a consumer after an idle time (see expires), not when its last client leaves.")
		lacks = append(lacks, wire.Lack{
			Asked:  q.Shards > 0 && len(q.Topics) != 1,
			Reason: drivers.Skipped("The lab shards by a stream's one subject transform, so a sharded queue has exactly one topic."),
		})
		lack(q.SingleActive && ranked(sharers(plan, q.Name)), "A JetStream consumer has one priority policy, so it cannot both pin a client and rank them.")
	}
	for _, c := range readers(plan) {
		named(c.Queue)
		if ownCursor(c) {
			named(c.Name)
		}
		lack(c.Uses.Reply, noReplies)
		lack(c.Native["client"] == pushClient && c.StopAfter > 0, "A push consumer sends all that it has, so a client cannot stop after a number.")
	}
	lack(len(plan.Requests) > 0, noReplies)
	for _, p := range plan.Publishings {
		lack(p.Priority != nil, "JetStream delivers in stream order; messages have no priorities.")
		lack(!p.Persistent, "JetStream chooses storage for a whole stream (see durable), not for a message.")
	}
	if err := wire.FirstLack(lacks); err != nil {
		return err
	}
	streams, err := layOut(plan)
	if err != nil {
		return err
	}
	return checkChanges(plan, streams)
}
