// Package route applies a vhost's bindings to a message. RabbitMQ does not tell a publisher which queues
// took it, and the lab must know where to look.
package route

import (
	"reflect"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

// Binding joins a queue, or with ToExchange another exchange, to an exchange.
type Binding struct {
	To         string
	ToExchange bool
	Exchange   string
	Type       string // of the exchange
	Key        string
	Arguments  map[string]any
}

// Message is what an exchange looks at.
type Message struct {
	Key     string
	AnyKey  bool // the key is not known
	Headers map[string]any
	// Unknown lists the prefixes of the headers that it may have beside these.
	Unknown []string
}

// verdict says whether a message follows a binding.
type verdict uint8

const (
	no verdict = iota
	unsure
	yes
)

func verdictOf(follows bool) verdict {
	if follows {
		return yes
	}
	return no
}

// Key returns the binding key for a topic.
func Key(topic string) string {
	words := strings.Split(topic, ".")
	for i, word := range words {
		if word == ">" {
			words[i] = "#"
		}
	}
	return strings.Join(words, ".")
}

// Literal reports whether the binding takes one routing key only.
func (b Binding) Literal() bool { return b.Type == "topic" && !strings.ContainsAny(b.Key, "*#") }

// Takes reports whether a message published to the exchange is sure to follow the binding.
func (b Binding) Takes(exchange string, m Message) bool {
	return exchange == b.Exchange && b.judge(m) == yes
}

func (b Binding) judge(m Message) verdict {
	if m.AnyKey && b.Type != "fanout" {
		return unsure
	}
	switch b.Type {
	case "topic":
		return verdictOf(matches(b.Key, m.Key))
	case "direct":
		return verdictOf(b.Key == m.Key)
	case "fanout":
		return yes
	case "headers":
		return b.judgeHeaders(m)
	}
	return unsure
}

func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// matches reports whether a topic exchange's binding key takes a routing key.
func matches(pattern, key string) bool {
	return kit.Wildcards{Many: "#", OrNone: true}.Match(pattern, key)
}

func (b Binding) judgeHeaders(m Message) verdict {
	mode, _ := b.Arguments["x-match"].(string)
	best, worst := no, yes
	for name, wanted := range b.Arguments {
		if name != "x-match" && (!strings.HasPrefix(name, "x-") || strings.HasSuffix(mode, "-with-x")) {
			met := m.meets(name, wanted)
			best, worst = max(best, met), min(worst, met)
		}
	}
	if strings.HasPrefix(mode, "any") {
		return best
	}
	return worst
}

func (m Message) meets(name string, wanted any) verdict {
	value, has := m.Headers[name]
	switch {
	case slices.ContainsFunc(m.Unknown, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		return unsure
	case !has:
		return no
	case wanted == nil, reflect.DeepEqual(value, wanted): // an argument with no value asks only that the header is there
		return yes
	case wanted == "undefined": // which is also how the HTTP API writes no value
		return unsure
	}
	return no
}
