package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const oneCell = `{"format": 1,
 "results": [{"scenario": "crash", "target": "hare", "version": "1.0.0", "status": "observed",
   "facts": {"rescued": [3, 4.0], "big": 9007199254740993, "half": 0.5, "word": "größe 消"}}]}
`

func TestReadGivesNormalValuesHoweverTheFileWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(oneCell, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := map[string]facts.Value{"rescued": []any{3, 4}, "big": 9007199254740993, "half": 0.5, "word": "größe 消"}
	for name, text := range map[string]string{
		"clean": oneCell, "BOM": "\uFEFF" + oneCell, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"a later release's field": strings.Replace(oneCell, `"status"`, `"mood": {"of": 1}, "status"`, 1),
	} {
		r, err := Decode(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, r.Results[0].Facts); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReadNamesTheFileAndTheCause(t *testing.T) {
	const cell = `{"scenario": "a", "target": "b", "status": "observed"}`
	for _, test := range []struct{ text, want string }{
		{"", "is empty"},
		{oneCell[:70], "is truncated: it ends on line 2"},
		{"<!doctype html>", "line 1 is not JSON"},
		{"{\"format\": 1,\n<<<<<<< HEAD\n", "line 2 is not JSON"},
		{"[1]", "it is a JSON array"},
		{"null", `lacks "format": 1`},
		{`{"name": "left-pad", "results": []}`, `lacks "format": 1`},
		{`{"format": 1, "targets": []}`, `lacks "results"`},
		{`{"format": "1", "results": []}`, `"format" cannot be a JSON string`},
		{`{"results": {"now": "a map"}, "format": 2}`, "has format 2, and this brokerlab reads format 1"},
		{`{"run": {"began": 5}, "format": 2}`, "has format 2"},
		{oneCell + oneCell, "more text after the report's end"},
		{`{"format": 1, "results": [null]}`, `result 1 lacks its "scenario"`},
		{strings.Replace(oneCell, "observed", "fine", 1), `result 1 has the status "fine"`},
		{strings.Replace(oneCell, `"status"`, `"verdict": "good", "status"`, 1), `result 1 has the verdict "good"`},
		{`{"format": 1, "results": [` + cell + "," + cell + "]}", "results 1 and 2 are the same cell"},
	} {
		path := filepath.Join(t.TempDir(), "old.json")
		if err := os.WriteFile(path, []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestEncodeGivesEachResultALineAndNoNulls(t *testing.T) {
	r := &Report{Format: Format, Results: []Result{
		{Scenario: "a", Target: "t", Status: facts.Observed, Facts: map[string]facts.Value{"topic": "a.>"}},
		{Scenario: "b", Target: "t", Status: facts.Skipped},
	}}
	var out bytes.Buffer
	if err := Encode(&out, r); err != nil {
		t.Fatal(err)
	}
	const want = `{
  "format": 1,
  "results": [
    {"scenario":"a","target":"t","version":"","status":"observed","emulated":false,"facts":{"topic":"a.>"},"figures":{},"verdict":"","beliefs":[]},
    {"scenario":"b","target":"t","version":"","status":"skipped","emulated":false,"facts":{},"figures":{},"verdict":"","beliefs":[]}
  ]
}
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
	if r.Results[1].Facts != nil {
		t.Error("Encode changed the report")
	}
}

func anyValue(depth int) *rapid.Generator[facts.Value] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.String(), anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.Map(rapid.OneOf(kinds...), facts.Normalize)
}

func TestAReportSurvivesWritingAndReading(t *testing.T) {
	value, name := anyValue(2), rapid.StringN(1, 8, -1)
	named := rapid.MapOfN(rapid.String(), value, 0, 3)
	anyEvidence, anyScenario, anyRun := rapid.Make[*Evidence](), rapid.Make[Scenario](), rapid.Make[Machine]()
	anyResult := rapid.Custom(func(t *rapid.T) Result {
		return Result{
			Scenario: name.Draw(t, "scenario"), Target: name.Draw(t, "target"), Version: rapid.String().Draw(t, "version"),
			Status: rapid.SampledFrom(statuses).Draw(t, "status"), Reason: rapid.String().Draw(t, "reason"),
			Facts: named.Draw(t, "facts"), Figures: named.Draw(t, "figures"),
			Rounds:   rapid.MapOfN(name, rapid.SliceOfN(rapid.Float64(), 1, 3), 0, 2).Draw(t, "rounds"),
			Variants: []Variant{{Times: 2, Facts: named.Draw(t, "variant")}},
			Evidence: anyEvidence.Draw(t, "evidence"),
			Judgement: judging.Judgement{
				Verdict: rapid.SampledFrom(verdicts).Draw(t, "verdict"),
				Checks:  []judging.Check{{Expected: value.Draw(t, "expected"), Observed: value.Draw(t, "observed")}},
				Beliefs: []judging.Ruling{{Holds: rapid.Ptr(rapid.Bool(), true).Draw(t, "holds"), Figures: named.Draw(t, "read")}},
			},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		written := &Report{
			Format:    Format,
			Run:       &Run{Machine: anyRun.Draw(t, "machine"), Began: time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "began"), 0)},
			Scenarios: rapid.SliceOfN(anyScenario, 0, 2).Draw(t, "scenarios"),
			Results:   rapid.SliceOfNDistinct(anyResult, 0, 3, func(r Result) string { return r.Anchor() }).Draw(t, "results"),
		}
		var file bytes.Buffer
		if err := Encode(&file, written); err != nil || !json.Valid(file.Bytes()) {
			t.Fatalf("%v: %s", err, &file)
		}
		read, err := Decode(&file)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(written, read, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestSortFollowsTheReportAndTheVersionsNumbers(t *testing.T) {
	r := &Report{Scenarios: []Scenario{{ID: "z"}, {ID: "m"}}, Targets: []Target{{Name: "y"}, {Name: "b"}}}
	want := []string{"z/y/3.9.0", "z/y/3.10.0-rc.1", "z/y/3.10.0", "z/y/nightly", "z/b/1", "z/a/1", "m/y/1", "a/y/1", "b/y/1"}
	for _, i := range []int{8, 3, 5, 2, 7, 0, 6, 1, 4} {
		parts := strings.Split(want[i], "/")
		r.Results = append(r.Results, Result{Scenario: parts[0], Target: parts[1], Version: parts[2]})
	}
	r.Sort()
	for i := range r.Results {
		if got := r.Results[i].Anchor(); got != want[i] {
			t.Errorf("place %d has %s, want %s", i, got, want[i])
		}
	}
}

func TestAnAnchorNeedsNoEscapingAndNamesOneCell(t *testing.T) {
	if got, want := Anchor("a/b (c)", "ü", "1.0+x"), "a%2Fb+%28c%29/%C3%BC/1.0%2Bx"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
