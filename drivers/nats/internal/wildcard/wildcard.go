// Package wildcard compares and combines NATS subjects that may have wildcards. Whether two of them match is left to the
// server's own code.
package wildcard

import (
	"slices"
	"strings"

	natsd "github.com/nats-io/nats-server/v2/server"
)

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

// Takes matches as the server does for a publish, where a wildcard is a word like any other.
func Takes(pattern, topic string) bool {
	return Within(topic, pattern) || Within(strings.ReplaceAll(topic, ">", "_"), pattern)
}

// Is reports whether a word of a subject is a wildcard.
func Is(word string) bool { return word == "*" || word == ">" }

// Sample returns a subject that two overlapping patterns both take, with a word of the caller's where both leave it open.
func Sample(a, b, open string) string {
	these, those := strings.Split(a, "."), strings.Split(b, ".")
	words := make([]string, max(len(these), len(those)))
	for i := range words {
		words[i] = open
		for _, pattern := range [][]string{these, those} {
			if i < len(pattern) && !Is(pattern[i]) {
				words[i] = pattern[i]
			}
		}
	}
	return strings.Join(words, ".")
}
