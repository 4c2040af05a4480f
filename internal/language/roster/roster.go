// Package roster says which targets a name stands for: a target's own, a broker's, or traits.
package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// Roster is the program's brokers. Every list that it returns is in their order.
type Roster []drivers.Broker

// First is the brokers that scenarios were written for before they could name traits. A step's only is taken to
// have considered these targets and no others, and the hashes in old baselines are of files that knew no others.
var First = Roster{
	{Name: "nats", Targets: []drivers.Target{
		{Name: "nats-core", Traits: drivers.Competing},
		{Name: "nats-jetstream", Traits: drivers.Keeps | drivers.Competing | drivers.Replicated | drivers.Log},
	}},
	{Name: "rabbitmq", Targets: []drivers.Target{
		{Name: "rabbitmq-classic", Traits: drivers.Keeps | drivers.Competing},
		{Name: "rabbitmq-quorum", Traits: drivers.Keeps | drivers.Competing | drivers.Replicated},
		{Name: "rabbitmq-stream", Traits: drivers.Keeps | drivers.Replicated | drivers.Log},
	}},
}

// Later is the other brokers that the catalogue names. A program may lack them, and a copy of a catalogue file must
// still open there.
var Later = Roster{{Name: "kafka", Targets: []drivers.Target{
	{Name: "kafka-consumer", Traits: drivers.Keeps | drivers.Replicated | drivers.Log},
	{Name: "kafka-share", Traits: drivers.Keeps | drivers.Competing | drivers.Replicated | drivers.Log},
}}}

// Traits lists the words for a kind of target.
var Traits = []string{"keeps", "competing", "replicated", "log"}

var traitOf = map[string]drivers.Trait{"keeps": drivers.Keeps, "competing": drivers.Competing, "replicated": drivers.Replicated, "log": drivers.Log}

// The name of a kind begins with a trait. And adds another that its targets must have, or Not and a name that they must not.
const (
	And = "+"
	Not = "!"
)

// Targets lists the names of the targets.
func (r Roster) Targets() []string { return r.having(0) }

// Brokers lists the names of the brokers.
func (r Roster) Brokers() (names []string) {
	for _, broker := range r {
		names = append(names, broker.Name)
	}
	return names
}

// Names lists the targets, and then the brokers.
func (r Roster) Names() []string { return lists.Including(r.Targets(), r.Brokers()...) }

// Named returns a target itself, or all of a broker's.
func (r Roster) Named(name string) []string {
	if slices.Contains(r.Targets(), name) {
		return []string{name}
	}
	return Roster{r.BrokerOf(name)}.Targets()
}

// IsKind reports whether a name begins with a trait. A target or a broker of that name comes first.
func (r Roster) IsKind(name string) bool {
	first, _, _ := strings.Cut(name, And)
	return slices.Contains(Traits, first) && len(r.Named(name)) == 0
}

// Meant is [Roster.Named] for a name that may also be that of a kind.
func (r Roster) Meant(name string) []string {
	if !r.IsKind(name) {
		return r.Named(name)
	}
	targets := r.Targets()
	for part := range strings.SplitSeq(name, And) {
		if excluded, not := strings.CutPrefix(part, Not); not {
			targets = lists.Without(targets, r.Meant(excluded))
		} else if trait, known := traitOf[part]; known {
			targets = lists.Common(targets, r.having(trait))
		} else {
			return nil
		}
	}
	return targets
}

// Check says what is wrong with a name, if it is none of a target, a broker or a kind. Other words may stand in its place.
func (r Roster) Check(name string, others ...string) error {
	single := slices.Concat(r.Names(), Traits)
	switch {
	case slices.Contains(single, name):
		return nil
	case !strings.Contains(name, And):
		return fmt.Errorf("no target %.60q%s", name, yamlfile.Choices(name, append(single, others...)))
	}
	for i, part := range strings.Split(name, And) {
		excluded, not := strings.CutPrefix(part, Not)
		switch {
		case not && i == 0:
			return fmt.Errorf("%.60q must begin with a trait, as keeps+!log does", name)
		case not && !slices.Contains(single, excluded):
			return r.Check(excluded)
		case !not && !slices.Contains(Traits, part):
			return fmt.Errorf("%q joins traits, and %.60q is none%s", And, part, yamlfile.Choices(part, Traits))
		}
	}
	return nil
}

// having takes 0 for any target.
func (r Roster) having(trait drivers.Trait) (names []string) {
	for _, broker := range r {
		for _, target := range broker.Targets {
			if target.Is(trait) {
				names = append(names, target.Name)
			}
		}
	}
	return names
}

// BrokerOf takes the name of a target or of a broker. It returns the zero value for any other.
func (r Roster) BrokerOf(name string) drivers.Broker {
	for _, broker := range r {
		if broker.Name == name || slices.ContainsFunc(broker.Targets, func(t drivers.Target) bool { return t.Name == name }) {
			return broker
		}
	}
	return drivers.Broker{}
}

// Shortest names some targets in the fewest words: by their broker, where they are all of its targets.
func (r Roster) Shortest(targets []string) (names []string) {
	for _, broker := range r {
		own := Roster{broker}.Targets()
		if some := lists.Common(own, targets); len(some) < len(own) {
			names = append(names, some...)
		} else {
			names = append(names, broker.Name)
		}
	}
	return names
}

// Overlay lays a target's own settings over its broker's. Unlike [drivers.Native.Over] it keeps a null, which has
// yet to remove a driver's key.
func Overlay(under, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, under)
	for key, value := range over {
		if section, ok := value.(map[string]any); ok {
			below, _ := merged[key].(map[string]any)
			value = Overlay(below, section)
		}
		merged[key] = value
	}
	return merged
}
