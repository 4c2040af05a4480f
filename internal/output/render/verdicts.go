package render

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Verdicts are a command's own words for every cell of a report. They take the place of the tally, the matrix, and
// what would be said of a cell that is unexpected or told nothing. What a review found is still shown.
type Verdicts struct {
	Markdown string
	Of       func(*report.Result) (verdict string, evidence []string) // for JUnit
	Checks   []Check
}

// Check is a case for JUnit that is about no one cell. With none of the three texts, it has passed.
type Check struct {
	Class, Name              string
	Failure, Untold, Skipped string
}

func (c Check) junitCase() junitCase {
	detail := func(text string) *junitDetail {
		if text == "" {
			return nil
		}
		lines := plainLines(text)
		return &junitDetail{Message: shorten(lines[0], maxAnswer), Text: strings.Join(lines, "\n")}
	}
	test := newCase(c.Name, c.Class, "", 0, nil)
	test.Failure, test.Error, test.Skipped = detail(c.Failure), detail(c.Untold), detail(c.Skipped)
	return test
}

// unworded returns the problems that the verdicts, if there are any, do not speak for.
func (m *matrix) unworded() []problem {
	return slices.DeleteFunc(m.problems(), func(p problem) bool { return m.Verdicts != nil && p.isVerdict })
}

// tellVerdict words a case as the command does. Whether it fails stays as it is.
func (test *junitCase) tellVerdict(c *cell, verdicts *Verdicts) {
	verdict, evidence := verdicts.Of(c.Result)
	verdict = Plain(verdict)
	lines := []string{verdict}
	for _, p := range c.problems() {
		if !p.isVerdict {
			lines = append(lines, p.inFull()...)
		}
	}
	test.Output = strings.Join(lines, "\n")
	lines = append(lines, plainLines(strings.Join(evidence, "\n"))...)
	if command := c.command(); command != "" {
		lines = append(lines, "repeat with: "+Plain(command))
	}
	for _, detail := range []*junitDetail{test.Failure, test.Error} {
		if detail == nil {
			continue
		}
		detail.Text = strings.Join(lines, "\n")
		if !slices.ContainsFunc(c.Findings, func(f report.Finding) bool { return string(f.Kind) == detail.Type }) {
			detail.Message = verdict
		}
	}
}
