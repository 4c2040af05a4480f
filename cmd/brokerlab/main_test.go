package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// asLab makes the test binary the program itself.
const asLab = "BROKERLAB_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asLab) != "" {
		main()
	}
	os.Exit(m.Run())
}

// desk is a user's folder, far from any checkout.
type desk struct {
	t        *testing.T
	dir, tmp string
	env      []string // NAME=value
}

func newDesk(t *testing.T, files map[string]string) desk {
	t.Helper()
	d := desk{t: t, dir: t.TempDir(), tmp: t.TempDir()}
	for name, text := range files {
		d.write(name, text)
	}
	return d
}

func (d desk) write(name, text string) {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		d.t.Fatal(err)
	}
}

func (d desk) command(args ...string) *exec.Cmd {
	d.t.Helper()
	self, err := os.Executable()
	if err != nil {
		d.t.Fatal(err)
	}
	cmd := exec.CommandContext(d.t.Context(), self, args...)
	// The race detector would otherwise pause for a second at each exit.
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), asLab+"=1", "TMPDIR="+d.tmp, "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, d.env...)
	return cmd
}

// run wants an exit code, and each of the phrases in what was printed.
func (d desk) run(args []string, code int, phrases ...string) string {
	d.t.Helper()
	cmd := d.command(args...)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		d.t.Fatalf("%v ended with %v, want exit code %d:\n%s", args, err, code, &out)
	}
	printed := strings.Join(strings.Fields(out.String()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(printed, phrase) {
			d.t.Errorf("%v did not print %q:\n%s", args, phrase, &out)
		}
	}
	return out.String()
}

// cells returns each cell's status and facts, from the report in a folder.
func (d desk) cells(folder string) map[string]string {
	d.t.Helper()
	r, err := report.Read(filepath.Join(d.dir, folder, "report.json"))
	if err != nil {
		d.t.Fatal(err)
	}
	cells := map[string]string{}
	for _, result := range r.Results {
		for name, value := range result.Facts {
			cells[result.Scenario+" "+result.Target+" "+name] = facts.Format(value)
		}
		cells[result.Scenario+" "+result.Target] = string(result.Status)
	}
	return cells
}

// onNATS is a call of compare that boots in milliseconds.
func onNATS(args ...string) []string {
	return append([]string{"compare", "--launcher", "local", "--target", "nats-core,nats-jetstream"}, args...)
}

const invoices = `format: 1
id: invoices
steps:
  - queue: {name: billing, topics: [invoices.due], ack_timeout: 1s}
  - consumer: {name: clerk, queue: billing, on_message: [ack, hold]}
  - publish: {topic: invoices.due, count: 7}
  - settle
  - crash: clerk
observe:
  lost: fate("billing").lost
expect:
  - {targets: [nats-core], facts: {lost: 6}}
  - {targets: [nats-jetstream], facts: {lost: 0}}
`

func TestAUsersOwnScenario(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"my scenarios/invoices.yml": invoices})
	d.run(onNATS("my scenarios", "--out", "out", "--verbose"), 0, "invoices on nats-core", "clerk")
	if lost := d.cells("out")["invoices nats-core lost"]; lost != "6" {
		t.Errorf("core NATS lost %s, want 6", lost)
	}
	d.write("my scenarios/invoices.yml", strings.Replace(invoices, "lost: 6", "lost: 41", 1))
	d.run(onNATS("my scenarios"), 1, "expected 41", "observed 6", "brokerlab compare 'my scenarios/invoices.yml' --target nats-core")
}

func TestWrongCallsStartNoBroker(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"bad.yaml": strings.Replace(invoices, "crash: clerk", "crash: clerc", 1), "cut.json": `{"format": 1, "res`})
	for call, phrase := range map[string]string{
		"compare bad.yaml":               `bad.yaml:8:12:`,
		"compare worker-crush":           `"worker-crash"`,
		"compare --tag nonesuch":         "nonesuch",
		"compare --nats 2.10":            "all three numbers",
		"compare --repeat 0":             "--repeat",
		"compare --shard 3/2":            "--shard",
		"compare --launcher podman":      "podman",
		"compare --baseline cut.json":    "cut.json",
		"compare --out bad.yaml/reports": "bad.yaml",
		"compare --launcher attach":      "--nats-url",
		"bisect worker-crash":            "target",
		"compar":                         "compare",
	} {
		if strings.Contains(d.run(strings.Fields(call), 2, phrase), "cells done") {
			t.Errorf("%s ran cells", call)
		}
	}
}

func TestBaseline(t *testing.T) {
	t.Parallel()
	unjudged, _, _ := strings.Cut(invoices, "expect:")
	d := newDesk(t, map[string]string{"s/a.yaml": unjudged, "s/b.yaml": strings.Replace(unjudged, "id: invoices", "id: credits", 1)})
	d.run(onNATS("s", "--out", "out"), 0)
	d.run([]string{"baseline", "out/report.json", "baseline.json"}, 0)
	d.run(onNATS("s", "--baseline", "baseline.json"), 0)
	d.run(onNATS("s/a.yaml", "--baseline", "baseline.json"), 0)

	kept, err := os.ReadFile(filepath.Join(d.dir, "baseline.json"))
	if err != nil {
		t.Fatal(err)
	}
	d.write("other.json", strings.Replace(string(kept), `"lost":6`, `"lost":5`, 1))
	d.run(onNATS("s", "--baseline", "other.json"), 1, "lost")

	if err := os.Remove(filepath.Join(d.dir, "s/b.yaml")); err != nil {
		t.Fatal(err)
	}
	d.run(onNATS("s", "--baseline", "baseline.json"), 3, "credits")
}

func TestMergedShardsAreOneRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t, nil)
	d.run(onNATS("--out", "whole", "--tag", "core"), 0)
	d.run(onNATS("--out", "one", "--shard", "1/2", "--tag", "core"), 0)
	d.run(onNATS("--out", "two", "--shard", "2/2", "--tag", "core"), 0)
	d.run([]string{"merge", "one", "two", "--out", "merged"}, 0)
	if diff := cmp.Diff(d.cells("whole"), d.cells("merged")); diff != "" {
		t.Error(diff)
	}
}

func TestRepeatFindsAFactThatVaries(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"coin.yaml": `format: 1
id: coin
targets: [nats-core]
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work, count: 2}
  - publish: {topic: jobs, count: 64}
observe:
  picks: received("worker-1")
`})
	d.run(onNATS("coin.yaml", "--repeat", "2"), 1, "unstable")
}

func TestABrokerThatCannotStart(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"invoices.yaml": invoices, "odd.yaml": `format: 1
id: odd
settings: {nats: {no_such_setting: 1}}
steps: [settle]
observe: {one: 1}
`})
	d.run(onNATS("odd.yaml", "invoices.yaml", "--out", "out"), 3, `unknown field "no_such_setting"`)
	if cells := d.cells("out"); cells["odd nats-core"] != "error" || cells["invoices nats-core"] != "observed" {
		t.Errorf("got %v", cells)
	}
}
