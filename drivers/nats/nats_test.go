package nats_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/drivertest"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) { drivertest.Run(t, nats.Broker()) }

// TestScenarios runs what is particular to NATS. A file that ends in .notes lists words that the
// evidence of the scenario before it must hold, and one that ends in .doubt or .skip says why it must be inconclusive or skipped.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var scenarios []*scenario.Scenario
			notes, untold := map[string][]string{}, map[string]facts.Observation{}
			for _, file := range archive.Files {
				if id, ok := strings.CutSuffix(file.Name, ".notes"); ok {
					notes[id] = strings.Split(strings.TrimSpace(string(file.Data)), "\n")
				} else if id, ok := strings.CutSuffix(file.Name, ".doubt"); ok {
					untold[id] = facts.Observation{Status: facts.Inconclusive, Reason: strings.TrimSpace(string(file.Data))}
				} else if id, ok := strings.CutSuffix(file.Name, ".skip"); ok {
					untold[id] = facts.Observation{Status: facts.Skipped, Reason: strings.TrimSpace(string(file.Data))}
				} else {
					scenarios = append(scenarios, parseRows(t, file.Name, string(archive.Comment)+string(file.Data))...)
				}
			}
			for _, outcome := range runAll(t, local(t), testVersion(), scenarios...) {
				id := outcome.Cell.Scenario.ID
				t.Run(id+"/"+outcome.Cell.Target, func(t *testing.T) {
					if seen, want := outcome.Seen, untold[id]; want.Reason == "" {
						checkExpected(t, outcome)
					} else if seen.Status != want.Status || !strings.Contains(seen.Reason, want.Reason) {
						t.Errorf("the cell is %s (%s), want %s (%s)", seen.Status, seen.Reason, want.Status, want.Reason)
					}
					for _, words := range notes[id] {
						if !slices.ContainsFunc(outcome.Seen.Notes, func(note string) bool { return strings.Contains(note, words) }) {
							t.Errorf("no note says %q: %q", words, outcome.Seen.Notes)
						}
					}
				})
			}
		})
	}
}

func testVersion() string {
	return cmp.Or(os.Getenv("BROKERLAB_TEST_VERSION"), nats.Broker().DefaultVersion)
}

func parse(t testing.TB, id, text string) *scenario.Scenario {
	t.Helper()
	return parseRows(t, id, text)[0]
}

func parseRows(t testing.TB, id, text string) []*scenario.Scenario {
	t.Helper()
	return testkit.Must(scenario.ParseRows(id, []byte(text+"format: 1\nid: "+id+"\n"), []drivers.Broker{nats.Broker()}))(t)
}

func local(t testing.TB) launch.Launcher {
	t.Helper()
	launcher, err := launch.New(launch.Options{Launcher: cmp.Or(os.Getenv("BROKERLAB_TEST_LAUNCHER"), "local")})
	if err != nil {
		t.Fatal(err)
	}
	return launcher
}

func runAll(t testing.TB, launcher launch.Launcher, version string, scenarios ...*scenario.Scenario) []run.Record {
	t.Helper()
	cells := run.Matrix(scenarios, []drivers.Broker{nats.Broker()}, nil, map[string][]string{"nats": {version}})
	outcomes := make([]run.Record, len(cells))
	runner := schedule.Runner{Launcher: launcher, Done: func(outcome run.Record) { outcomes[outcome.Index] = outcome }}
	if err := runner.Run(t.Context(), cells); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func checkExpected(t testing.TB, outcome run.Record) {
	t.Helper()
	cell, seen := outcome.Cell, outcome.Seen
	checks := cell.Scenario.Judge(cell.Target, cell.Version, seen).Checks
	if len(checks) == 0 {
		t.Errorf("nothing was checked; the cell is %s: %s", seen.Status, seen.Reason)
	}
	for _, check := range checks {
		if !check.Met {
			t.Errorf("%s is %s, want %s %s", check.Fact, facts.Format(check.Observed), facts.Format(check.Expected), seen.Reason)
		}
	}
	if t.Failed() && seen.Status != facts.Unsupported && seen.History.Len() < 100 {
		for event := range seen.History.All() {
			t.Log(report.Describe(seen.History, *event))
		}
	}
}
