// Package judge works out the facts of edited scenarios from saved histories, with no broker.
package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Job is one call of judge.
type Job struct {
	Request lab.Request
	Dir     string // the output folder of the earlier run
}

// Run makes a new report from the histories, and concludes it as a run would.
func (j Job) Run(ctx context.Context) (lab.Outcome, error) {
	q := j.Request
	q.Inputs, q.Selection.All = []string{filepath.Join(j.Dir, render.JSONFile)}, true
	r, err := report.Read(q.Inputs[0])
	if err != nil {
		return 0, fmt.Errorf("judge starts with the folder that compare --out wrote: %w", err)
	}
	if outdir.Among(q.Out, []string{j.Dir}) {
		return 0, errors.New("--out must be another folder, or the new report would replace the one that the histories belong to")
	}
	scenarios, err := lab.Select(q.Brokers, q.Selection)
	if err != nil {
		return 0, err
	}
	earlier := *r
	r.Scenarios, r.Results, r.Review = nil, nil, nil
	var mistakes []error
	for _, s := range scenarios {
		results, err := j.judge(ctx, s, earlier.Results)
		mistakes = append(mistakes, err)
		if len(results) > 0 {
			described := report.NewScenario(s)
			described.Named = q.Selection.Singles(s) || earlier.Names(s.ID)
			r.Scenarios, r.Results = append(r.Scenarios, described), append(r.Results, results...)
		}
	}
	switch err := errors.Join(mistakes...); {
	case ctx.Err() != nil:
		return 0, lab.ErrInterrupted
	case err != nil:
		return 0, err
	case !slices.ContainsFunc(r.Results, hadHistory):
		return 0, fmt.Errorf("%s has no history of these scenarios; compare --histories saves them", j.Dir)
	}
	r.Targets = slices.DeleteFunc(r.Targets, func(t report.Target) bool {
		return !slices.ContainsFunc(r.Results, func(cell report.Result) bool { return cell.Target == t.Name })
	})
	if r.Run != nil {
		r.Run.Repeat, r.Run.Shard = 0, nil
	}
	r.Sort()
	gate, err := q.OpenGate(r.Results...)
	if err != nil {
		return 0, err
	}
	gate.Selects = func(id, target string) bool {
		return slices.ContainsFunc(r.Results, func(cell report.Result) bool { return cell.Scenario == id && cell.Target == target })
	}
	return q.Conclude(r, gate)
}

// unsaved stands in for the observation of a cell that has no history, which so cannot pass.
var unsaved = facts.Observation{Status: facts.Inconclusive, Reason: "its history was not saved; compare --histories saves all"}

func hadHistory(cell report.Result) bool { return cell.Reason != unsaved.Reason }

// judge gives a scenario a new result for each of its earlier ones.
func (j Job) judge(ctx context.Context, s *scenario.Scenario, earlier []report.Result) (results []report.Result, err error) {
	for _, old := range earlier {
		if old.Scenario != s.ID || !slices.Contains(s.Targets, old.Target) {
			continue
		}
		seen, err := j.observe(ctx, run.Cell{Scenario: s, Target: old.Target, Version: old.Version})
		if err != nil {
			return nil, err
		}
		result := report.NewResult(s, old.Target, old.Version, seen)
		result.Launcher, result.Settings, result.Command = old.Launcher, old.Settings, old.Command
		results = append(results, result)
	}
	if name := cmp.Or(s.Path, s.ID); !slices.ContainsFunc(results, hadHistory) && slices.Contains(j.Request.Selection.Names, name) && s.Parameters == nil {
		return nil, fmt.Errorf("%s: %s has no history of the scenario %s; compare --histories saves it", name, j.Dir, s.ID)
	}
	return results, nil
}

// observe works out what a cell saw from its history.
func (j Job) observe(ctx context.Context, cell run.Cell) (seen facts.Observation, err error) {
	s := cell.Scenario
	if reason := s.Skips[cell.Target]; reason != "" {
		return facts.Observation{Status: facts.Skipped, Reason: reason}, nil
	}
	name := cmp.Or(s.Path, s.ID)
	saved, err := histories.Read(j.Dir, histories.Cell{Scenario: s.ID, Target: cell.Target, Version: cell.Version})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unsaved, nil
	case err != nil:
		return seen, err
	case !slices.Contains(s.HistoryHashesFor(cell.Target), saved.Steps):
		return seen, fmt.Errorf("%s: its steps, nodes, versions or settings differ from those of the saved run; run compare again", name)
	}
	if seen, err = run.Recompute(ctx, cell, saved.Observation); err != nil {
		return seen, fmt.Errorf("%s, on %s: %w; run compare again", name, cell.Target, err)
	}
	return seen, nil
}
