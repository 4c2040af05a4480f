package rabbitmq

import (
	"context"
	"regexp"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// loginOf gives a scenario's user a name of this cell's own, since users belong to the whole broker.
func (v *vhost) loginOf(user string) string { return v.name + "." + user }

// endpoint says how a user reaches a node. The empty user is the lab's administrator.
func (v *vhost) endpoint(user string, node int) (server.Endpoint, error) {
	to, err := server.EndpointOf(v.server, node)
	if user != "" {
		to.User = v.loginOf(user)
	}
	return to, err
}

func (s *session) MakeUser(ctx context.Context, user drivers.User) error {
	if s.server.Attached != nil {
		return drivers.Skipped("Users belong to the whole broker, and on an attached one the lab makes nothing outside its vhosts.")
	}
	may, topics := permissionsOf(s.cell, user)
	s.record("PUT /api/permissions/{vhost}/"+user.Name, map[string]any{"configure": may.Configure, "write": may.Write, "read": may.Read})
	s.record("PUT /api/topic-permissions/{vhost}/"+user.Name, map[string]any{"exchange": topics.Exchange, "write": topics.Write, "read": topics.Read})
	return ownTrouble("making a user", s.api.PutUser(ctx, s.loginOf(user.Name), s.server.Password, may, topics))
}

// permissionsOf lets a user reach the topic exchange, where topic permissions decide, and read its queues.
func permissionsOf(cell drivers.Cell, user drivers.User) (rabbithole.Permissions, rabbithole.TopicPermissions) {
	own := []string{regexp.QuoteMeta(subscriberPrefix) + ".*", `amq\.gen-.*`}
	write, read := append(slices.Clone(own), regexp.QuoteMeta(topicExchange)), append(slices.Clone(own), regexp.QuoteMeta(topicExchange))
	if slices.ContainsFunc(cell.Plan.Consumers, func(c drivers.Consumer) bool { return c.User == user.Name && c.Uses.Reply }) {
		write = append(write, `amq\.default`)
	}
	publishes, topics := regexp.MustCompile(anyOf(each(user.Publish, topicPattern))), slices.Clone(user.Consume)
	for _, q := range cell.Plan.Queues {
		name := regexp.QuoteMeta(q.Name)
		if q.Shards > 0 && !slices.ContainsFunc(q.Topics, func(topic string) bool { return !publishes.MatchString(topic) }) {
			write = append(write, name) // its exchange
		}
		if !slices.Contains(user.Consume, q.Name) {
			continue
		}
		if q.Shards > 0 {
			name = "(sharding: )?" + name + "(-[0-9]+| - .*)?"
		}
		if read = append(read, name); kindOf(cell.Target, q) == streamKind {
			write = append(write, name) // to store an offset
		}
		topics = slices.DeleteFunc(topics, func(topic string) bool { return topic == q.Name })
	}
	read = append(read, each(topics, regexp.QuoteMeta)...) // a raw call may make a queue of that name
	return rabbithole.Permissions{Configure: anyOf(own), Write: anyOf(write), Read: anyOf(read)},
		rabbithole.TopicPermissions{Exchange: topicExchange, Write: publishes.String(), Read: anyOf(each(topics, topicPattern))}
}

func anyOf(patterns []string) string {
	if len(patterns) == 0 {
		return "^$"
	}
	return "^(" + strings.Join(patterns, "|") + ")$"
}

// topicPattern matches the routing keys that a topic does, and the binding keys that ask for no more than it.
func topicPattern(topic string) string {
	words := strings.Split(topic, ".")
	for i, word := range words {
		switch word {
		case "*":
			words[i] = "[^.#>]+"
		case ">":
			words[i] = ".+"
		default:
			words[i] = regexp.QuoteMeta(word)
		}
	}
	return strings.Join(words, `\.`)
}
