package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// targetSet knows the program's brokers and their targets.
type targetSet []drivers.Broker

func (r targetSet) targets() []string {
	var all []string
	for _, broker := range r {
		for _, target := range broker.Targets {
			all = append(all, target.Name)
		}
	}
	return all
}

func (r targetSet) brokerNames() []string {
	var all []string
	for _, broker := range r {
		all = append(all, broker.Name)
	}
	return all
}

// names lists all that can stand in a list of targets.
func (r targetSet) names() []string { return including(r.targets(), r.brokerNames()...) }

// expand returns the targets that a name stands for: a target itself, or all of a broker's.
func (r targetSet) expand(name string) []string {
	if slices.Contains(r.targets(), name) {
		return []string{name}
	}
	for _, broker := range r {
		if broker.Name == name {
			return targetSet{broker}.targets()
		}
	}
	return nil
}

// brokerOf takes the name of a target or of a broker.
func (r targetSet) brokerOf(name string) drivers.Broker {
	for _, broker := range r {
		if broker.Name == name || slices.Contains(targetSet{broker}.targets(), name) {
			return broker
		}
	}
	return drivers.Broker{}
}

// resolve returns those of some targets that a name in the file stands for.
func (p *parser) resolve(n *node, among []string) []string {
	name := n.Prose()
	meant := p.brokers.expand(name)
	p.mentioned = including(p.mentioned, meant...)
	found := common(among, meant)
	switch {
	case p.catalogue:
	case len(meant) == 0 && strings.Contains(name, ","):
		n.Errorf("no target %.60q; write several as a list, [a, b]", name)
	case len(meant) == 0:
		n.Errorf("no target %.60q%s", name, yamlfile.Choices(name, p.brokers.names()))
		// Read on with the one that was probably meant, so that the checks for it still run.
		found = common(among, p.brokers.expand(suggest.Closest(name, p.brokers.names())))
	case len(found) == 0 && len(among) > 0:
		n.Errorf("%s would be ignored, since this runs only on %s; remove it, or add it to targets and only", name, strings.Join(among, ", "))
	}
	return found
}

// targetList reads some of the scenario's targets, and puts them in the order in which the brokers list them.
func (p *parser) targetList() kind[[]string] {
	one := kind[[]string]{ref("target"), func(n *node) []string { return p.resolve(n, p.scenario.Targets) }}
	return then(filled(listOf(one)), func(_ *node, lists [][]string) []string {
		return common(p.scenario.Targets, slices.Concat(lists...))
	})
}

// byTarget reads a map whose keys are targets or brokers. It visits each target under its broker's
// entry first, and then under its own.
func (p *parser) byTarget(n *node, among []string, visit func(target string, value *node)) {
	for _, own := range []bool{false, true} {
		for _, value := range n.Entries() {
			if slices.Contains(p.brokers.targets(), value.Name()) == own {
				for _, target := range p.resolve(value.Key, among) {
					visit(target, value)
				}
			}
		}
	}
}

// byBroker reads a map whose keys are brokers.
func byBroker[V any](p *parser, values schema, read func(drivers.Broker, *node) V) kind[map[string]V] {
	return kind[map[string]V]{mapOf(ref("broker"), values), func(n *node) map[string]V {
		all := map[string]V{}
		for _, value := range n.Entries() {
			name, brokers := value.Name(), p.brokers.brokerNames()
			if !slices.Contains(brokers, name) && !p.catalogue {
				value.Key.Errorf("no broker %.60q%s", name, yamlfile.Choices(name, brokers))
			} else if len(p.resolve(value.Key, p.scenario.Targets)) > 0 {
				all[name] = read(p.brokers.brokerOf(name), value)
			}
		}
		return all
	}}
}

// settingsOf reads a broker's own settings.
func settingsOf(n *node) drivers.Native {
	n.Entries()
	settings, _ := n.Value().(map[string]any)
	return settings
}

// overlay is [drivers.Native.Over], except that it keeps a null, which has yet to remove a driver's key.
func overlay(under, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, under)
	for key, value := range over {
		if section, ok := value.(map[string]any); ok {
			below, _ := merged[key].(map[string]any)
			value = overlay(below, section)
		}
		merged[key] = value
	}
	return merged
}

// common returns the entries of list that other has too.
func common(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return !slices.Contains(other, entry) })
}

// including appends the entries that a list lacks.
func including(list []string, entries ...string) []string {
	for _, entry := range entries {
		if entry != "" && !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}
