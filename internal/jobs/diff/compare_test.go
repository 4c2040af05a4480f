package diff

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type values = map[string]facts.Value

// cell is the scenario "crash" on the target "log", with one fact.
func cell(version string, lost int, edits ...func(*report.Result)) report.Result {
	c := report.Result{Scenario: "crash", Target: "log", Version: version, Status: facts.Observed, Facts: values{"lost": lost}}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func ended(status facts.Status) func(*report.Result) {
	return func(c *report.Result) { c.Status, c.Facts, c.Reason = status, nil, "why\nthe end of a log" }
}

func named(id string) func(*report.Result) { return func(c *report.Result) { c.Scenario = id } }

func with(name string, value facts.Value) func(*report.Result) {
	return func(c *report.Result) { c.Facts[name] = value }
}

func misses(fact string) func(*report.Result) {
	return func(c *report.Result) {
		c.Verdict, c.Checks = judging.Unexpected, append(c.Checks, judging.Check{Fact: fact})
	}
}

func unstable(c *report.Result) { c.Unstable = true }

func reportOf(cells ...report.Result) *report.Report {
	return &report.Report{Format: report.Format, Results: cells, Scenarios: []report.Scenario{{ID: "crash", Hash: "a"}}}
}

func edited(r *report.Report) *report.Report {
	r.Scenarios[0].Hash = "b"
	return r
}

func found(t *testing.T, old, fresh *report.Report, options Options) []string {
	t.Helper()
	comparison, err := Compare(old, fresh, options)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, f := range comparison.Findings {
		lines = append(lines, fmt.Sprintf("%s %s@%s: %s", f.Kind, f.Scenario, f.Version, f.Text))
	}
	return lines
}

func TestCompare(t *testing.T) {
	varying := func(c *report.Result) {
		c.Figures, c.Seconds, c.Launcher, c.Answer = values{"ms": 9}, 3, "docker", "in 9 ms"
	}
	refusal := func(code, words string) func(*report.Result) {
		return func(c *report.Result) { c.Status, c.Facts, c.Code, c.Reason = facts.Refused, nil, code, words }
	}
	for name, test := range map[string]struct {
		old, fresh *report.Report
		options    Options
		want       string
	}{
		"figures never count":   {old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, varying))},
		"nor a refusal's words": {old: reportOf(cell("1", 0, refusal("406", "vhost a"))), fresh: reportOf(cell("1", 0, refusal("406", "vhost b")))},
		"but its code does": {
			old: reportOf(cell("1", 0, refusal("406", ""))), fresh: reportOf(cell("1", 0, refusal("540", ""))),
			want: "changed crash@1: the refusal code was 406, is now 540",
		},
		"a status": {
			old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, refusal("406", "no"))),
			want: "changed crash@1: the status was observed, is now refused (406): no; the refusal code was none, is now 406; lost was 0, is now null",
		},
		"emulation": {
			old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, func(c *report.Result) { c.Emulated = true })),
			want: "changed crash@1: emulated was false, is now true",
		},
		"a fact named status": {
			old: reportOf(cell("1", 0, with("status", "a"))), fresh: reportOf(cell("1", 0, with("status", "b"))),
			want: `changed crash@1: status was "a", is now "b"`,
		},
		"the only old version": {
			old: reportOf(cell("1", 0)), fresh: reportOf(cell("2", 0), cell("3", 3)),
			want: "changed crash@3: lost was 0, is now 3",
		},
		"the same version before any other": {
			old: reportOf(cell("1", 0), cell("2", 3)), fresh: reportOf(cell("2", 3)),
			want: "note @1: this version was not run",
		},
		"a cell missing from a version that ran": {
			old: reportOf(cell("1", 0), cell("2", 0), cell("1", 0, named("x"))), fresh: reportOf(cell("2", 0), cell("1", 0, named("x"))),
			want: "missing crash@1: it was not run",
		},
		"missing and new": {
			old: reportOf(cell("1", 0)), fresh: reportOf(cell("2", 0, named("x"))),
			want: "new x@2: there is no old cell to compare it with\nmissing crash@1: it was not run",
		},
		"not selected":     {old: reportOf(cell("1", 0)), fresh: reportOf(), options: Options{Selected: func(string, string) bool { return false }}},
		"in another shard": {old: reportOf(cell("1", 0)), fresh: reportOf(), options: Options{Shard: true}},
		"an edit is no change": {
			old: reportOf(cell("1", 0)), fresh: edited(reportOf(cell("1", 3))),
			want: "edited crash@1: the scenario's steps or expressions were edited, so its facts cannot be compared",
		},
		"an error is no change": {old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, ended(facts.Error))), want: "untold crash@1: error: why"},
		"an old cell that told nothing": {
			old: reportOf(cell("1", 0, ended(facts.Inconclusive))), fresh: reportOf(cell("1", 0)),
			want: "untold crash@1: the old cell is inconclusive: why",
		},
		"skipped now":    {old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, ended(facts.Skipped))), want: "untold crash@1: skipped: why"},
		"skipped before": {old: reportOf(cell("1", 0, ended(facts.Skipped))), fresh: reportOf(cell("1", 0)), want: "new crash@1: the old cell was skipped"},
		"skipped again": {
			old: reportOf(cell("1", 0, ended(facts.Skipped))), fresh: reportOf(cell("1", 0, ended(facts.Skipped))),
			want: "note crash@1: skipped: why",
		},
		"unstable": {old: reportOf(cell("1", 0)), fresh: reportOf(cell("1", 0, unstable)), want: "changed crash@1: unstable: its repeats disagreed"},
	} {
		t.Run(name, func(t *testing.T) {
			if d := cmp.Diff(test.want, strings.Join(found(t, test.old, test.fresh, test.options), "\n")); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestAnAmbiguousPairingIsAnErrorBeforeAndAfterTheRun(t *testing.T) {
	old, planned := reportOf(cell("2.10.0", 0), cell("2.9.0", 0)), cell("3.0.0", 0)
	const want = "cannot tell which version to compare crash on log 3.0.0 with: there are 2.9.0, 2.10.0"
	_, after := Compare(old, reportOf(planned), Options{})
	for _, err := range []error{CheckPairing(old, []report.Result{planned}), after} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := CheckPairing(old, []report.Result{cell("", 0)}); err != nil {
		t.Errorf("an attached server's version is not known yet, but got %v", err)
	}
}

func TestAChangeInsideALongListShows(t *testing.T) {
	was, is := make([]any, 100), make([]any, 100)
	for i := range was {
		was[i], is[i] = i, i
	}
	is[50] = -1
	got := Difference{factPrefix + "got", values{"a": was}, values{"a": is}}.String()
	if want := `got["a"][50] was 50, is now -1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextFromAReportCannotActOnATerminalOrATable(t *testing.T) {
	odd := named("a\x1b[2J|<b>\nb")
	comparison, err := Compare(reportOf(cell("1", 0, odd)), reportOf(cell("1", 1, odd, with("\x1b", "\x1b"))), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text, table bytes.Buffer
	if err := comparison.Write(&text, "\x1b"); err != nil || strings.Contains(text.String(), "\x1b") {
		t.Errorf("got %q, %v", &text, err)
	}
	err = WriteVersions(&table, reportOf(cell("1", 0, odd), cell("2", 1, odd)))
	if err != nil || strings.Contains(table.String(), "\x1b") || !strings.Contains(table.String(), `\|&lt;b\> b | lost | 0 | **1** |`) {
		t.Errorf("got %q, %v", &table, err)
	}
}
