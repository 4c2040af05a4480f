package render

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// standing is the one heading under which the tally counts a cell.
func (c *cell) standing() string {
	switch {
	case c.Unstable:
		return "unstable"
	case c.unexpected():
		return "unexpected"
	case c.found(report.Changed):
		return "changed"
	case !c.told():
		return string(c.Status)
	case c.Verdict == judging.Unexpected:
		return "accepted"
	case c.Verdict == judging.AsExpected:
		return "as expected"
	}
	return "with no expectation"
}

var (
	standings = []string{
		"unexpected", "unstable", "changed", string(facts.Error), string(facts.Inconclusive), string(facts.Skipped),
		"accepted", "as expected", "with no expectation",
	}
	talliedFindings = []string{
		string(report.Changed), string(report.Missing), string(report.Edited), string(report.Untold),
		string(report.Accepted), string(report.Added), string(report.Stale),
	}
)

// Tally sums the report up in one line.
func (m *matrix) Tally() string {
	if len(m.Cells) == 0 && m.Review == nil {
		return "No cells."
	}
	counts, again := map[string]int{}, 0
	for _, c := range m.Cells {
		counts[c.standing()]++
		again += min(len(c.Reruns), 1)
	}
	tally := Count(len(m.Cells), "cell") + ": " + listCounts(standings, counts, "none ran") + "."
	if again > 0 {
		tally += " " + Count(again, "cell") + " ran again after trouble."
	}
	if m.Review != nil && m.Review.Baseline != "" {
		clear(counts)
		for _, finding := range m.Review.Findings {
			counts[string(finding.Kind)]++
		}
		none := "no change"
		if m.Review.NothingCompared {
			none = "nothing to compare"
		}
		tally += " Against " + m.BaselineName() + ": " + listCounts(talliedFindings, counts, none) + "."
	}
	var gaps problem
	for _, gap := range m.Gaps() {
		gaps.Names = append(gaps.Names, gap.Subject)
	}
	if gaps.Names != nil {
		tally += " Not checked: " + gaps.Subject() + "."
	}
	return tally
}

// BaselineName says which versions the baseline's cells are of.
func (m *matrix) BaselineName() string {
	if len(m.Review.Versions) == 0 {
		return "the baseline"
	}
	return "the baseline (" + strings.Join(m.Review.Versions, ", ") + ")"
}

func listCounts(order []string, counts map[string]int, none string) string {
	var parts []string
	for _, name := range order {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprint(counts[name], " ", name))
		}
	}
	if len(parts) == 0 {
		return none
	}
	return strings.Join(parts, ", ")
}
