package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// maxSummary leaves room for a review's findings in the 1 MiB that GitHub takes for a job summary.
const maxSummary = 200 << 10

// verdicts words the report for JUnit and the summary. It is nil if the report has a cell that the inspection does not
// speak for, as when compare has run these scenarios among others.
func (in *Inspection) verdicts(r *report.Report, call Call) *render.Verdicts {
	if slices.ContainsFunc(r.Scenarios, func(s report.Scenario) bool { return !slices.Contains(s.Tags, Tag) }) {
		return nil
	}
	if call.FailOn == nil && slices.ContainsFunc(r.Results, func(c report.Result) bool { return c.Unstable || c.Verdict == judging.Unexpected }) {
		return nil
	}
	return &render.Verdicts{
		Markdown: in.markdown(call), Checks: in.checks(call.FailOn),
		Of: func(cell *report.Result) (string, []string) { return cmp.Or(cell.Reason, cell.Answer), nil },
	}
}

// advice is a finding's fix, or else its choice, with a label.
func (f Finding) advice() string {
	switch {
	case f.Fix != "":
		return "Fix: " + f.Fix
	case f.Choice != "":
		return "Choice: " + f.Choice
	}
	return ""
}

// summary is Markdown of a bounded size.
type summary struct {
	strings.Builder
	cut int // lines that did not fit
}

// line escapes each of the texts that fill the format.
func (s *summary) line(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = render.EscapeMarkdown(text)
	}
	if s.Len() > maxSummary {
		s.cut++
		return
	}
	fmt.Fprintf(s, format+"\n", escaped...)
}

func (s *summary) groups(findings []Finding, mark string) {
	for _, g := range groupsOf(findings) {
		s.line("- "+mark+"**%s** %s%s", string(g.Kind), few(g.Subjects, 20), g.Where())
		for _, text := range []string{g.Text, g.advice()} {
			if text != "" {
				s.line("  - %s", text)
			}
		}
	}
}

func (in *Inspection) markdown(call Call) string {
	var s summary
	s.line("## brokerlab inspect\n")
	if failed, untried := in.Gate(call.FailOn); failed != "" {
		s.line("**Failed.** %s.\n", failed)
	} else if untried != "" {
		s.line("**Could not tell.** %s\n", untried)
	}
	for _, remark := range call.Remarks {
		s.line("%s\n", remark)
	}
	for _, v := range in.Variants {
		s.line("### %s: %s\n", v.Name(), v.Tally())
		s.groups(v.failing(call.FailOn...), "Fails: ")
		problems, notes := byLevel(slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return f.failsOn(call.FailOn...) }))
		s.groups(problems, "")
		for _, why := range v.Untold {
			s.line("- Not tried: %s", why)
		}
		for _, ofKind := range byKinds(notes) {
			s.line("- Note, %s: %s", string(ofKind[0].Kind), few(subjectsOf(ofKind), mostSubjects))
		}
		s.line("")
	}
	if s.cut > 0 {
		fmt.Fprintf(&s, "\n%d more lines are in %s.\n\n", s.cut, render.HTMLFile)
	}
	return s.String()
}

func byLevel(findings []Finding) (problems, notes []Finding) {
	for _, f := range findings {
		if f.Level == Note {
			notes = append(notes, f)
		} else {
			problems = append(problems, f)
		}
	}
	return problems, notes
}

// byKinds parts findings by their kind, the worst first.
func byKinds(findings []Finding) (kinds [][]Finding) {
	for _, kind := range Kinds {
		if ofKind := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind != kind }); len(ofKind) > 0 {
			kinds = append(kinds, ofKind)
		}
	}
	return kinds
}

func subjectsOf(findings []Finding) (subjects []string) {
	for _, f := range findings {
		subjects = append(subjects, f.Subject)
	}
	return subjects
}
