package layout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
)

// The values of the native setting client.
const (
	PullClient    = "pull"    // the lab's own requests
	ConsumeClient = "consume" // Consume of nats.go's jetstream package, with its defaults
	PushClient    = "push"    // a subscription to a push consumer
)

// pushPrefix begins the subject of a push consumer.
const pushPrefix = "_PUSH."

const (
	priorityGroup = "workers"
	// PinTimeout stands in for the server's two minutes, for which a dead client would stay pinned.
	PinTimeout = 3 * time.Second
)

// ConsumerConfig returns the configuration of a JetStream consumer that the clients will share.
func ConsumerConfig(id jsapi.ConsumerID, q drivers.Queue, filters []string, clients []drivers.Consumer) jsapi.Settings {
	name := id.Name
	config := jsapi.Settings{"durable_name": name, "deliver_policy": "all", "ack_policy": "explicit"}
	if len(clients) > 0 && !slices.ContainsFunc(clients, func(c drivers.Consumer) bool { return !c.AutoAck }) {
		config["ack_policy"] = "none"
	}
	if slices.ContainsFunc(clients, func(c drivers.Consumer) bool { return c.Uses.AckAll }) {
		config["ack_policy"] = "all"
	}
	if slices.ContainsFunc(clients, func(c drivers.Consumer) bool { return c.Native["client"] == PushClient }) {
		config["deliver_subject"], config["deliver_group"] = pushPrefix+id.String(), name
	}
	if q.Backoff != nil {
		config["backoff"] = q.Backoff
	}
	if len(filters) == 1 {
		config["filter_subject"] = filters[0]
	} else if len(filters) > 1 {
		config["filter_subjects"] = filters
	}
	if q.AckTimeout > 0 {
		config["ack_wait"] = int64(q.AckTimeout)
	}
	if q.DeliveryLimit != nil {
		config["max_deliver"] = *q.DeliveryLimit
	}
	if q.Expires > 0 {
		config["inactive_threshold"] = int64(q.Expires)
	}
	switch {
	case q.SingleActive:
		config["priority_policy"], config["priority_groups"] = "pinned_client", []string{priorityGroup}
		config["priority_timeout"] = int64(PinTimeout)
	case Ranked(clients):
		config["priority_policy"], config["priority_groups"] = "prioritized", []string{priorityGroup}
	}
	config = q.Native.Section("consumer").Over(config)
	if config["durable_name"] != name { // removed, to ask for an ephemeral consumer
		config["name"] = name
	}
	return config
}

// DefaultConsumerConfig is [ConsumerConfig] for a queue without shards that a user's program reads.
func DefaultConsumerConfig(plan drivers.Plan, q drivers.Queue, id jsapi.ConsumerID) jsapi.Settings {
	return ConsumerConfig(id, q, Filters(plan, q, 0), nil)
}

// LimitsOf reads the limits in the configurations of a stream and a consumer.
func LimitsOf(stream, consumer jsapi.Settings) drivers.Limits {
	limit := func(config jsapi.Settings, key string) *int64 { return jsapi.Limit(kit.Setting(config, key, int64(0))) }
	return drivers.Limits{
		TTL:           (*time.Duration)(limit(stream, "max_age")),
		MaxLength:     cmp.Or(limit(stream, "max_msgs"), limit(stream, "max_msgs_per_subject")),
		MaxBytes:      limit(stream, "max_bytes"),
		DeliveryLimit: limit(consumer, "max_deliver"),
	}
}

// Placement pins a stream to a node, which is tagged with its name.
func Placement(node int) jsapi.Settings {
	return jsapi.Settings{"tags": []string{fmt.Sprintf("node%d", node)}}
}
