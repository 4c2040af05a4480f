package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/fingerprint"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// resolve returns those of some targets that a name in the file stands for.
func (p *parser) resolve(n *node, among []string) []string {
	name := n.Prose()
	p.mentioned = including(p.mentioned, p.brokers.Named(name)...)
	found := lists.Common(among, p.brokers.Meant(name))
	switch err := p.brokers.Check(name); {
	case p.mayLack(name):
	case err != nil && strings.Contains(name, ","):
		n.Errorf("no target %.60q; write several as a list, [a, b]", name)
	case err != nil:
		n.Errorf("%v", err)
		// Read on with the one that was probably meant, so that the checks for it still run.
		found = lists.Common(among, p.brokers.Named(suggest.Closest(name, p.brokers.Names())))
	case len(found) == 0 && len(among) > 0:
		n.Errorf("%s would be ignored, since this runs only on %s; remove it, or add it to targets and only", name, strings.Join(among, ", "))
	}
	return found
}

// mayLack reports whether a name is allowed to stand for none of this program's targets.
func (p *parser) mayLack(name string) bool {
	if p.catalogue {
		return true
	}
	if p.brokers.Check(name) == nil && len(p.brokers.Meant(name)) > 0 {
		return false
	}
	all := slices.Concat(p.brokers, roster.Later)
	return all.Check(name) == nil && len(all.Meant(name)) > 0
}

// targetList reads some of the scenario's targets, and puts them in the order in which the brokers list them.
func (p *parser) targetList() kind[[]string] {
	one := kind[[]string]{ref("targets"), func(n *node) []string { return p.resolve(n, p.scenario.Targets) }}
	return then(filled(listOf(one)), func(_ *node, found [][]string) []string {
		return lists.Common(p.scenario.Targets, slices.Concat(found...))
	})
}

// narrow makes what is read from here on apply to some targets only.
func (p *parser) narrow(_ *node, targets []string) []string {
	p.current = slices.Clone(targets)
	return targets
}

// consider is narrow for a list that shows that the file's author has thought of its targets.
func (p *parser) consider(n *node, targets []string) []string {
	p.considered = including(p.considered, targets...)
	return p.narrow(n, targets)
}

// runsOn reads the scenario's own targets.
func (p *parser) runsOn(n *node, targets []string) []string {
	if len(targets) == 0 && !p.catalogue && slices.ContainsFunc(fingerprint.Names(n.Value()), p.mayLack) {
		n.Errorf("this program has none of these targets; it has %s", strings.Join(p.brokers.Targets(), ", "))
	}
	return p.consider(n, targets)
}

// widen undoes narrow, at the end of a step or an entry.
func (p *parser) widen() { p.current = p.scenario.Targets }

// only reads the targets of a step.
func (p *parser) only(n *node, targets []string) []string {
	// A step of the catalogue that is just for a later broker, which this program lacks, takes nothing from the others.
	forFirst := slices.ContainsFunc(fingerprint.Names(n.Value()), func(name string) bool { return len(roster.First.Meant(name)) > 0 })
	if p.onlyLine == 0 && (len(targets) > 0 || forFirst) {
		p.onlyLine = n.Line()
	}
	return p.consider(n, targets)
}

// isLater reports whether a target's broker is none of [roster.First].
func (p *parser) isLater(target string) bool {
	return !slices.Contains(roster.First.Brokers(), p.brokers.BrokerOf(target).Name)
}

// skipUnconsidered keeps a step's only from being dropped in silence for a target that the file never thought of.
func (p *parser) skipUnconsidered() {
	for _, target := range p.scenario.Targets {
		if p.onlyLine > 0 && p.isLater(target) && !slices.Contains(p.considered, target) {
			p.skip(target, fmt.Sprintf("The step at line %d is only for some targets, and no targets, only or expect names this one.", p.onlyLine))
		}
	}
}

func (p *parser) skip(target, reason string) {
	if p.scenario.Skips == nil {
		p.scenario.Skips = map[string]string{}
	}
	p.scenario.Skips[target] = cmp.Or(p.scenario.Skips[target], reason)
}

// byTarget reads a map whose keys are targets or brokers. It visits each target under its broker's
// entry first, and then under its own.
func (p *parser) byTarget(n *node, among []string, visit func(target string, value *node)) {
	for _, own := range []bool{false, true} {
		for _, value := range n.Entries() {
			if p.brokers.IsKind(value.Name()) {
				value.Key.Errorf("%.60s is a kind of target, and only a target or a broker will do here", value.Name())
			} else if slices.Contains(p.brokers.Targets(), value.Name()) == own {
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
			name, brokers := value.Name(), p.brokers.Brokers()
			if !slices.Contains(brokers, name) && !p.mayLack(name) {
				value.Key.Errorf("no broker %.60q%s", name, yamlfile.Choices(name, brokers))
			} else if len(p.resolve(value.Key, p.scenario.Targets)) > 0 {
				all[name] = read(p.brokers.BrokerOf(name), value)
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

// including is [lists.Including] without the empty names of options that were left out.
func including(list []string, names ...string) []string {
	return lists.Including(list, lists.Without(names, []string{""})...)
}
