package kit

import (
	"slices"
	"strings"
	"sync"
)

// Wildcards says how a broker matches dotted words. The word "*" stands for exactly one word.
type Wildcards struct {
	Many   string // the word that stands for several, anywhere in a pattern
	OrNone bool   // Many also stands for no word at all
}

// Match reports whether a pattern takes a topic. A wildcard in the topic is a word like any other, and an empty topic
// has no words. It does not allocate.
func (w Wildcards) Match(pattern, topic string) bool {
	p, t := wordsOf(pattern), wordsOf(topic)
	var afterMany, resume words // on a mismatch, the last Many takes one more word; earlier ones need not
	for t.left {
		want, restOfPattern := p.cut()
		word, restOfTopic := t.cut()
		switch {
		case p.left && want == w.Many:
			if !w.OrNone {
				t = restOfTopic
			}
			p, afterMany, resume = restOfPattern, restOfPattern, t
		case p.left && (want == "*" || want == word):
			p, t = restOfPattern, restOfTopic
		case resume.left:
			_, resume = resume.cut()
			p, t = afterMany, resume
		default:
			return false
		}
	}
	for p.left {
		var want string
		want, p = p.cut()
		if want != w.Many || !w.OrNone {
			return false
		}
	}
	return true
}

// words is the rest of a topic. Empty text with a word left is an empty word, as at the end of "a.".
type words struct {
	text string
	left bool
}

func wordsOf(topic string) words { return words{topic, topic != ""} }

func (w words) cut() (first string, rest words) {
	first, rest.text, rest.left = strings.Cut(w.text, ".")
	return first, rest
}

// Match is [Wildcards.Match] for a scenario's topics, with ">" for one or more words.
func Match(pattern, topic string) bool { return Wildcards{Many: ">"}.Match(pattern, topic) }

// HasWildcard reports whether a scenario's topic has the word "*" or ">".
func HasWildcard(topic string) bool {
	return slices.ContainsFunc(strings.Split(topic, "."), func(word string) bool { return word == "*" || word == ">" })
}

// ShardKey returns the last word of a topic, by which a sharded queue picks a shard.
func ShardKey(topic string) string { return topic[strings.LastIndexByte(topic, '.')+1:] }

// Routes knows which queues and plain subscribers take a topic, for an outcome's Routed. Its zero value is ready, and it
// is safe for concurrent use.
type Routes struct {
	// Takes is the broker's own rule of matching. Nil stands for [Match].
	Takes func(pattern, topic string) bool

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

// Match returns the names that take a topic, in the order in which they were last set. The caller must not change the list.
func (r *Routes) Match(topic string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if topic == r.topic {
		return r.names
	}
	takes := r.Takes
	if takes == nil {
		takes = Match
	}
	r.topic, r.names = topic, nil
	for _, route := range r.routes {
		if slices.ContainsFunc(route.topics, func(pattern string) bool { return takes(pattern, topic) }) {
			r.names = append(r.names, route.name)
		}
	}
	return r.names
}
