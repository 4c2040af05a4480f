package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
)

// A shard's or a dead letter's subject is one of these, a word, and the topic.
const (
	shardPrefix = "_SHARD."
	deadPrefix  = "_DEAD."
)

// ShardSubject returns what a topic of a shard is mapped to.
func ShardSubject(shard int, topic string) string {
	return shardPrefix + strconv.Itoa(shard) + "." + topic
}

// DeadSubject returns the subject that takes a dead letter with this topic to a queue.
func DeadSubject(queue, topic string) string { return deadPrefix + queue + "." + topic }

func topicOf(subject string) (topic string, shard int) {
	if rest, ok := strings.CutPrefix(subject, shardPrefix); ok {
		word, topic, _ := strings.Cut(rest, ".")
		if shard, err := strconv.Atoi(word); err == nil {
			return topic, shard
		}
	}
	if rest, ok := strings.CutPrefix(subject, deadPrefix); ok {
		_, subject, _ = strings.Cut(rest, ".")
	}
	return subject, drivers.None
}

// CheckShards returns an error unless the queue's topics can be partitioned by their last word.
func CheckShards(q drivers.Queue) error {
	for _, topic := range q.Topics {
		if q.Shards > 0 && topic != "*" && !strings.HasSuffix(topic, ".*") {
			return drivers.Skipped(fmt.Sprintf(
				"The lab partitions by the word that a final * matches, and the last word of %q is not *.", topic))
		}
	}
	return nil
}

// Partition returns the destination of the subject mapping that shards a topic by its last word.
func Partition(topic string, shards int) string {
	words, wildcards := strings.Split(topic, "."), 0
	for i, word := range words {
		if word == "*" {
			wildcards++
			words[i] = fmt.Sprintf("{{wildcard(%d)}}", wildcards)
		}
	}
	return fmt.Sprintf("%s{{partition(%d,%d)}}.%s", shardPrefix, shards, wildcards, strings.Join(words, "."))
}

// Overlap says whether some subject matches a topic of each list. A malformed topic matches nothing.
func Overlap(these, those []string) bool {
	var index Index
	for i, topic := range these {
		index.Add(topic, i)
	}
	return slices.ContainsFunc(those, func(b string) bool {
		return slices.ContainsFunc(index.Near(b), func(i int) bool { return Collide(these[i], b) })
	})
}

// Collide is [Overlap] for two topics.
func Collide(a, b string) bool {
	return natsd.IsValidSubject(a) && natsd.IsValidSubject(b) && natsd.SubjectsCollide(a, b)
}

// Within says whether all that topic matches is matched by pattern.
func Within(topic, pattern string) bool { return natsd.SubjectMatchesFilter(topic, pattern) }

// Routes knows which queues and plain subscribers take a topic. It is safe for concurrent use.
type Routes struct {
	mu     sync.Mutex
	routes []route
	// The last answer, since a step mostly keeps to one topic.
	topic string
	names []string
}

type route struct {
	name   string
	topics []string
}

// Set gives a name its topics; with none it takes nothing more.
func (r *Routes) Set(name string, topics []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.routes = slices.DeleteFunc(r.routes, func(old route) bool { return old.name == name })
	r.routes = append(r.routes, route{name, topics})
	r.topic, r.names = "", nil
}

// Match returns the names that take a topic. The caller must not change the list.
func (r *Routes) Match(topic string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if topic != r.topic {
		r.topic, r.names = topic, nil
		for _, route := range r.routes {
			if slices.ContainsFunc(route.topics, func(pattern string) bool { return Takes(pattern, topic) }) {
				r.names = append(r.names, route.name)
			}
		}
	}
	return r.names
}

// Takes matches as the server does for a publish, where a wildcard is a word like any other.
func Takes(pattern, topic string) bool {
	return Within(topic, pattern) || Within(strings.ReplaceAll(topic, ">", "_"), pattern)
}
