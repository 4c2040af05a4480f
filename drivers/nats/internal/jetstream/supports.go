package jetstream

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

var clients = kit.OneOf(layout.PullClient, layout.ConsumeClient, layout.PushClient)

var shapes = map[string]kit.Shape{
	"queue":    {"stream": kit.JSONMap, "consumer": kit.JSONMap},
	"consumer": {"consumer": kit.JSONMap, "pull": kit.JSONMap, "double_ack": kit.Flag, "client": clients},
	"fetch":    {"consumer": kit.JSONMap, "pull": kit.JSONMap, "double_ack": kit.Flag},
}

// CheckNative vets the native settings of a step.
func CheckNative(step string, native drivers.Native) error {
	if err := shapes[step].Check("", native); err != nil {
		return err
	}
	has := func(section, key string) bool {
		_, set := native.Section(section)[key]
		return set
	}
	switch client := native["client"]; {
	case client != nil && client != layout.PullClient && native["pull"] != nil:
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
	var lacks kit.Lacks
	named := func(name string) {
		lacks.Unsupported(strings.ContainsAny(name, ". \t\r\n*>"), drivers.Unsupported(fmt.Sprintf(
			"The JetStream API carries a name as one word of a subject, which %q cannot be.", name)))
	}
	for _, q := range plan.QueueStates() {
		lacks.Add(wire.CheckShards(q))
		named(q.Name)
		lacks.Unsupported(q.MaxPriority != nil, "JetStream delivers in stream order; messages have no priorities.")
		lacks.Unsupported(q.Exclusive, "A JetStream consumer has no owner: any connection may pull from it.")
		lacks.Unsupported(q.AutoDelete, "JetStream removes a consumer after an idle time (see expires), not when its last client leaves.")
		lacks.Skipped(q.Shards > 0 && len(q.Topics) != 1, "The lab shards by a stream's one subject transform, so a sharded queue has exactly one topic.")
		lacks.Unsupported(q.SingleActive && layout.Ranked(layout.Sharers(plan, q.Name)), "A JetStream consumer has one priority policy, so it cannot both pin a client and rank them.")
	}
	for _, c := range layout.Readers(plan) {
		named(c.Queue)
		if layout.HasOwnConsumer(c) {
			named(c.Name)
		}
		lacks.Unsupported(c.Uses.Reply, consume.NoReplies)
		lacks.Unsupported(c.Native["client"] == layout.PushClient && c.StopAfter > 0, "A push consumer sends all that it has, so a client cannot stop after a number.")
	}
	lacks.Unsupported(len(plan.Requests) > 0, consume.NoReplies)
	for _, p := range plan.Publishings {
		lacks.Unsupported(p.Priority != nil, "JetStream delivers in stream order; messages have no priorities.")
		lacks.Unsupported(!p.Persistent, "JetStream chooses storage for a whole stream (see durable), not for a message.")
	}
	if err := lacks.Err(); err != nil {
		return err
	}
	streams, err := layout.Plan(plan)
	if err != nil {
		return err
	}
	return layout.CheckChanges(plan, streams)
}
