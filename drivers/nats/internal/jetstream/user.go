package jetstream

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

func (s *session) MakeUser(_ context.Context, user drivers.User) error {
	return s.NoteUser(user, Permissions(s.Plan, user))
}

// Permissions gives a user the subjects of the API by which it reads a queue's consumers, and by which it
// makes consumers of its own for a queue's topics or for those that it may consume.
func Permissions(plan drivers.Plan, user drivers.User) server.Permissions {
	may := server.Permissions{Publish: append([]string{wire.Inboxes}, user.Publish...), Subscribe: []string{wire.Inboxes}}
	read := func(id cursorID) {
		may.Publish = append(may.Publish,
			wire.APIPrefix+"CONSUMER.MSG.NEXT."+id.String(), wire.APIPrefix+"CONSUMER.INFO."+id.String(),
			"$JS.ACK."+id.String()+".>", "$JS.ACK.*.*."+id.String()+".>")
		may.Subscribe = append(may.Subscribe, pushPrefix+id.String())
	}
	streams, _ := layOut(plan) // Supports has passed it
	for _, name := range user.Consume {
		i := slices.IndexFunc(plan.Queues, func(q drivers.Queue) bool { return q.Name == name })
		if i < 0 || streams[name] == nil { // a topic, or a queue that a raw call makes
			may.Publish = append(may.Publish, wire.APIPrefix+"CONSUMER.CREATE.*.*."+name)
			if slices.ContainsFunc(readers(plan), func(c drivers.Consumer) bool { return c.Queue == name }) {
				read(cursorID{"*", name})
			}
			continue
		}
		for _, id := range cursorsOf(streams[name], plan.Queues[i]) {
			read(id)
		}
		for _, c := range plan.Consumers {
			if c.User == user.Name && c.Queue == name && ownCursor(c) {
				create := wire.APIPrefix + "CONSUMER.CREATE." + cursorID{streams[name].first.Name, c.Name}.String()
				may.Publish = append(may.Publish, create, create+".>")
			}
		}
	}
	for _, c := range plan.Consumers {
		if c.User == user.Name && ownCursor(c) { // it exists only if the user could make it
			read(cursorID{"*", c.Name})
		}
	}
	return may.Valid()
}
