// Package route works out which queues a message is bound for. RabbitMQ does not tell a publisher,
// and the lab must know where to look for each message.
package route

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Binding joins a queue, under the name that the scenario knows it by, to an exchange.
type Binding struct {
	Queue     string
	Exchange  string
	Type      string // of the exchange
	Key       string
	Arguments map[string]any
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

// Takes reports whether a message published to the exchange follows the binding. It says no for an
// exchange type whose rule it does not know, so that a message is never missed where it was not due.
func (b Binding) Takes(exchange, key string, headers map[string]any) bool {
	if exchange != b.Exchange {
		return false
	}
	switch b.Type {
	case "topic":
		return matches(words(b.Key), words(key))
	case "direct":
		return b.Key == key
	case "fanout":
		return true
	case "headers":
		return b.matchesHeaders(headers)
	}
	return false
}

func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// matches backs up to the last "#" only, which is enough, as for a shell's "*".
func matches(pattern, key []string) bool {
	p, k, hash, resume := 0, 0, -1, 0
	for k < len(key) {
		switch {
		case p < len(pattern) && pattern[p] == "#":
			hash, resume = p, k
			p++
		case p < len(pattern) && (pattern[p] == "*" || pattern[p] == key[k]):
			p++
			k++
		case hash >= 0:
			resume++
			p, k = hash+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(word string) bool { return word != "#" })
}

func (b Binding) matchesHeaders(headers map[string]any) bool {
	mode, _ := b.Arguments["x-match"].(string)
	wanted := maps.Clone(b.Arguments)
	maps.DeleteFunc(wanted, func(name string, _ any) bool {
		return name == "x-match" || strings.HasPrefix(name, "x-") && !strings.HasSuffix(mode, "-with-x")
	})
	met := 0
	for name, value := range wanted {
		if reflect.DeepEqual(headers[name], value) {
			met++
		}
	}
	if strings.HasPrefix(mode, "any") {
		return met > 0
	}
	return met == len(wanted)
}
