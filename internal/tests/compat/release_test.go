package compat

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// releases are commits, the latest last.
var releases = []string{"bfa0307", "db4d16e"}

func eachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	for _, commit := range releases {
		t.Run(commit, func(t *testing.T) { test(t, unpack(t, commit)) })
	}
}

// unpack gives the scenarios, needs files and baseline of a release, as git archive gave them.
func unpack(t *testing.T, commit string) (dir string) {
	t.Helper()
	archive := testkit.Must(zip.OpenReader("testdata/release-" + commit + ".zip"))(t)
	defer func() { testkit.Check(t, archive.Close()) }()
	dir = t.TempDir()
	testkit.Check(t, os.CopyFS(dir, archive))
	return dir
}

func TestTheReleasesFilesAreValid(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		lab(t, 0, "validate", filepath.Join(dir, "scenarios"), filepath.Join(dir, "examples/needs"))
	})
}

func TestTheReleasesScenariosMeetItsBaseline(t *testing.T) { eachRelease(t, meetBaseline) }

func meetBaseline(t *testing.T, dir string) {
	out := t.TempDir()
	path := filepath.Join(dir, "reports/baseline.json")
	baseline := testkit.Must(report.Read(path))(t)

	args := []string{
		"compare", "--launcher", "local", "--nats", "2.15.3", "--rabbitmq", "4.2.5",
		"--baseline", path, "--accept", "testdata/corrections.yaml", "--out", out,
	}
	for _, cell := range baseline.Results {
		id, _, _ := strings.Cut(cell.Scenario, "--") // a row of a matrix has its values after that
		files := testkit.Must(filepath.Glob(filepath.Join(dir, "scenarios", "*", id+".yaml")))(t)
		if len(files) != 1 {
			t.Fatalf("the scenario %s is in the files %v", cell.Scenario, files)
		}
		if !slices.Contains(args, files[0]) {
			args = append(args, files[0])
		}
	}
	lab(t, 0, args...)
	if got, want := len(reportIn(t, out).Results), len(baseline.Results); got != want {
		t.Errorf("%d cells ran, and the baseline has %d", got, want)
	}
}

func TestTheReleasesNeedsAreDecidedAsTheyWere(t *testing.T) {
	for _, test := range []struct {
		commit, needs string
		outcome       decide.Outcome
		want          []string
	}{
		{"bfa0307", "event-log", decide.Fits, []string{"nats-jetstream", "rabbitmq-stream"}},
		{"bfa0307", "order-processing", decide.Fits, []string{"rabbitmq-quorum", "nats-jetstream"}},
		{"bfa0307", "telemetry-fan-out", decide.Fits, []string{"nats-jetstream", "rabbitmq-classic", "rabbitmq-quorum", "rabbitmq-stream", "nats-core"}},
		// These two ask about faults, which a baseline of the default run lacks.
		{"db4d16e", "event-log", decide.Unknown, []string{"nats-jetstream", "rabbitmq-stream"}},
		{"db4d16e", "order-processing", decide.Unknown, []string{"rabbitmq-quorum", "nats-jetstream"}},
		{"db4d16e", "telemetry-fan-out", decide.Fits, []string{"nats-jetstream", "rabbitmq-stream", "rabbitmq-classic", "rabbitmq-quorum", "nats-core"}},
	} {
		// A team that has kept only its needs file has it checked against today's catalogue.
		dir, out := unpack(t, test.commit), t.TempDir()
		lab(t, 0, "decide", filepath.Join(dir, "examples/needs", test.needs+".yaml"), "--report", filepath.Join(dir, "reports/baseline.json"), "--out", out)
		var decision decide.Decision
		testkit.Check(t, json.Unmarshal(read(t, filepath.Join(out, decide.JSONFile)), &decision))
		var got []string
		for _, option := range decision.With(test.outcome) {
			got = append(got, option.Target)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s of %s: the targets that are %s, by rank (-want +got):\n%s", test.needs, test.commit, test.outcome, diff)
		}
	}
}
