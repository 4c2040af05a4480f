package run

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// group is the cells that run on one launch of a broker.
type group []*script

// groupKey is equal for cells that can share a launch.
type groupKey struct {
	broker, version, topology string
	scenario                  string // set when it needs brokers to itself
	faults                    string // cells that meet the same faults meet them together
	target                    string // set when speed is measured, or a disk is damaged
}

func (s *script) key() groupKey {
	key := groupKey{broker: s.Broker.Name, version: s.Version, topology: fmt.Sprint(s.plan.Topology)}
	if s.plan.Faults && !s.sharesFaults || s.plan.Timed || s.plan.Settings {
		key.scenario = s.Scenario.ID
	}
	key.faults = fmt.Sprint(s.faultsOf())
	// What one target does on a bad disk can bring the node down for another. And damage that met only another
	// target's files would seem to have done no harm.
	if s.plan.Timed || s.hasFault(func(k facts.FaultKind) bool { return k == facts.BadDisk || k == facts.Corrupt }) {
		key.target = s.Target
	}
	return key
}

// groupScripts keeps the order of the scripts among groups. Inside one, those that mostly wait go first.
func groupScripts(scripts []*script) []group {
	var groups []group
	places := map[groupKey]int{}
	for _, s := range scripts {
		key := s.key()
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], s)
	}
	for _, g := range groups {
		slices.SortStableFunc(g, func(a, b *script) int { return cmp.Compare(b.pauses, a.pauses) })
	}
	return groups
}

// spec names the namespaces of the group's cells, and describes the broker that they need.
func (g group) spec() launch.Spec {
	first := g[0]
	spec := launch.Spec{
		Broker:   first.Broker,
		Version:  first.Version,
		Topology: first.plan.Topology,
		Settings: first.Scenario.Settings[first.Broker.Name],
		RealDisk: first.plan.Faults || first.plan.Timed,
		Timed:    first.plan.Timed,
		Fresh:    len(first.spoiled) > 0,
	}
	// An attached server may be serving other runs.
	run := strings.ToLower(rand.Text()[:8])
	for _, s := range g {
		s.names = nil
		for range 1 + s.Scenario.Rounds {
			name := fmt.Sprintf("brokerlab-%s-%d", run, len(spec.Cells)+1)
			s.names = append(s.names, name)
			spec.Cells = append(spec.Cells, s.cell(name))
		}
	}
	for _, fault := range first.faultsOf() {
		spec.Faults = append(spec.Faults, fault.Kind)
		if to := first.upgradeOf(fault); fault.Kind == facts.Upgrade && !slices.Contains(spec.Upgrades, to) {
			spec.Upgrades = append(spec.Upgrades, to)
		}
	}
	return spec
}
