package render

import (
	"bytes"
	"encoding/xml"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/jedib0t/go-pretty/v6/text"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func writePlainHTML(w io.Writer, m *matrix) error { return writeHTML(w, m, nil) }

func written(t testing.TB, write func(io.Writer, *matrix) error, r *report.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, newMatrix(r)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func printed(r *report.Report, width int) string {
	var out bytes.Buffer
	printWhole(screen{&out, width}, newMatrix(r))
	return out.String()
}

func briefed(r *report.Report, width int) string {
	var out bytes.Buffer
	printBrief(screen{&out, width}, newMatrix(r))
	return out.String()
}

func reviewed() *report.Report {
	const entry = "format: 1\nchanges:\n  - {scenario: crash, target: hare, new: {facts: {lost: 3}}, reason: \"\"}\n"
	r, old := sample(), observed("crash", "hare", "0.9.0", "2 orders are lost", values{"lost": 2})
	r.Review = &report.Review{Baseline: "baseline.json", Versions: []string{"Hare 0.9.0"}, ToAccept: entry, Findings: []report.Finding{
		{Scenario: "crash", Target: "hare", Version: "1.0.0", Kind: report.Changed, Text: "lost: was 2, is 3", Old: &old, ToAccept: entry},
		{Scenario: "crash", Target: "mole", Version: "3.9.0", Kind: report.Edited, Text: "its steps were edited"},
		{Scenario: "limit", Target: "mole", Version: "3.10.0", Kind: report.Accepted, Text: "times: was 3, is 4; reviewed"},
		{Scenario: "speed", Target: "hare", Version: "1.0.0", Kind: report.Added, Text: "not in the baseline"},
		{Scenario: "gone", Target: "hare", Version: "1.0.0", Kind: report.Missing, Text: "was not run"},
		{Kind: report.Noted, Text: "the launchers differ"},
	}}
	return r
}

func TestFormatsMatchTheirGoldenFiles(t *testing.T) {
	for name, got := range map[string]string{
		"wide.txt":   printed(sample(), 90),
		"narrow.txt": printed(reviewed(), 40),
		"brief.txt":  briefed(reviewed(), 90),
		"junit.xml":  written(t, writeJUnit, reviewed()),
		"summary.md": written(t, writeMarkdown, reviewed()),
	} {
		path := filepath.Join("testdata", "golden", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s differs; if it should, run go test -update:\n%s", path, diff)
		}
	}
}

func TestAnswersFitTheTerminal(t *testing.T) {
	r := &report.Report{}
	for target := range 5 {
		for version := range 5 {
			answer := strings.Repeat("消息丢失 ", target) + strings.Repeat("丢", 10*target) + " lost " + strings.Repeat("x", 12*version)
			r.Results = append(r.Results, observed("a-scenario-with-a-long-name", fmt.Sprint("rabbit-target-", target), fmt.Sprint("3.1", version, ".12"), answer, nil))
		}
	}
	for width := leastWidth; width < 220; width += 7 {
		output := printed(r, width)
		for line := range strings.SplitSeq(output, "\n") {
			if got := text.StringWidthWithoutEscSequences(line); got > width {
				t.Fatalf("a line of %d on a terminal of %d: %s", got, width, line)
			}
		}
		if got := strings.Count(output, "丢"); got != 5*(10+100) {
			t.Fatalf("at width %d, %d characters are left", width, got)
		}
	}
}

// indentedCode is a block in which Markdown takes nothing for markup.
var indentedCode = regexp.MustCompile(`\n(\n    .*)+\n\n`)

func TestHostileTextStaysText(t *testing.T) {
	r := hostileReport()
	junit, markdown, page := written(t, writeJUnit, r), written(t, writeMarkdown, r), written(t, writePlainHTML, r)
	for name, output := range map[string]string{"table": printed(r, 400), "list": printed(r, 40), "brief": briefed(r, 80), "JUnit": junit, "Markdown": markdown} {
		if strings.ContainsFunc(output, func(c rune) bool { return c != '\n' && unicode.IsControl(c) || c == '\u202e' }) {
			t.Errorf("the %s has a control character", name)
		}
	}
	var root junitRoot
	if err := xml.Unmarshal([]byte(junit), &root); err != nil || root.Suites[0].Cases[0].Name != Plain(hostile) {
		t.Errorf("JUnit does not read back: %v", err)
	}
	for _, markup := range []string{"<img", "<b ", "<!--", "[x]", "\n# "} {
		if strings.Contains(indentedCode.ReplaceAllString(markdown, ""), markup) {
			t.Errorf("the Markdown has %q", markup)
		}
	}
	if strings.Contains(page, "<img") || strings.Count(page, "</script>") != 2 || strings.Contains(page, `"link":true`) {
		t.Error("the page has markup, or a link, from the report")
	}
}

func TestEscapeMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"worker-crash on 4.2.5 (twice)": "worker-crash on 4.2.5 (twice)",
		"3.13.7: a | b\nc":              `3.13.7: a \| b c`,
		"- 1. x":                        `\- 1. x`,
		"    12. x":                     `12\. x`,
		"*a* _b_ `c` <d> &amp; $x$":     "\\*a\\* \\_b\\_ \\`c\\` &lt;d\\> \\&amp; \\$x\\$",
		`![a](http://b) www.c.d \`:      `!\[a\](http\://b) www\.c.d \\`,
	} {
		if got := EscapeMarkdown(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestADifferenceInsideALongListIsPointedOut(t *testing.T) {
	expected := slices.Repeat([]any{1}, 100)
	got := slices.Clone(expected)
	got[50] = 2
	c := cell{Result: &report.Result{Status: facts.Observed}}
	c.Checks = []judging.Check{{Fact: "order", Expected: map[string]any{"a": expected}, Observed: map[string]any{"a": got}}}
	if line := c.unmet()[0]; !strings.HasSuffix(line, "(at .a[50]: expected 1, observed 2)") {
		t.Error(line)
	}
}

func TestOnlyFactsMakeARowDiffer(t *testing.T) {
	var got []string
	for _, row := range newMatrix(sample()).differing() {
		got = append(got, fmt.Sprint(row.ID, row.DiffersIn))
	}
	// speed differs in its figures alone, and stuck only in how it failed.
	if diff := cmp.Diff([]string{"crash[lost]", "guard[]", "limit[times]"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPinnedVersionLabelsOnlyItsOwnRow(t *testing.T) {
	output := printed(&report.Report{Results: []report.Result{
		observed("a", "mole", "4.2.5", "plain", nil), observed("b", "mole", "3.13.7", "pinned", nil), observed("c", "mole", "4.2.5", "plain", nil),
	}}, 80)
	if !strings.Contains(output, "3.13.7: pinned") || strings.Contains(output, ": plain") {
		t.Error(output)
	}
}

func TestTheSummaryOfAHugeReportFitsAJobSummary(t *testing.T) {
	r := &report.Report{}
	for i := range 4000 {
		result := believing(ended(fmt.Sprint("s", i), "hare", "1", facts.Error, fmt.Sprint(i, strings.Repeat("x", 200))), fmt.Sprint(i, strings.Repeat("y", 200)), nil)
		r.Results = append(r.Results, result)
	}
	if summary := written(t, writeMarkdown, r); len(summary) > 1<<20 || strings.Count(summary, "more are in report.html") != 3 {
		t.Errorf("%d bytes, ending %s", len(summary), summary[len(summary)-100:])
	}
}
