package decide

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var known = Vocabulary{
	Facts:   map[string][]string{"crash": {"lost", "rescued"}, "poison": {"dead", "lost"}, "reject": {"dead"}},
	Targets: []string{"example", "a", "b", "c", "t"},
}

func parse(t rapid.TB, list string) *Needs {
	t.Helper()
	needs, err := ParseNeeds("needs.yaml", []byte("format: 1\ntitle: T\nneeds:\n"+list), known)
	if err != nil {
		t.Fatal(err)
	}
	return needs
}

func lost(n facts.Value) map[string]facts.Value { return map[string]facts.Value{"lost": n} }

// cells are the ways that a cell can stand to "lost == 0".
var cells = map[string]struct {
	report.Result
	want Outcome
}{
	"true":             {report.Result{Status: facts.Observed, Facts: lost(0)}, Fits},
	"emulated":         {report.Result{Status: facts.Observed, Facts: lost(0), Emulated: true}, Fits},
	"false":            {report.Result{Status: facts.Observed, Facts: lost(3)}, Fails},
	"refused":          {report.Result{Status: facts.Refused, Facts: lost(0)}, Fails},
	"unsupported":      {report.Result{Status: facts.Unsupported}, Fails},
	"null":             {report.Result{Status: facts.Observed, Facts: lost(nil)}, Unknown},
	"absent":           {report.Result{Status: facts.Observed}, Unknown},
	"unstable":         {report.Result{Status: facts.Observed, Facts: lost(0), Unstable: true}, Unknown},
	"unstable refusal": {report.Result{Status: facts.Refused, Unstable: true}, Unknown},
	"inconclusive":     {report.Result{Status: facts.Inconclusive, Facts: lost(0)}, Unknown},
	"error":            {report.Result{Status: facts.Error, Facts: lost(0)}, Unknown},
	"skipped":          {report.Result{Status: facts.Skipped}, Unknown},
}

func cell(kind, scenario, target string) report.Result {
	c := cells[kind].Result
	c.Scenario, c.Target, c.Version = scenario, target, "1.0.0"
	return c
}

func judged(needs *Needs, results ...report.Result) []Option {
	return Judge(needs, &report.Report{Results: results}, "").Targets
}

func TestANeedFitsOnlyOnEvidence(t *testing.T) {
	for kind, test := range cells {
		// A null fact would satisfy the second, were it judged.
		for _, that := range []string{"lost == 0", "lost != 3"} {
			needs := parse(t, "- {name: N, level: must, scenario: crash, that: "+that+"}")
			if got := judged(needs, cell(kind, "crash", "t"))[0]; got.Outcome != test.want {
				t.Errorf("%s, %s: got %+v, want %s", kind, that, got, test.want)
			}
		}
	}
	for want, need := range map[Outcome]string{
		Fails:   "scenario: crash, that: lost == 0, emulated: false",
		Unknown: "scenario: our-own-question, that: len(anything) > 0",
		Fits:    "emulated: false, any_of: [{scenario: crash, that: lost == 0, emulated: true}]",
	} {
		if got := judged(parse(t, "- {name: N, level: must, "+need+"}"), cell("emulated", "crash", "t"))[0]; got.Outcome != want {
			t.Errorf("%s: got %+v, want %s", need, got, want)
		}
	}
}

func TestOutcomesCombine(t *testing.T) {
	const crash, poison = "scenario: crash, that: lost == 0", "scenario: poison, that: lost == 0"
	either := parse(t, "- {name: A, level: must, any_of: [{"+crash+"}, {"+poison+"}]}")
	both := parse(t, "- {name: A, level: must, "+crash+"}\n- {name: B, level: must, "+poison+"}")
	wish := parse(t, "- {name: A, level: must, "+crash+"}\n- {name: B, level: should, "+poison+"}")
	firstOf := func(a, b Outcome, order ...Outcome) Outcome {
		for _, outcome := range order {
			if a == outcome || b == outcome {
				return outcome
			}
		}
		return ""
	}
	for one, a := range cells {
		for other, b := range cells {
			for needs, want := range map[*Needs]Outcome{
				either: firstOf(a.want, b.want, Fits, Unknown, Fails), both: firstOf(a.want, b.want, Fails, Unknown, Fits), wish: a.want,
			} {
				if got := judged(needs, cell(one, "crash", "t"), cell(other, "poison", "t"))[0].Outcome; got != want {
					t.Errorf("%s and %s under %+v: got %s, want %s", one, other, needs.List, got, want)
				}
			}
		}
	}
	if got := judged(either, cell("emulated", "crash", "t"), cell("true", "poison", "t"))[0]; len(got.Recipes) > 0 {
		t.Errorf("a need that the broker meets by itself was charged %q", got.Recipes)
	}
}

func TestRanksFollowTheNeedsAlone(t *testing.T) {
	needs := parse(t, "- {name: A, level: must, scenario: crash, that: lost == 0}\n- {name: B, level: should, scenario: poison, that: lost == 0}")
	var got []string
	for _, option := range judged(needs,
		cell("false", "crash", "a"), cell("true", "poison", "a"),
		cell("true", "poison", "b"),
		cell("true", "crash", "c"), cell("error", "poison", "c"),
		cell("emulated", "crash", "d"), cell("true", "poison", "d"),
		cell("true", "crash", "e"), cell("true", "poison", "e"),
	) {
		got = append(got, fmt.Sprint(option.Rank, " ", option.Target, " ", option.Outcome))
	}
	if d := cmp.Diff([]string{"1 d fits", "1 e fits", "3 c fits", "4 b unknown", "5 a fails"}, got); d != "" {
		t.Error(d)
	}
}

// The file in testdata/format1 is never edited: every release must read it.
func TestFormat1(t *testing.T) {
	text, err := os.ReadFile("testdata/format1/needs.yaml")
	if err != nil {
		t.Fatal(err)
	}
	needs, err := ParseNeeds("needs.yaml", text, known)
	if err != nil {
		t.Fatal(err)
	}
	crash, reject := cell("true", "crash", "t"), cell("true", "reject", "t")
	crash.Facts, reject.Facts = map[string]facts.Value{"lost": 0, "rescued": []any{3, 4, 5}}, map[string]facts.Value{"dead": 1}
	if got := judged(needs, crash, reject)[0]; got.Outcome != Fits || got.ShouldsMet != 1 {
		t.Errorf("got %+v", got)
	}
}

func FuzzNeeds(f *testing.F) {
	fixture, err := os.ReadFile("testdata/format1/needs.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture)
	f.Add([]byte("format: 1\ntitle: T\nneeds:\n- &a {name: A, level: must, scenario: ours, that: 'all(x, # > 1)'}\n- {<<: *a, name: B}\n"))
	f.Add([]byte("format: 1\ntitle: T\nneeds:\n- {name: A, level: must, unsupported: fits, any_of: [{scenario: crash, that: lost == 0, unsupported: unknown}]}\n" +
		"- {name: B, level: must, rulings: {a: {outcome: fits, because: We run it.}, b 1.0.0: {outcome: fails, because: We do not.}}}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		needs, err := ParseNeeds("needs.yaml", data, known)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "needs.yaml:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		d := Judge(needs, &report.Report{Results: []report.Result{cell("true", "crash", "a"), cell("error", "crash", "b")}}, "report.html")
		for _, option := range d.Targets {
			for i, ruling := range option.Needs {
				if option.Target == "b" && ruling.Outcome == Fits && len(needs.List[i].Rulings) == 0 {
					t.Fatalf("fits with no evidence: %+v", ruling)
				}
			}
		}
		d.WriteSummary(io.Discard)
		if err := errors.Join(d.writeHTML(io.Discard), d.writeMarkdown(io.Discard), d.writeJSON(io.Discard)); err != nil {
			t.Fatal(err)
		}
	})
}
