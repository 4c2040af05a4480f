package rabbitmq

import (
	"context"
	"regexp"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

func (s *session) MakeUser(ctx context.Context, user drivers.User) error {
	if s.vhost.Server.Attached != nil {
		return drivers.Skipped("Users belong to the whole broker, and on an attached one the lab makes nothing outside its vhosts.")
	}
	may, topics := permissionsOf(s.vhost, user)
	s.vhost.Record("PUT /api/permissions/{vhost}/"+user.Name, map[string]any{"configure": may.Configure, "write": may.Write, "read": may.Read})
	s.vhost.Record("PUT /api/topic-permissions/{vhost}/"+user.Name, map[string]any{"exchange": topics.Exchange, "write": topics.Write, "read": topics.Read})
	return kit.OwnTrouble("making a user", s.vhost.API.PutUser(ctx, s.vhost.LoginOf(user.Name), s.vhost.Server.Password, may, topics))
}

// permissionsOf lets a user reach the topic exchange, where topic permissions decide, and read its queues.
func permissionsOf(v *vhost.Vhost, user drivers.User) (rabbithole.Permissions, rabbithole.TopicPermissions) {
	own := []string{regexp.QuoteMeta(queue.SubscriberPrefix) + ".*", `amq\.gen-.*`}
	write, read := append(slices.Clone(own), regexp.QuoteMeta(queue.TopicExchange)), append(slices.Clone(own), regexp.QuoteMeta(queue.TopicExchange))
	if slices.ContainsFunc(v.Plan.Consumers, func(c drivers.Consumer) bool { return c.User == user.Name && c.Uses.Reply }) {
		write = append(write, `amq\.default`)
	}
	publishes, topics := regexp.MustCompile(anyTopic(user.Publish)), slices.Clone(user.Consume)
	for _, q := range v.Plan.Queues {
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
		read = append(read, name)
		if queue.KindOf(v.Target, q) == queue.Stream {
			write = append(write, name) // to store an offset
		}
		topics = slices.DeleteFunc(topics, func(topic string) bool { return topic == q.Name })
	}
	for _, topic := range topics {
		read = append(read, regexp.QuoteMeta(topic)) // a raw call may make a queue of that name
	}
	return rabbithole.Permissions{Configure: anyOf(own), Write: anyOf(write), Read: anyOf(read)},
		rabbithole.TopicPermissions{Exchange: queue.TopicExchange, Write: publishes.String(), Read: anyTopic(topics)}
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

func anyTopic(topics []string) string {
	var patterns []string
	for _, topic := range topics {
		patterns = append(patterns, topicPattern(topic))
	}
	return anyOf(patterns)
}
