package jetstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Approach finds a subject that both a loaded consumer and its stream take.
func Approach(layout topology.Layout, queue, topic string) (worker.Approach, error) {
	account, err := definitions.Open(layout)
	if err != nil {
		return worker.Approach{}, err
	}
	own := account.Consumers[slices.IndexFunc(account.Consumers, func(c definitions.Entry) bool { return c.Queue() == queue })]
	of := account.Streams[slices.IndexFunc(account.Streams, func(st definitions.Entry) bool { return st.Name() == own.Stream })]
	var consumer consumerInfo
	var stream struct {
		streamConfig
		Replicas int `json:"num_replicas"`
	}
	if err := cmp.Or(json.Unmarshal(wire.JSON(own.Config), &consumer.Config), json.Unmarshal(wire.JSON(of.Config), &stream)); err != nil {
		return worker.Approach{}, fmt.Errorf("the settings of %s: %w", queue, err)
	}
	approach := worker.Approach{Topic: topic, Replicated: stream.Replicas >= 3}
	// What a stream copies or renames, the lab does not work out ahead.
	indirect := stream.Transform != nil || len(stream.origins()) > 0
	if len(stream.Subjects) == 0 && !indirect {
		stream.Subjects = []string{stream.Name}
	}
	for _, subject := range stream.Subjects {
		for _, filter := range consumer.filters() {
			switch {
			case topic == "" && wire.Collide(subject, filter) && stream.Transform == nil:
				approach.Topic = within(subject, filter, anyWord)
				return approach, nil
			case topic != "" && wire.Within(topic, subject) && wire.Within(topic, filter):
				return approach, nil
			}
		}
	}
	switch {
	case topic == "":
		return approach, fmt.Errorf("the lab cannot tell which subject leads to %s, so it needs a topic", queue)
	case !indirect:
		return approach, fmt.Errorf("the subject %s does not lead to %s, whose stream takes %q and whose filter is %q", topic, queue, stream.Subjects, consumer.filters())
	}
	return approach, nil
}
