// Package drivertest is the suite that every driver passes, against real servers.
package drivertest

import (
	"cmp"
	"embed"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// The contract is scenarios whose facts no sound broker can differ on. All use the same names and run
// side by side, so a driver that does not keep cells apart fails too.
//
//go:embed contract/*.yaml
var contract embed.FS

// Run starts the broker, and holds each of its targets to the contract. A target may call a part
// unsupported, its driver skip it or its broker refuse it, unless the part is one that every target needs,
// or shows a trait that the target claims.
//
// It launches the default version as a local process. BROKERLAB_TEST_LAUNCHER and
// BROKERLAB_TEST_VERSION choose otherwise.
func Run(t *testing.T, broker drivers.Broker) {
	t.Helper()
	brokers := []drivers.Broker{broker}
	launcher, err := launch.New(launch.Options{
		Launcher: cmp.Or(os.Getenv("BROKERLAB_TEST_LAUNCHER"), "local"),
		Progress: func(line string) { t.Log(line) },
	})
	if err != nil {
		t.Fatal(err)
	}
	version := cmp.Or(os.Getenv("BROKERLAB_TEST_VERSION"), broker.DefaultVersion)
	cells := run.Matrix(load(t, brokers), brokers, nil, map[string][]string{broker.Name: {version}})

	outcomes := make([]run.Record, len(cells))
	runner := schedule.Runner{Launcher: launcher, Done: func(record run.Record) { outcomes[record.Index] = record }}
	if err := runner.Run(t.Context(), cells); err != nil {
		t.Fatal(err)
	}
	for i, cell := range cells {
		t.Run(cell.Target+"/"+cell.Scenario.ID, func(t *testing.T) { check(t, outcomes[i]) })
	}
}

func load(t *testing.T, brokers []drivers.Broker) []*scenario.Scenario {
	t.Helper()
	paths, err := fs.Glob(contract, "contract/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var scenarios []*scenario.Scenario
	for _, path := range paths {
		data, err := contract.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// As in the catalogue, a scenario may be for a trait that none of this broker's targets has.
		rows, err := scenario.Gather(scenario.Source{Path: path, Text: data, Catalogue: true}.Read(brokers, nil))
		if err != nil {
			t.Fatal(err)
		}
		scenarios = append(scenarios, rows...)
	}
	return scenarios
}

func check(t *testing.T, record run.Record) {
	cell, seen := record.Cell, record.Seen
	switch declined := seen.Status == facts.Unsupported || seen.Status == facts.Refused || seen.Status == facts.Skipped; {
	case declined && !slices.Contains(cell.Scenario.Tags, "required"):
		if seen.Reason == "" {
			t.Errorf("%s, with no reason", seen.Status)
		}
		t.Logf("%s: %s", seen.Status, seen.Reason)
	case seen.Status != facts.Observed:
		t.Errorf("%s: %s", seen.Status, seen.Reason)
	default:
		for _, check := range cell.Scenario.Judge(cell.Target, cell.Version, seen).Checks {
			if !check.Met {
				t.Errorf("%s is %s, want %s", check.Fact, facts.Format(check.Observed), facts.Format(check.Expected))
			}
		}
		if len(seen.Calls) == 0 {
			t.Error("the driver recorded no native call as evidence")
		}
	}
	if t.Failed() {
		t.Logf("%s\n%s", cell.Scenario.Title, ending(seen.History))
	}
}

// ending words the last events of a history.
func ending(history facts.History) string {
	const shown = 60
	var lines strings.Builder
	skip := history.Len() - shown
	for event := range history.All() {
		if skip--; skip < 0 {
			lines.WriteString(report.Describe(history, *event) + "\n")
		}
	}
	return lines.String()
}
