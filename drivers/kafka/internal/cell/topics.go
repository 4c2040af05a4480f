package cell

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// These go before the cell's prefix.
const (
	deadLetters = "dlq."   // Kafka takes only such names for dead-letter topics, by default
	retries     = "retry." // so that no pattern takes a recipe's topic
)

// Topics maps a scenario's topics to Kafka's. It follows from the plan alone.
type Topics struct {
	prefix  string
	keyed   map[string]bool // P, where P.* is one topic and the last word is the key
	sharded map[string]bool // by the name without the prefix
}

// NewTopics returns the topics of a cell whose names begin with name.
func NewTopics(name string, plan drivers.Plan) Topics {
	t := Topics{prefix: name + ".", keyed: map[string]bool{}, sharded: map[string]bool{}}
	mark := func(topics []string, sharded bool) {
		for _, topic := range topics {
			stem, starred := strings.CutSuffix(topic, ".*")
			varies := func(p drivers.Publishing) bool {
				key := kit.ShardKey(p.Topic)
				return p.Topic == stem+"."+key && (strings.Contains(key, "{n}") || strings.Contains(key, "{key}"))
			}
			if starred && !kit.HasWildcard(stem) && (sharded || slices.ContainsFunc(plan.Publishings, varies)) {
				t.keyed[stem], topic = true, stem
			}
			t.sharded[topic] = t.sharded[topic] || sharded
		}
	}
	for _, q := range plan.QueueStates() {
		mark(q.Topics, q.Shards > 0)
	}
	for _, c := range plan.Consumers {
		mark(c.Topics, false)
	}
	return t
}

// Name puts a topic's or a group's name behind the cell's prefix.
func (t Topics) Name(name string) string {
	if rest, is := strings.CutPrefix(name, deadLetters); is {
		return deadLetters + t.prefix + rest
	}
	return t.prefix + name
}

// Owns reports whether a name on the broker is the cell's.
func (t Topics) Owns(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(name, deadLetters), retries), t.prefix)
}

// Bare takes the cell's prefix out of every name in a text.
func (t Topics) Bare(text string) string { return strings.ReplaceAll(text, t.prefix, "") }

// DeadLetters returns the topic in which a queue gets dead letters.
func (t Topics) DeadLetters(queue string) string { return t.Name(deadLetters + queue) }

// Retries returns the topic in which a queue's records wait for a delay.
func (t Topics) Retries(queue string, delay time.Duration) string {
	return fmt.Sprintf("%s%s%s-%d", retries, t.prefix, queue, delay.Milliseconds())
}

// Keyed reports whether a scenario's topic, or its P.*, is a key in a topic P.
func (t Topics) Keyed(topic string) bool {
	dot := strings.LastIndexByte(topic, '.')
	return dot > 0 && t.keyed[topic[:dot]]
}

// IsStem reports whether a scenario's topic is itself the P of a P.* that is one topic.
func (t Topics) IsStem(topic string) bool { return t.keyed[topic] }

// SplitsKeys reports whether a reader's topic is such a P, or takes the keys of one other than as P.*. No subscription does that.
func (t Topics) SplitsKeys(topic string) bool {
	if t.Keyed(topic) {
		return kit.ShardKey(topic) != "*"
	}
	for stem := range t.keyed {
		if kit.Match(topic, stem) || kit.Match(topic, stem+"."+kit.ShardKey(topic)) {
			return true
		}
	}
	return false
}

// Place returns the Kafka topic for a scenario's topic, and the record's key, which may be nil.
func (t Topics) Place(topic string) (name string, key []byte) {
	last := kit.ShardKey(topic)
	switch {
	case t.Keyed(topic):
		return t.Name(strings.TrimSuffix(topic, "."+last)), []byte(last)
	case t.sharded[topic]:
		return t.Name(topic), []byte(last)
	}
	return t.Name(topic), nil
}

// IsPattern reports whether a topic of a queue or a subscriber stands for several of Kafka's.
func (t Topics) IsPattern(topic string) bool {
	return kit.HasWildcard(topic) && !t.Keyed(topic)
}

// Expression returns a regular expression, with no anchors, for the names that a pattern takes.
func (t Topics) Expression(pattern string) string {
	words := strings.Split(t.Name(pattern), ".")
	for i, word := range words {
		switch word {
		case "*":
			words[i] = `[^.]+`
		case ">":
			words[i] = `.+`
		default:
			words[i] = regexp.QuoteMeta(word)
		}
	}
	return strings.Join(words, `\.`)
}
