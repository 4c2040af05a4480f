package inspect_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
)

// lab runs the command line, and returns its exit code with all that it printed.
func lab(t *testing.T, args ...string) (code int, printed string) {
	t.Helper()
	var stdout, stderr strings.Builder
	code = cli.Run(t.Context(), []drivers.Broker{nats.Broker(), rabbitmq.Broker()}, args, &stdout, &stderr)
	return code, stdout.String() + stderr.String()
}

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// inspected runs inspect on real brokers, and returns its folder and its topology.json.
func inspected(t *testing.T, args ...string) (out string, found *inspect.Inspection, printed string) {
	t.Helper()
	out = t.TempDir()
	code, printed := lab(t, slices.Concat([]string{"inspect", "--launcher", "local", "--out", out}, args)...)
	if code != 0 {
		t.Fatalf("exit %d:\n%s", code, printed)
	}
	return out, topologyIn(t, out), printed
}

func topologyIn(t *testing.T, dir string) (found *inspect.Inspection) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, filepath.Join(dir, inspect.JSONFile))), &found); err != nil {
		t.Fatal(err)
	}
	return found
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// flawed is a part of a file with one thing wrong.
type flawed struct {
	kind    inspect.Kind
	subject string
	note    bool   // it is no problem
	says    string // in the finding's text
	fix     string // in the fix that has been tried; empty if there must be none
	file    string // its objects
}

func (f flawed) check(t *testing.T, findings []inspect.Finding) {
	t.Helper()
	i := slices.IndexFunc(findings, func(found inspect.Finding) bool { return found.Kind == f.kind && found.Subject == f.subject })
	if i < 0 {
		t.Errorf("no finding %s on %s", f.kind, f.subject)
		return
	}
	got := findings[i]
	if !strings.Contains(got.Text, f.says) || got.Cell == "" || (got.Level == inspect.Note) != f.note {
		t.Errorf("want %q with a cell, and a note: %v; got %+v", f.says, f.note, got)
	}
	if fixed := f.fix != ""; !strings.Contains(got.Fix, f.fix) || got.FixTried != fixed || (got.Fix != "") != fixed || (got.Choice == "") != fixed {
		t.Errorf("want the fix %q, or else a choice; got %+v", f.fix, got)
	}
}

// problemsIn words the problems of a variant.
func problemsIn(v *inspect.Variant) (problems []string) {
	for _, f := range v.Findings {
		if f.Level == inspect.Problem {
			problems = append(problems, string(f.Kind)+" "+f.Subject)
		}
	}
	slices.Sort(problems)
	return problems
}

// checkOutcomes compares queues' outcomes, in the order of their fields, and wants none of any other queue unknown.
func checkOutcomes(t *testing.T, queues []inspect.Queue, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, q := range queues {
		var words []string
		for _, outcome := range q.Outcomes() {
			if words = append(words, outcome.String()); outcome.End == topology.EndUnknown && want[q.Name] == "" {
				t.Errorf("%s: %+v", q.Name, outcome)
			}
		}
		got[q.Name] = strings.Join(words, "; ")
	}
	for name, outcomes := range want {
		if got[name] != outcomes {
			t.Errorf("%s:\n got %s\nwant %s", name, got[name], outcomes)
		}
	}
}
