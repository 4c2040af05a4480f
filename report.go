package brokerlab

import "github.com/brokerlab/brokerlab/internal/output/report"

// These types are copies, not aliases, so that the lab's own can change. Their fields mean what those of
// the same names in report.json do.

// Report is what came of [Run]. The evidence, and how each cell stands to a baseline, are in the
// report.json that [Options.Out] gets.
type Report struct {
	Results []Result // by scenario, then target, then version

	exitCode int
}

// ExitCode is what "brokerlab compare" would exit with: 0 when all is as expected; 1 when behaviour differs
// from an expectation, from the baseline or between repeats; 3 when nothing differs, but the lab could not tell.
func (r *Report) ExitCode() int { return r.exitCode }

// Result is one cell: a scenario on a target at one version of its broker.
type Result struct {
	Scenario, Target, Version string
	Parameters                map[string]any // of a row of a matrix

	Status   Status
	Code     string // the broker's, for a refusal
	Reason   string // why the status is not Observed
	Emulated bool   // application code stood in for the broker
	Unstable bool   // repeats disagreed

	// Facts are the same on every run, and Figures vary. A value is nil, a bool, an int, a float64 that is
	// no whole number, a string, a []any or a map[string]any.
	Facts, Figures map[string]any

	Verdict Verdict
	Answer  string // the scenario's one line about the facts, if it has one
}

// Status is how a cell ended.
type Status string

// The ways that a cell can end. The first three tell something about the broker.
const (
	StatusObserved     Status = "observed"     // the steps ran, and there are facts
	StatusRefused      Status = "refused"      // the broker said no
	StatusUnsupported  Status = "unsupported"  // the protocol has no way to ask
	StatusInconclusive Status = "inconclusive" // nothing broke, yet the lab cannot vouch for any fact
	StatusError        Status = "error"        // the broker or the lab failed
	StatusSkipped      Status = "skipped"      // the lab or the machine has no way to ask
)

// Verdict is how a cell stands to its scenario's expectations.
type Verdict string

// The verdicts.
const (
	VerdictAsExpected    Verdict = "as-expected"
	VerdictUnexpected    Verdict = "unexpected"
	VerdictNoExpectation Verdict = "no-expectation"
)

func newReport(whole *report.Report, exitCode int) *Report {
	r := &Report{Results: make([]Result, len(whole.Results)), exitCode: exitCode}
	for i, cell := range whole.Results {
		r.Results[i] = Result{
			Scenario: cell.Scenario, Target: cell.Target, Version: cell.Version, Parameters: cell.Parameters,
			Status: Status(cell.Status), Code: cell.Code, Reason: cell.Reason, Emulated: cell.Emulated, Unstable: cell.Unstable,
			Facts: cell.Facts, Figures: cell.Figures, Verdict: Verdict(cell.Verdict), Answer: cell.Answer,
		}
	}
	return r
}
