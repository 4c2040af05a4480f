package diff

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestAnEntryAcceptsOnlyWhatItPins(t *testing.T) {
	const zeroToThree = "old: {facts: {lost: 0}}, new: {facts: {lost: 3}}"
	old := reportOf(cell("1", 0, with("kept", 5)))
	now := func(lost int, edits ...func(*report.Result)) report.Result {
		return cell("2", lost, append([]func(*report.Result){with("kept", 5)}, edits...)...)
	}
	for name, test := range map[string]struct {
		pins  string
		old   *report.Report
		fresh report.Result
		want  string
	}{
		"the reviewed change":                {zeroToThree, old, now(3), "accepted"},
		"which is also unexpected":           {zeroToThree, old, now(3, misses("lost")), "accepted"},
		"from any old value":                 {"new: {facts: {lost: 3.0}}", old, now(3), "accepted"},
		"at its version":                     {zeroToThree + ", version: v2", old, now(3), "accepted"},
		"at another version":                 {zeroToThree + ", version: 9", old, now(3), "changed stale"},
		"another new value":                  {zeroToThree, old, now(4), "changed stale"},
		"another old value":                  {"old: {facts: {lost: 1}}, new: {facts: {lost: 3}}", old, now(3), "changed stale"},
		"a second change beside it":          {zeroToThree, old, now(3, with("kept", 6)), "changed stale"},
		"another fact that is unexpected":    {zeroToThree, old, now(3, misses("kept")), "changed stale"},
		"no change":                          {zeroToThree, old, now(0), "stale"},
		"a cell that told nothing":           {zeroToThree, old, now(3, ended(facts.Error)), "untold"},
		"an unstable cell":                   {zeroToThree, old, now(3, unstable, misses("lost")), "changed"},
		"unexpected, on a renewed baseline":  {zeroToThree, reportOf(now(3)), now(3, misses("lost")), "accepted"},
		"unexpected, with no baseline":       {zeroToThree, nil, now(3, misses("lost")), "accepted"},
		"unexpected in another way":          {zeroToThree, nil, now(4, misses("lost")), "stale"},
		"a refusal's code":                   {`new: {code: "404"}`, nil, now(0, ended(facts.Refused), func(c *report.Result) { c.Code = "404" }, misses(judging.CodeCheck)), "accepted"},
		"a status, with the facts that went": {"new: {status: refused}", nil, now(0, ended(facts.Refused), misses("lost"), misses("status")), "accepted"},
	} {
		t.Run(name, func(t *testing.T) {
			entries, err := parseAccept("a.yaml", []byte("format: 1\nchanges: [{scenario: crash, target: log, reason: Fine, "+test.pins+"}]"))
			if err != nil {
				t.Fatal(err)
			}
			lines := found(t, test.old, reportOf(test.fresh), Options{Accept: entries, Expectations: true})
			var kinds []string
			for _, line := range lines {
				kinds = append(kinds, strings.Fields(line)[0])
			}
			if strings.Join(kinds, " ") != test.want {
				t.Errorf("got %q, want %s", lines, test.want)
			}
		})
	}
}

func anyValue(depth int) *rapid.Generator[facts.Value] {
	lookalikes := rapid.SampledFrom([]string{"", "null", "no", "4.10", "0x1f", "1_000", "2026-01-02", "*", "a: b", "# c", "<<", "~", "{n}", "a\nb", "1e3"})
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(), lookalikes.AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(lookalikes, anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.Map(rapid.OneOf(kinds...), facts.Normalize)
}

func anyCell() *rapid.Generator[report.Result] {
	return rapid.Custom(func(t *rapid.T) report.Result {
		return cell("1", 0, func(c *report.Result) {
			c.Status = rapid.SampledFrom([]facts.Status{facts.Observed, facts.Refused, facts.Unsupported}).Draw(t, "status")
			c.Code = rapid.SampledFrom([]string{"", "406", "010"}).Draw(t, "code")
			c.Emulated = rapid.Bool().Draw(t, "emulated")
			c.Facts = rapid.MapOf(rapid.SampledFrom([]string{"lost", "code", "n", "on"}), anyValue(2)).Draw(t, "facts")
		})
	})
}

func TestThePrintedEntryAcceptsItsChangeOnceItHasAReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, fresh := reportOf(anyCell().Draw(t, "old")), reportOf(anyCell().Draw(t, "new"))
		comparison, _ := Compare(old, fresh, Options{})
		if comparison.Unchanged == 1 {
			return
		}
		printed, err := acceptFile(comparison.Findings)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := parseAccept("a.yaml", []byte(printed)); err == nil || !strings.Contains(err.Error(), "the reason is empty") {
			t.Fatalf("with no reason, got %v", err)
		}
		entries, err := parseAccept("a.yaml", []byte(strings.Replace(printed, `reason: ""`, "reason: Fine", 1)))
		if err != nil {
			t.Fatalf("%v in\n%s", err, printed)
		}
		if comparison, _ = Compare(old, fresh, Options{Accept: entries}); len(comparison.Findings) != 1 || comparison.Findings[0].Kind != report.Accepted {
			t.Fatalf("got %+v from\n%s", comparison.Findings, printed)
		}
	})
}

func TestAReportIsUnchangedAgainstItsOwnBaseline(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := reportOf(anyCell().Draw(t, "cell"))
		baseline, err := Baseline(r)
		if err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		if err := report.Encode(&file, baseline); err != nil {
			t.Fatal(err)
		}
		if baseline, err = report.Decode(&file); err != nil {
			t.Fatal(err)
		}
		if comparison, err := Compare(baseline, r, Options{}); err != nil || comparison.Unchanged != 1 {
			t.Fatalf("got %+v, %v", comparison, err)
		}
	})
}

// The files in testdata/format1 are never edited: every release must read them.
func TestFormat1(t *testing.T) {
	entries, err := ReadAccept("testdata/format1/accept.yaml")
	if err != nil {
		t.Fatal(err)
	}
	baseline, err := report.Read("testdata/format1/baseline.json")
	if err != nil {
		t.Fatal(err)
	}
	comparison, err := Compare(baseline, reportOf(
		cell("2.0.0", 3, with("rescued", []any{})),
		cell("2.0.0", 0, named("lease"), ended(facts.Refused), func(c *report.Result) { c.Code = "406" }),
	), Options{Accept: entries})
	if err != nil || len(comparison.Findings) != 2 || comparison.Findings[0].Kind != report.Accepted || comparison.Findings[1].Kind != report.Accepted {
		t.Errorf("got %+v, %v; want two accepted changes", comparison, err)
	}
}

func FuzzAccept(f *testing.F) {
	fixture, err := os.ReadFile("testdata/format1/accept.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture)
	f.Add([]byte("format: 1\nchanges:\n- &a {scenario: crash, target: log, new: {facts: {lost: [.nan, {a: 1}]}}, reason: x}\n- {<<: *a, old: }\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseAccept("a.yaml", data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "a.yaml:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for _, entry := range entries {
			if entry.Scenario == "" || entry.Target == "" || strings.TrimSpace(entry.Reason) == "" || len(entry.New) == 0 {
				t.Fatalf("took an incomplete entry: %+v", entry)
			}
		}
		found(t, reportOf(cell("1", 0)), reportOf(cell("2", 3)), Options{Accept: entries})
	})
}
