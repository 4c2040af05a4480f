package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/jobs/explore"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// The samples are the output of real runs on NATS 2.15.3. Reports, baselines, accept files, needs files and
// scenarios of a user's own have theirs beside the packages that read them.
const samples = "testdata/format1/"

func TestWrittenScenariosAreValid(t *testing.T) {
	for _, path := range []string{
		"inspect/scenarios", "drill/scenarios", "drill-load/scenarios", "explore/scenarios", "explore/finding/scenario.yaml",
	} {
		lab(t, 0, "validate", samples+path)
	}
}

// The scenarios load the topology file that inspect wrote beside them.
func TestInspectsScenariosGiveTheFactsOfItsReport(t *testing.T) {
	out := t.TempDir()
	lab(t, 0, "compare", samples+"inspect/scenarios", "--launcher", "local", "--nats", "2.15.3", "--baseline", samples+"inspect/report.json", "--out", out)
	if cells := len(reportIn(t, out).Results); cells != 3 {
		t.Errorf("%d cells ran, want 3", cells)
	}
}

func TestAFindingIsJudgedFromItsHistoryAsItWas(t *testing.T) {
	const dir = samples + "explore/finding"
	out := t.TempDir()
	lab(t, 1, "judge", dir, filepath.Join(dir, "scenario.yaml"), "--out", out) // messages were lost, so the cell is unexpected
	was, now := reportIn(t, dir).Results[0], reportIn(t, out).Results[0]
	if diff := cmp.Diff(was.Facts, now.Facts) + cmp.Diff(was.Figures, now.Figures); diff != "" || now.Status != facts.Observed {
		t.Errorf("the cell is %s, with these facts and figures (-was +now):\n%s", now.Status, diff)
	}
}

func TestTheHistoriesOfDrillsOpenWhole(t *testing.T) {
	for _, id := range []string{"drill-steady", "drill-kill"} {
		saved := testkit.Must(histories.Read(samples+"drill", histories.Cell{Scenario: id, Target: "nats-jetstream", Version: "2.15.3"}))(t)
		events := 0
		for range saved.History.All() {
			events++
		}
		// A file has a header, and then a line for each event.
		text := read(t, samples+"drill/histories/"+id+".nats-jetstream.2.15.3.history.jsonl")
		if want := strings.Count(string(text), "\n") - 1; events != want {
			t.Errorf("%s has %d events, want %d", id, events, want)
		}
	}
}

func TestExploresSettingsOpen(t *testing.T) {
	got := testkit.Must(explore.ReadSettings(samples+"explore/settings.yaml", nats.Broker(), brokers()))(t)
	if want := (drivers.Native{"max_payload": 65536}); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The lab never reads some of these, but teams' scripts do, so every field must keep its name and its place.
func TestJSONFilesKeepEveryField(t *testing.T) {
	keepsEveryField[inspect.Inspection](t, "inspect/topology.json")
	keepsEveryField[decide.Decision](t, "decide/decision.json")
	keepsEveryField[report.Report](t, "inspect/report.json")
	keepsEveryField[report.Report](t, "explore/finding/report.json")
}

func keepsEveryField[T any](t *testing.T, name string) {
	t.Helper()
	text := read(t, samples+name)
	var typed T
	var was, now any
	testkit.Check(t, json.Unmarshal(text, &typed))
	testkit.Check(t, json.Unmarshal(text, &was))
	testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(&typed))(t), &now))
	dropNewFields(was, now)
	if diff := cmp.Diff(was, now); diff != "" {
		t.Errorf("%s, read and written again (-was +now):\n%s", name, diff)
	}
}

// dropNewFields removes from now the fields that was lacks, since a later release may add fields.
func dropNewFields(was, now any) {
	if fields, ok := now.(map[string]any); ok {
		old, _ := was.(map[string]any)
		for key := range fields {
			if _, had := old[key]; !had {
				delete(fields, key)
			}
			dropNewFields(old[key], fields[key])
		}
	}
	if items, ok := now.([]any); ok {
		old, _ := was.([]any)
		for i := range min(len(old), len(items)) {
			dropNewFields(old[i], items[i])
		}
	}
}
