package mutation

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
)

// retentive is a disk whose cut forgets nothing.
type retentive struct{ launch.Disk }

func (d retentive) Forget() error {
	d.WriteBack()
	return d.Disk.Forget()
}

func TestACutThatForgetsNothingGivesNoFact(t *testing.T) {
	targets := []string{"nats-jetstream"}
	if *scope != "core" {
		targets = nil
	}
	scenarios := selectScenarios(t, catalogue.Selection{Names: []string{"power-cut", "power-cut-synced"}})
	keepAll := mutant{name: "forget nothing", disk: func(d launch.Disk) launch.Disk { return retentive{d} }}
	trials := runMutants(t, run.Matrix(scenarios, brokers, targets, run.DefaultVersions(brokers)), []mutant{keepAll})
	if len(trials) == 0 {
		t.Fatal("no cell ran")
	}
	for _, tr := range trials {
		if seen := tr.seen; seen.Status != facts.Inconclusive || !strings.Contains(seen.Reason, "canary") || seen.Facts != nil {
			t.Errorf("%s on %s is %s, %q, with %v", tr.cell.Scenario.ID, tr.cell.Target, seen.Status, seen.Reason, seen.Facts)
		}
	}
}
