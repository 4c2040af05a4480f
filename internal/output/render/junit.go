package render

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time       string           `xml:"time,attr"`
	Properties *junitProperties `xml:"properties"`
	Cases      []junitCase      `xml:"testcase"`
}

type junitProperties struct {
	List []junitProperty `xml:"property"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string       `xml:"classname,attr"`
	Name    string       `xml:"name,attr"`
	Time    string       `xml:"time,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
	seconds float64
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each target and version, and a case for each cell.
func writeJUnit(w io.Writer, m *matrix) error {
	var cases []junitCase
	for _, c := range m.Cells {
		test := newCase(c.Scenario, c.Target, c.Version, c.Seconds, c.problems())
		test.Output = Plain(c.Brief())
		for _, finding := range c.Findings {
			test.Output += "\n" + Plain(string(finding.Kind)+": "+finding.Text)
		}
		if m.Verdicts != nil {
			test.tellVerdict(c, m.Verdicts)
		} else {
			test.tellOfProgram(c)
		}
		if c.Status == facts.Skipped && test.Failure == nil && test.Error == nil {
			test.Skipped = &junitDetail{Message: Plain(c.why())}
		}
		cases = append(cases, test)
	}
	for _, finding := range m.Unplaced {
		if p := problemOf(finding); p.Severity != remark {
			cases = append(cases, newCase(finding.Scenario, finding.Target, finding.Version, 0, []problem{p}))
		}
	}
	for _, gap := range m.Gaps() {
		cases = append(cases, newCase(gap.Subject, unchecked, "", 0, []problem{problemOfGap(gap)}))
	}
	if m.Verdicts != nil {
		for _, check := range m.Verdicts.Checks {
			cases = append(cases, check.junitCase())
		}
	}

	root := junitRoot{Name: "brokerlab"}
	for _, same := range groupBy(cases, func(test junitCase) string { return test.Class }) {
		suite, seconds := junitSuite{Name: same[0].Class, Cases: same}, 0.0
		if m.Purpose() == checking {
			suite.Properties = &junitProperties{[]junitProperty{
				{"baseline", Plain(m.Review.Baseline)}, {"baseline_versions", Plain(strings.Join(m.Review.Versions, ", "))},
			}}
		}
		for _, test := range same {
			suite.add(test)
			root.add(test)
			seconds += test.seconds
		}
		suite.Time = fmt.Sprintf("%.3f", seconds)
		root.Suites = append(root.Suites, suite)
	}
	data, err := xml.MarshalIndent(root, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

// newCase lets the gravest problem decide, as CI systems read one verdict a case; its text has them all.
func newCase(scenario, target, version string, seconds float64, problems []problem) junitCase {
	test := junitCase{
		Class: Plain(strings.TrimSpace(target + " " + version)), Name: Plain(scenario),
		Time: fmt.Sprintf("%.3f", seconds), seconds: seconds,
	}
	if len(problems) == 0 {
		return test
	}
	var lines []string
	for _, p := range problems {
		lines = append(lines, p.inFull()...)
	}
	gravest := slices.MinFunc(problems, func(a, b problem) int { return cmp.Compare(a.Severity, b.Severity) })
	if gravest.Command() != "" {
		lines = append(lines, "repeat with: "+Plain(gravest.Command()))
	}
	detail := &junitDetail{
		Message: shorten(Plain(gravest.Kind+": "+strings.Join(gravest.Lines, "; ")), maxAnswer),
		Type:    gravest.Kind, Text: strings.Join(lines, "\n"),
	}
	switch gravest.Severity {
	case differs:
		test.Failure = detail
	case cannotSay:
		test.Error = detail
	}
	return test
}

func (p problem) inFull() []string {
	lines := []string{Plain(p.Kind) + ":"}
	for _, line := range p.Lines {
		lines = append(lines, "  "+Plain(line))
	}
	if p.toAccept != "" {
		lines = append(append(lines, HowToAccept), plainLines(p.toAccept)...)
	}
	return lines
}

// tellOfProgram puts the answer first in the failure of a cell that ran a user's program, and that program's output last.
func (test *junitCase) tellOfProgram(c *cell) {
	if output := c.Evidence.Output(); test.Failure != nil && output != nil {
		test.Failure.Message = Plain(c.Answer)
		test.Failure.Text = strings.Join(slices.Concat([]string{test.Failure.Message, test.Failure.Text}, plainLines(strings.Join(output, "\n"))), "\n")
	}
}

func (c *junitCounts) add(test junitCase) {
	c.Tests++
	switch {
	case test.Failure != nil:
		c.Failures++
	case test.Error != nil:
		c.Errors++
	case test.Skipped != nil:
		c.Skipped++
	}
}
