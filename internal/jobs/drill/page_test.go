package drill

import (
	"encoding/xml"
	"html"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func cellOf(name string, status facts.Status, verdict judging.Verdict, says string, lost ...any) report.Result {
	return report.Result{
		Scenario: Prefix + name, Target: "queue", Version: "1.0", Status: status, Reason: says,
		Judgement: judging.Judgement{Verdict: verdict, Answer: says},
		Figures:   map[string]facts.Value{report.LostMeasure: lost},
		Evidence:  &report.Evidence{Stories: []report.Story{{N: 7, Lines: []report.Line{{At: 1500, Text: "worker acks #7"}}}}},
	}
}

// filesOf returns the texts of a folder's files, by name.
func filesOf(t *testing.T, review *report.Review, cells ...report.Result) map[string]string {
	r := &report.Report{Results: cells, Review: review}
	for _, cell := range cells {
		r.Scenarios = append(r.Scenarios, report.Scenario{ID: cell.Scenario, Tags: []string{"drill"}})
	}
	lead, err := Lead(r)
	if err != nil || !Wrote(r) {
		t.Fatalf("it is not taken for drills: %v", err)
	}
	files := map[string]string{}
	for _, file := range render.Files(r, lead) {
		var text strings.Builder
		if err := file.Write(&text); err != nil {
			t.Fatal(err)
		}
		files[file.Name] = text.String()
	}
	return files
}

func TestThePageJUnitAndTheSummaryReadTheSame(t *testing.T) {
	pass := cellOf("steady", facts.Observed, judging.AsExpected, "Every message was finished once.")
	loss := cellOf("kill", facts.Observed, judging.Unexpected, "It lost two.", 7, 9)
	unsure := cellOf("terminate", facts.Inconclusive, judging.NoExpectation, "The lab could not see the work.")
	skip := cellOf("leader-kill", facts.Skipped, judging.NoExpectation, "It has no replicas.")
	accepted := &report.Review{Findings: []report.Finding{{Scenario: loss.Scenario, Target: loss.Target, Version: loss.Version, Kind: report.Accepted}}}
	for heading, c := range map[string]struct {
		cells            []report.Result
		review           *report.Review
		failures, errors int
	}{
		"The program passed 1 of 1 drill":                            {cells: []report.Result{pass}},
		"The program passed 1 of 2 drills, and 1 was skipped":        {cells: []report.Result{pass, skip}},
		"The lab could not tell in 1 of 2 drills":                    {cells: []report.Result{pass, unsure}, errors: 1},
		"The program failed 1 of 3 drills, and 2 messages were lost": {cells: []report.Result{pass, unsure, loss}, failures: 1, errors: 1},
		"The program passed 1 of 2 drills, and 2 messages were lost": {cells: []report.Result{pass, loss}, review: accepted},
	} {
		files := filesOf(t, c.review, c.cells...)
		if !strings.Contains(files[render.HTMLFile], "<h1>"+heading+"</h1>") || !strings.HasPrefix(files[render.MarkdownFile], "## "+heading+"\n") {
			t.Errorf("want the heading %q:\n%s", heading, files[render.MarkdownFile])
		}
		var junit struct {
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
		}
		if err := xml.Unmarshal([]byte(files[render.JUnitFile]), &junit); err != nil || junit.Failures != c.failures || junit.Errors != c.errors {
			t.Errorf("%s: JUnit has %+v (%v)", heading, junit, err)
		}
		for _, name := range []string{render.HTMLFile, render.JUnitFile, render.MarkdownFile} {
			shown, _, _ := strings.Cut(html.UnescapeString(files[name]), "<script")
			for _, cell := range c.cells {
				if !strings.Contains(shown, cell.Answer) {
					t.Errorf("%s: %s lacks %q", heading, name, cell.Answer)
				}
			}
			if c.failures > 0 && (!strings.Contains(shown, "Message 7, lost") || !strings.Contains(shown, "worker acks #7")) {
				t.Errorf("%s: %s lacks the lost message's timeline", heading, name)
			}
		}
	}
}

func TestAProgramsTextStaysTextOnThePage(t *testing.T) {
	const text = "<img src=x>\x1b[2J"
	cell := cellOf("kill", facts.Observed, judging.Unexpected, text, 7)
	cell.Evidence.Stories[0].Lines[0].Text = "\n" + text
	cell.Evidence.Notes = []string{facts.OutputNote + "\n" + text}
	for name, file := range filesOf(t, nil, cell) {
		for line := range strings.Lines(file) {
			isCode := name == render.MarkdownFile && strings.HasPrefix(line, "    ")
			if name != render.JSONFile && (strings.Contains(line, "<img") && !isCode || strings.Contains(line, "\x1b")) {
				t.Errorf("%s has %q", name, line)
			}
		}
	}
}
