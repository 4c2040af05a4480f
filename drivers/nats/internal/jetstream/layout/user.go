package layout

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Permissions gives a user the subjects of the API by which it reads a queue's consumers, and by which it
// makes consumers of its own for a queue's topics or for those that it may consume.
func Permissions(plan drivers.Plan, user drivers.User) server.Permissions {
	may := server.Permissions{Publish: append([]string{wire.Inboxes}, user.Publish...), Subscribe: []string{wire.Inboxes}}
	read := func(id jsapi.ConsumerID) {
		may.Publish = append(may.Publish,
			jsapi.PullPrefix+id.String(), wire.APIPrefix+"CONSUMER.INFO."+id.String(),
			"$JS.ACK."+id.String()+".>", "$JS.ACK.*.*."+id.String()+".>")
		may.Subscribe = append(may.Subscribe, pushPrefix+id.String())
	}
	streams, _ := Plan(plan) // Supports has passed it
	for _, name := range user.Consume {
		i := slices.IndexFunc(plan.Queues, func(q drivers.Queue) bool { return q.Name == name })
		if i < 0 || streams[name] == nil { // a topic, or a queue that a raw call makes
			may.Publish = append(may.Publish, wire.APIPrefix+"CONSUMER.CREATE.*.*."+name)
			if slices.ContainsFunc(Readers(plan), func(c drivers.Consumer) bool { return c.Queue == name }) {
				read(jsapi.ConsumerID{Stream: "*", Name: name})
			}
			continue
		}
		for _, id := range streams[name].Consumers(plan.Queues[i]) {
			read(id)
		}
		for _, c := range plan.Consumers {
			if c.User == user.Name && c.Queue == name && HasOwnConsumer(c) {
				create := wire.APIPrefix + "CONSUMER.CREATE." + jsapi.ConsumerID{Stream: streams[name].First.Name, Name: c.Name}.String()
				may.Publish = append(may.Publish, create, create+".>")
			}
		}
	}
	for _, c := range plan.Consumers {
		if c.User == user.Name && HasOwnConsumer(c) { // it exists only if the user could make it
			read(jsapi.ConsumerID{Stream: "*", Name: c.Name})
		}
	}
	return may.Valid()
}
