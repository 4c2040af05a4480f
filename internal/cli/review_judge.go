package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// judgeCall is one call of judge.
type judgeCall struct {
	*app
	cmd        *cobra.Command
	review     *baselineFlags
	dir, out   string
	names, set []string
}

func (a *app) judgeCommand() *cobra.Command {
	j := &judgeCall{app: a}
	j.cmd = &cobra.Command{
		Use:   "judge DIR [ID|FILE|DIR ...]",
		Short: "Work out the facts of edited scenarios from saved histories, with no broker",
		Long: `Work out facts, figures and verdicts again from the histories that compare --histories --out DIR saved.
A scenario's observe, measure and expect may have changed, but not its steps.
With no scenario named, it takes those of the catalogue that the run had. The exit codes are compare's,
and a cell that has no history is inconclusive.`,
		Example: "  brokerlab compare mine.yaml --histories --out out\n  brokerlab judge out mine.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("judge takes the folder of an earlier run: %s", cmd.UseLine())
			}
			j.dir, j.names = args[0], args[1:]
			return j.run(cmd.Context())
		},
	}
	j.cmd.Flags().StringVar(&j.out, "out", "", "write the new report into another folder, `DIR`")
	addSetFlag(j.cmd, &j.set)
	j.review = a.addBaselineFlags(j.cmd)
	return j.cmd
}

func (j *judgeCall) run(ctx context.Context) error {
	r, err := report.Read(filepath.Join(j.dir, render.JSONFile))
	if err != nil {
		return fmt.Errorf("judge starts with the folder that compare --out wrote: %w", err)
	}
	if outdir.Among(j.out, []string{j.dir}) {
		return errors.New("--out must be another folder, or the new report would replace the one that the histories belong to")
	}
	selection := scenario.Selection{Names: j.names, All: true, Set: j.set}
	scenarios, err := j.selectScenarios(selection)
	if err != nil {
		return err
	}
	earlier := *r
	r.Scenarios, r.Results, r.Review = nil, nil, nil
	var mistakes []error
	for _, s := range scenarios {
		results, err := j.judge(ctx, s, earlier.Results)
		if mistakes = append(mistakes, err); len(results) > 0 {
			described := report.NewScenario(s)
			described.Named = selection.Singles(s) || earlier.Names(s.ID)
			r.Scenarios, r.Results = append(r.Scenarios, described), append(r.Results, results...)
		}
	}
	switch err := errors.Join(mistakes...); {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return err
	case !slices.ContainsFunc(r.Results, hadHistory):
		return fmt.Errorf("%s has no history of these scenarios; compare --histories saves them", j.dir)
	}
	r.Targets = slices.DeleteFunc(r.Targets, func(t report.Target) bool {
		return !slices.ContainsFunc(r.Results, func(cell report.Result) bool { return cell.Target == t.Name })
	})
	if r.Run != nil {
		r.Run.Repeat, r.Run.Shard = 0, nil
	}
	r.Sort()
	if err := j.review.load(r.Results...); err != nil {
		return err
	}
	judged := func(id, target string) bool {
		return slices.ContainsFunc(r.Results, func(cell report.Result) bool { return cell.Scenario == id && cell.Target == target })
	}
	return j.review.conclude(j.cmd, r, judged, j.review.folder(j.out, filepath.Join(j.dir, render.JSONFile)))
}

// unsaved stands in for the observation of a cell that has no history, which so cannot pass.
var unsaved = facts.Observation{Status: facts.Inconclusive, Reason: "its history was not saved; compare --histories saves all"}

func hadHistory(cell report.Result) bool { return cell.Reason != unsaved.Reason }

// judge gives a scenario a new result for each of its earlier ones.
func (j *judgeCall) judge(ctx context.Context, s *scenario.Scenario, earlier []report.Result) (results []report.Result, err error) {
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
	if name := cmp.Or(s.Path, s.ID); !slices.ContainsFunc(results, hadHistory) && slices.Contains(j.names, name) && s.Parameters == nil {
		return nil, fmt.Errorf("%s: %s has no history of the scenario %s; compare --histories saves it", name, j.dir, s.ID)
	}
	return results, nil
}

// observe works out what a cell saw from its history.
func (j *judgeCall) observe(ctx context.Context, cell run.Cell) (seen facts.Observation, err error) {
	s := cell.Scenario
	name := cmp.Or(s.Path, s.ID)
	saved, err := histories.Read(j.dir, histories.Cell{Scenario: s.ID, Target: cell.Target, Version: cell.Version})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unsaved, nil
	case err != nil:
		return seen, err
	case saved.Steps != s.StepsHash:
		return seen, fmt.Errorf("%s: its steps, nodes, versions or settings differ from those of the saved run; run compare again", name)
	}
	if seen, err = run.Recompute(ctx, cell, saved.Observation); err != nil {
		return seen, fmt.Errorf("%s, on %s: %w; run compare again", name, cell.Target, err)
	}
	return seen, nil
}
