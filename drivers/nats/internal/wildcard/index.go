package wildcard

import (
	"slices"
	"strings"
)

// Index finds the subjects that may overlap another, without comparing each pair. The zero value is empty.
type Index struct {
	next map[string]*Index // by the next word
	ends []int             // the keys of the subjects that end here
}

// Add files a key under a subject.
func (x *Index) Add(subject string, key int) {
	for word := range strings.SplitSeq(subject, ".") {
		if x.next == nil {
			x.next = map[string]*Index{}
		}
		if x.next[word] == nil {
			x.next[word] = &Index{}
		}
		x = x.next[word]
	}
	x.ends = append(x.ends, key)
}

// Near returns the keys of all subjects that overlap this one or equal it, and maybe of others, in order.
func (x *Index) Near(subject string) []int {
	keys := x.collect(nil, strings.Split(subject, "."))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (x *Index) collect(keys []int, words []string) []int {
	switch {
	case x == nil:
		return keys
	case len(words) == 0:
		return append(keys, x.ends...)
	case words[0] == ">":
		return x.all(keys)
	case words[0] == "*":
		for _, child := range x.next {
			keys = child.collect(keys, words[1:])
		}
	default:
		keys = x.next["*"].collect(x.next[words[0]].collect(keys, words[1:]), words[1:])
	}
	return x.next[">"].all(keys)
}

func (x *Index) all(keys []int) []int {
	if x == nil {
		return keys
	}
	for _, child := range x.next {
		keys = child.all(keys)
	}
	return append(keys, x.ends...)
}
