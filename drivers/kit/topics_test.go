package kit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

// byDefinition tries every number of words for each "#".
func byDefinition(pattern, topic []string, least int) bool {
	switch {
	case len(pattern) == 0:
		return len(topic) == 0
	case pattern[0] != "#":
		return len(topic) > 0 && (pattern[0] == "*" || pattern[0] == topic[0]) && byDefinition(pattern[1:], topic[1:], least)
	}
	for taken := least; taken <= len(topic); taken++ {
		if byDefinition(pattern[1:], topic[taken:], least) {
			return true
		}
	}
	return false
}

// sequences returns every list of up to four of these words, but for the one empty word, whose text is that of none.
func sequences(words ...string) [][]string {
	all := [][]string{nil}
	for i := 0; len(all[i]) < 4; i++ {
		for _, word := range words {
			all = append(all, append(slices.Clone(all[i]), word))
		}
	}
	return slices.DeleteFunc(all, func(list []string) bool { return slices.Equal(list, []string{""}) })
}

func TestWildcardsMatchAsTheyAreDefined(t *testing.T) {
	topics := sequences("a", "b", "", "#")
	for least, wildcards := range []kit.Wildcards{{Many: "#", OrNone: true}, {Many: "#"}} {
		for _, pattern := range sequences("a", "", "*", "#") {
			for _, topic := range topics {
				if got := wildcards.Match(strings.Join(pattern, "."), strings.Join(topic, ".")); got != byDefinition(pattern, topic, least) {
					t.Fatalf("%+v: %q takes %q: %v", wildcards, pattern, topic, got)
				}
			}
		}
	}
}

func TestRoutesFollowEachChange(t *testing.T) {
	var routes kit.Routes
	check := func(topic string, want ...string) {
		t.Helper()
		if got := routes.Match(topic); !slices.Equal(got, want) {
			t.Errorf("%s goes to %v, want %v", topic, got, want)
		}
	}
	routes.Set("all", []string{"a.>", "a.b"})
	check("a")
	check("a.b", "all")
	routes.Set("some", []string{"*.b"})
	check("a.b", "all", "some")
	routes.Set("all", nil)
	check("a.b", "some")
	if allocations := testing.AllocsPerRun(10, func() { routes.Match("a.b") }); allocations > 0 {
		t.Errorf("a repeated match allocates %v times", allocations)
	}

	routes = kit.Routes{Takes: strings.EqualFold}
	routes.Set("loud", []string{"A"})
	check("a", "loud")
}

func TestTheWordsOfATopic(t *testing.T) {
	for topic, want := range map[string]struct {
		wild bool
		key  string
	}{"a": {false, "a"}, "a.b*": {false, "b*"}, "*.b": {true, "b"}, "a.>": {true, ">"}} {
		if wild, key := kit.HasWildcard(topic), kit.ShardKey(topic); wild != want.wild || key != want.key {
			t.Errorf("%s: a wildcard: %v, and the key %q", topic, wild, key)
		}
	}
}
