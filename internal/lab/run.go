package lab

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Result is what came of [Run].
type Result struct {
	Report  *report.Report
	Outcome Outcome
	Gate    Gate // for a job that prints the review beside words of its own
}

// Run runs a request, prints its report and writes it, and has removed its brokers by the time that it returns.
// If only the review or the writing fails, there is a report beside the error.
func Run(ctx context.Context, q Request) (Result, error) {
	began := time.Now()
	l, launchErr := Open(q)
	plan, err := q.Plan()
	if err := errors.Join(launchErr, err); err != nil {
		return Result{}, err
	}
	defer l.Close()
	if err := q.CheckOut(plan.Cells); err != nil {
		return Result{}, err
	}
	if err := l.Begin(ctx); err != nil {
		return Result{}, err
	}
	var results []report.Result
	if q.More != nil {
		plan, results, err = l.runRounds(ctx, plan)
	} else {
		results, err = l.RunRepeats(ctx, plan.Cells)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Report: l.Report(ctx, plan, began, results), Gate: plan.Gate}
	outcome, err := q.Conclude(result.Report, plan.Gate)
	if err := cmp.Or(l.CommitHistories(), err); err != nil {
		return result, err
	}
	result.Outcome = outcome
	return result, nil
}

// RunQuietly runs some scenarios for a job that words the results itself.
func RunQuietly(ctx context.Context, q Request, names []string) (Result, error) {
	q.Selection.Names, q.Stdout = names, io.Discard
	return Run(ctx, q)
}

// runRounds runs the plan, and then the scenarios that the request's More adds. It returns the plan that it came to.
func (l *Lab) runRounds(ctx context.Context, plan Plan) (_ Plan, results []report.Result, err error) {
	l.KeepWarm(l.request.BrokersToKeep())
	defer l.RemoveWarm()
	ran := map[string]bool{}
	for round := 0; ; round++ {
		cells := slices.DeleteFunc(slices.Clone(plan.Cells), func(cell run.Cell) bool { return ran[cell.Scenario.ID] })
		more, err := l.RunRepeats(ctx, cells)
		if err != nil {
			return plan, nil, err
		}
		for _, cell := range cells {
			ran[cell.Scenario.ID] = true
		}
		results = append(results, more...)
		soFar := l.request.reportOf(ctx, plan, time.Now())
		soFar.Results = results
		paths, err := l.request.More(soFar, round)
		if err != nil || len(paths) == 0 {
			return plan, results, err
		}
		l.request.Selection.Names = slices.Concat(l.request.Selection.Names, paths)
		if plan, err = l.request.Plan(); err != nil {
			return plan, nil, err
		}
	}
}
