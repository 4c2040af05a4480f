package jetstream

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// settings is a stream's or a consumer's configuration, or a pull request, in the API's JSON.
// Durations are nanoseconds.
type settings = map[string]any

const (
	priorityGroup = "workers"
	// pinTimeout stands in for the server's two minutes, for which a dead client would stay pinned.
	pinTimeout = 3 * time.Second
)

// config returns the stream's configuration as a queue would have it.
func (st *stream) config(q drivers.Queue, subjects []string) settings {
	config := settings{"name": st.first.Name, "retention": "limits", "storage": "file"}
	if len(subjects) > 0 {
		config["subjects"] = subjects
	}
	if !q.Durable {
		config["storage"] = "memory"
	}
	if q.TTL != nil {
		config["max_age"] = int64(*q.TTL)
	}
	if q.MaxLength != nil {
		config["max_msgs"] = *q.MaxLength
	}
	if q.MaxBytes != nil {
		config["max_bytes"] = *q.MaxBytes
	}
	config["discard"] = "old"
	if q.Overflow == drivers.RejectNew {
		config["discard"] = "new"
	}
	config["num_replicas"] = int64(max(q.Replicas, 1))
	if q.Shards > 0 {
		config["subject_transform"] = settings{"src": q.Topics[0], "dest": wire.Partition(q.Topics[0], q.Shards)}
	}
	if st.ttls {
		config["allow_msg_ttl"] = true
	}
	if st.batches {
		config["allow_atomic"] = true
	}
	return q.Native.Section("stream").Over(config)
}

// consumerConfig returns the configuration of a JetStream consumer that the pullers will share.
func consumerConfig(id cursorID, q drivers.Queue, filters []string, pullers []drivers.Consumer) settings {
	name := id.name
	config := settings{"durable_name": name, "deliver_policy": "all", "ack_policy": "explicit"}
	if len(pullers) > 0 && !slices.ContainsFunc(pullers, func(c drivers.Consumer) bool { return !c.AutoAck }) {
		config["ack_policy"] = "none"
	}
	if slices.ContainsFunc(pullers, func(c drivers.Consumer) bool { return c.Uses.AckAll }) {
		config["ack_policy"] = "all"
	}
	if slices.ContainsFunc(pullers, func(c drivers.Consumer) bool { return c.Native["client"] == pushClient }) {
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
		config["priority_timeout"] = int64(pinTimeout)
	case ranked(pullers):
		config["priority_policy"], config["priority_groups"] = "prioritized", []string{priorityGroup}
	}
	config = q.Native.Section("consumer").Over(config)
	if config["durable_name"] != name { // removed, to ask for an ephemeral consumer
		config["name"] = name
	}
	return config
}

// limitsOf reads the limits in two configurations. To JetStream, 0 and below mean no limit.
func limitsOf(stream, consumer settings) drivers.Limits {
	first := func(config settings, keys ...string) *int64 {
		for _, key := range keys {
			if limit, _ := config[key].(int64); limit > 0 {
				return &limit
			}
		}
		return nil
	}
	return drivers.Limits{
		TTL:           (*time.Duration)(first(stream, "max_age")),
		MaxLength:     first(stream, "max_msgs", "max_msgs_per_subject"),
		MaxBytes:      first(stream, "max_bytes"),
		DeliveryLimit: first(consumer, "max_deliver"),
	}
}
