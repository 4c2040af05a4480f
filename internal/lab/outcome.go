package lab

import (
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Outcome is how a job that ran to its end came out. A job that returns an error has an outcome only if it says so.
type Outcome int

// The outcomes.
const (
	Passed       Outcome = iota
	Differs              // behaviour differs from an expectation, from the baseline, or between repeats
	Inconclusive         // nothing differs, but the lab could not tell
)

// CannotTell is an error that is no fault of the request, and that leaves the job inconclusive.
type CannotTell struct{ Cause error }

func (e CannotTell) Error() string { return e.Cause.Error() }

// ErrInterrupted says that the context ended before there was a report.
var ErrInterrupted error = CannotTell{errors.New("interrupted; no report was written")}

// OutcomeOf puts a difference before a doubt.
func OutcomeOf(differs, inconclusive bool) Outcome {
	switch {
	case differs:
		return Differs
	case inconclusive:
		return Inconclusive
	}
	return Passed
}

// OutcomeOfReview weighs the findings of a comparison.
func OutcomeOfReview(findings []report.Finding) Outcome {
	has := func(kinds ...report.FindingKind) bool {
		return slices.ContainsFunc(findings, func(f report.Finding) bool { return slices.Contains(kinds, f.Kind) })
	}
	return OutcomeOf(has(report.Changed), has(report.Missing, report.Edited, report.Untold))
}

func outcomeOfRun(r *report.Report) Outcome {
	var findings []report.Finding
	if r.Review != nil {
		findings = r.Review.Findings
	}
	review := OutcomeOfReview(findings)
	differs, inconclusive := review == Differs, review == Inconclusive || len(r.Gaps()) > 0
	for _, cell := range r.Results {
		accepts := func(f report.Finding) bool {
			return f.Kind == report.Accepted && f.Scenario == cell.Scenario && f.Target == cell.Target && f.Version == cell.Version
		}
		differs = differs || cell.Unstable || cell.Verdict == judging.Unexpected && !slices.ContainsFunc(findings, accepts)
		inconclusive = inconclusive || GaveUp(cell.Status) || slices.ContainsFunc(cell.Variants, func(v report.Variant) bool { return GaveUp(v.Status) })
	}
	return OutcomeOf(differs, inconclusive)
}

// GaveUp reports whether the lab tried a cell, and could not tell.
func GaveUp(status facts.Status) bool { return status == facts.Error || status == facts.Inconclusive }
