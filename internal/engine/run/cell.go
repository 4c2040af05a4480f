package run

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/worker"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Cell is one scenario on one target at one version.
type Cell struct {
	Scenario *scenario.Scenario
	Broker   drivers.Broker
	Target   string
	Version  string // the one it begins on; empty for whatever an attached server announces
	Upgrade  string // where an upgrade step that names no version leads

	Programs map[string]*worker.Program // by name, what its app steps run
}

// Record is all that running a cell gave, before anyone judges it.
type Record struct {
	Index   int  // of the cell, among those that were run together
	Cell    Cell // with the version that the broker announced, if it was started
	Started bool // a broker ran for it; else Info has at most the launcher that was tried
	Info    launch.Info
	Seen    facts.Observation
	Logs    Logs // of that broker; cells that shared one have equal values
}

// Logs gives what the nodes of a broker have written.
type Logs interface{ Logs() []string }

// Matrix lists the cells of the scenarios on the targets, or on all of their own when targets is empty.
// It leaves out a broker that has no entry in versions. A scenario that pins its version gets one cell
// for each target, and upgrades to the last version listed.
func Matrix(scenarios []*scenario.Scenario, brokers []drivers.Broker, targets []string, versions map[string][]string) []Cell {
	var cells []Cell
	for _, s := range scenarios {
		for _, broker := range brokers {
			listed := versions[broker.Name]
			for _, target := range broker.Targets {
				wanted := len(targets) == 0 || slices.Contains(targets, target.Name)
				if !wanted || len(listed) == 0 || !slices.Contains(s.Targets, target.Name) {
					continue
				}
				if pinned, ok := s.Versions[broker.Name]; ok {
					cells = append(cells, Cell{s, broker, target.Name, pinned, listed[len(listed)-1], nil})
					continue
				}
				for _, version := range listed {
					cells = append(cells, Cell{s, broker, target.Name, version, version, nil})
				}
			}
		}
	}
	return cells
}

// DefaultVersions lists each broker's default version, for Matrix.
func DefaultVersions(brokers []drivers.Broker) map[string][]string {
	versions := map[string][]string{}
	for _, broker := range brokers {
		versions[broker.Name] = []string{broker.DefaultVersion}
	}
	return versions
}
