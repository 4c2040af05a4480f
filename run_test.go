package brokerlab_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

const invoices = `format: 1
id: invoices
steps:
  - queue: {name: billing, topics: [invoices.due]}
  - consumer: {name: clerk, queue: billing}
  - publish: {topic: invoices.due, count: 2}
observe:
  billed: received("clerk")
answer: "Bills {billed}"
expect:
  - facts: {billed: [1, 2]}
`

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func onNATS(t *testing.T, text string) brokerlab.Options {
	return brokerlab.Options{
		Brokers: []drivers.Broker{nats.Broker(), rabbitmq.Broker()}, Scenarios: []string{file(t, "s.yaml", text)},
		Targets: []string{"nats-core"}, Launcher: "local", Log: t.Output(),
	}
}

func run(t *testing.T, options brokerlab.Options, exitCode int) *brokerlab.Report {
	t.Helper()
	report, err := brokerlab.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if report.ExitCode() != exitCode {
		t.Errorf("the exit code is %d, want %d", report.ExitCode(), exitCode)
	}
	return report
}

func TestRunReturnsEachCell(t *testing.T) {
	t.Parallel()
	options := onNATS(t, invoices)
	options.Targets, options.Versions = []string{"nats-core", "rabbitmq-classic"}, map[string][]string{"rabbitmq": {"3.13.7"}}
	var want []brokerlab.Result
	for i, version := range []string{nats.Broker().DefaultVersion, "3.13.7"} {
		want = append(want, brokerlab.Result{
			Scenario: "invoices", Target: options.Targets[i], Version: version, Status: brokerlab.StatusObserved,
			Facts: map[string]any{"billed": []any{1, 2}}, Figures: map[string]any{},
			Verdict: brokerlab.VerdictAsExpected, Answer: "Bills [1, 2]",
		})
	}
	if diff := cmp.Diff(want, run(t, options, 0).Results); diff != "" {
		t.Error(diff)
	}
}

func TestRunTellsWhatTheExitCodeWould(t *testing.T) {
	t.Parallel()
	againstNothing := onNATS(t, invoices)
	againstNothing.Baseline = file(t, "baseline.json", `{"format": 1, "results": []}`)
	run(t, againstNothing, 3)
	if cell := run(t, onNATS(t, strings.Replace(invoices, "[1, 2]", "[2]", 1)), 1).Results[0]; cell.Verdict != brokerlab.VerdictUnexpected {
		t.Errorf("got %+v", cell)
	}
	cell := run(t, onNATS(t, invoices+"settings: {nats: {no_such_setting: 1}}\n"), 3).Results[0]
	if cell.Status != brokerlab.StatusError || !strings.Contains(cell.Reason, "no_such_setting") {
		t.Errorf("got %+v", cell)
	}
}

func TestRunHoldsToABaseline(t *testing.T) {
	t.Parallel()
	options := onNATS(t, strings.Replace(invoices, `received("clerk")`, `received("clerk")`+"\n  how_many: len(billed)", 1))
	options.Out = t.TempDir()
	run(t, options, 0)
	options.Baseline, options.Out = filepath.Join(options.Out, "report.json"), ""
	run(t, options, 0)

	kept, err := os.ReadFile(options.Baseline)
	if err != nil {
		t.Fatal(err)
	}
	options.Baseline = file(t, "other.json", strings.NewReplacer(`"how_many":2`, `"how_many":5`, `"how_many": 2`, `"how_many": 5`).Replace(string(kept)))
	run(t, options, 1)
	options.Accept = file(t, "accept.yaml", "format: 1\nchanges: [{scenario: invoices, target: nats-core, new: {facts: {how_many: 2}}, reason: Fine.}]")
	run(t, options, 0)
}

func TestRunNamesAWrongOption(t *testing.T) {
	t.Parallel()
	for phrase, spoil := range map[string]func(*brokerlab.Options){
		"no broker":           func(o *brokerlab.Options) { o.Brokers = nil },
		"needs a Name":        func(o *brokerlab.Options) { o.Brokers[1] = drivers.Broker{} },
		"twice":               func(o *brokerlab.Options) { o.Brokers[1] = nats.Broker() },
		`did you mean "nats"`: func(o *brokerlab.Options) { o.Versions = map[string][]string{"nat": {"2.10.27"}} },
		"all three numbers":   func(o *brokerlab.Options) { o.Versions = map[string][]string{"nats": {"2.10"}} },
		`"worker-crash"`:      func(o *brokerlab.Options) { o.Scenarios = []string{"worker-crush"} },
		"nonesuch":            func(o *brokerlab.Options) { o.Tags = []string{"nonesuch"} },
		"podman":              func(o *brokerlab.Options) { o.Launcher = "podman" },
		"at least 1":          func(o *brokerlab.Options) { o.Repeat = -1 },
	} {
		options := onNATS(t, invoices)
		spoil(&options)
		if report, err := brokerlab.Run(t.Context(), options); report != nil || err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v and %v, want an error with %q", report, err, phrase)
		}
	}
}

// whenReady is a log that acts once a broker runs.
type whenReady func()

func (act whenReady) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "is ready") {
		act()
	}
	return len(line), nil
}

func TestRunEndsWithItsContext(t *testing.T) {
	options, tmp := onNATS(t, invoices), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Log = whenReady(cancel)
	if report, err := brokerlab.Run(ctx, options); report != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", report, err)
	}
	if left, err := os.ReadDir(tmp); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
