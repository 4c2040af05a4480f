package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// severity is what a problem does to a run.
type severity int

const (
	differs   severity = iota // behaviour differs
	cannotSay                 // the lab could not tell
	remark                    // nothing: it is only named
)

// problem is something that a reader must not miss.
type problem struct {
	Kind      string
	Severity  severity
	Names     []string // of what it is about
	Cells     []*cell  // the same, where they ran
	Lines     []string
	reviewed  bool // it comes from the review
	isVerdict bool // it says how the cell itself came out
	toAccept  string
}

func (c *cell) problems() []problem {
	var problems []problem
	add := func(p problem) {
		p.Names, p.Cells = []string{c.name()}, []*cell{c}
		problems = append(problems, p)
	}
	if c.unexpected() {
		add(problem{Kind: "unexpected", Severity: differs, Lines: c.unmet(), isVerdict: true})
	}
	if c.Unstable {
		add(problem{Kind: "unstable", Severity: differs, Lines: c.variants(), isVerdict: true})
	}
	if c.Status == facts.Skipped {
		add(problem{Kind: string(c.Status), Severity: remark, Lines: plainLines(c.why()), isVerdict: true})
	} else if !c.told() && !c.unexpected() {
		add(problem{Kind: string(c.Status), Severity: cannotSay, Lines: plainLines(c.why()), isVerdict: true})
	}
	if len(c.Reruns) > 0 {
		var lines []string
		for _, why := range c.Reruns {
			lines = append(lines, plainLines("an earlier try was spoiled: "+why)...)
		}
		add(problem{Kind: "run again", Severity: remark, Lines: lines})
	}
	for _, finding := range c.Findings {
		p := problemOf(finding)
		if finding.Old != nil {
			p.Lines = append(p.Lines, Plain(fmt.Sprintf("the baseline has %s %s", finding.Old.Target, finding.Old.Version)))
		}
		add(p)
	}
	return problems
}

func problemOf(finding report.Finding) problem {
	p := problem{
		Kind: string(finding.Kind), Severity: remark, Lines: plainLines(finding.Text), reviewed: true, toAccept: finding.ToAccept,
		Names: []string{cellName(finding.Scenario, finding.Target, finding.Version)},
	}
	switch finding.Kind {
	case report.Changed:
		p.Severity = differs
	case report.Missing, report.Edited, report.Untold:
		p.Severity = cannotSay
	}
	return p
}

// unchecked is the kind of the problem that a gap is.
const unchecked = "not checked"

func problemOfGap(gap report.Gap) problem {
	return problem{Kind: unchecked, Severity: cannotSay, Names: []string{gap.Subject}, Lines: []string{gap.Text}}
}

// unmet sets each expectation that was missed beside what was observed.
func (c *cell) unmet() []string {
	var lines []string
	for _, check := range c.Checks {
		if !check.Met {
			lines = append(lines, fmt.Sprintf("%s: expected %s, observed %s%s",
				check.Fact, facts.Format(check.Expected), facts.Format(check.Observed), hiddenDifference(check)))
		}
	}
	if c.Status != facts.Observed {
		lines = append(lines, plainLines(string(c.Status)+": "+c.why())...)
	}
	return lines
}

// hiddenDifference points at the difference between two values that look alike once they are shortened.
func hiddenDifference(check judging.Check) string {
	if facts.Equal(check.Expected, check.Observed) || facts.Format(check.Expected) != facts.Format(check.Observed) {
		return ""
	}
	path, expected, observed := facts.Narrow(check.Expected, check.Observed, ".%s", func(_, _ facts.Value) bool { return false })
	return fmt.Sprintf(" (at %s: expected %s, observed %s)", path, facts.Format(expected), facts.Format(observed))
}

// variants says what the repeats of an unstable cell gave, leaving out the facts on which all agree.
func (c *cell) variants() []string {
	var lines []string
	for _, variant := range c.Variants {
		varying := maps.Clone(variant.Facts)
		maps.DeleteFunc(varying, func(name string, value facts.Value) bool {
			return !slices.ContainsFunc(c.Variants, func(other report.Variant) bool { return !facts.Equal(other.Facts[name], value) })
		})
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: [%s] %s", Count(variant.Times, "time"), variant.Status, listValues(varying))))
	}
	return lines
}

// problems lists the gravest first. A cause that is no difference is given once for all that share it,
// as one broker that cannot start fails hundreds of cells.
func (m *matrix) problems() []problem {
	var each, joined []problem
	for _, gap := range m.Gaps() {
		each = append(each, problemOfGap(gap))
	}
	for _, c := range m.Cells {
		each = append(each, c.problems()...)
	}
	for _, finding := range m.Unplaced {
		each = append(each, problemOf(finding))
	}
	for _, same := range groupBy(each, func(p problem) string {
		if p.Severity == differs {
			return fmt.Sprint(p.Kind, p.Lines, p.Names)
		}
		return fmt.Sprint(p.Kind, p.Lines)
	}) {
		first := same[0]
		for _, p := range same[1:] {
			first.Names, first.Cells = append(first.Names, p.Names...), append(first.Cells, p.Cells...)
		}
		joined = append(joined, first)
	}
	slices.SortStableFunc(joined, func(a, b problem) int { return int(a.Severity - b.Severity) })
	return joined
}

// Subject names the first few of those that have the problem.
func (p problem) Subject() string {
	const named = 6
	if len(p.Names) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(p.Names[:named-1], ", "), len(p.Names)-named+1)
	}
	return strings.Join(p.Names, ", ")
}

// Command repeats the first cell that has the problem.
func (p problem) Command() string {
	if len(p.Cells) == 0 || p.Severity == remark {
		return ""
	}
	return p.Cells[0].command()
}

// Tone is the problem's, as in a badge.
func (p problem) Tone() string { return [...]string{"bad", "warn", "plain"}[p.Severity] }
