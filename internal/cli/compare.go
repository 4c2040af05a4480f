package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// compareCall is one call of compare.
type compareCall struct {
	*app
	cmd       *cobra.Command
	selection scenario.Selection
	versions  map[string]*[]string // by broker, as given
	launch    *launchFlags
	review    *baselineFlags
	apps      appFlags
	out       string
	inputs    []string // files and folders that the command reads, beside those of review
	repeat    int
	shard     string
	verbose   bool
	histories bool
	watch     bool
	showSteps bool                     // say what each cell is doing, once the run has taken a while
	amend     func(*scenario.Scenario) // if set, it gives each scenario what its file must not hold
	wrote     bool                     // the lab wrote the scenarios, so it is not the user who names them
	// rounds, if set, runs the plan in place of runRepeats. It may add scenarios, and returns the plan that it came to.
	rounds func(context.Context, *lab, runPlan) (runPlan, []report.Result, error)
}

func (a *app) compareCommand() *cobra.Command { return a.newCompareCall().cmd }

func (a *app) newCompareCall() *compareCall {
	c := &compareCall{app: a, versions: map[string]*[]string{}}
	c.cmd = &cobra.Command{
		Use:   "compare [ID|FILE|DIR ...]",
		Short: "Run scenarios against real brokers, and compare what they do",
		Long: `Run scenarios against real brokers, and compare what they do.
With no scenario named, it runs the catalogue less the tags fault, cluster, cost and slow.

Exits 1 when behaviour differs from an expectation, from the baseline or between repeats; 2 on a wrong
call or file; 3 when nothing differs, but the lab could not tell, skipped every cell of the run or of a named
scenario, or found no cell to compare with the baseline.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			c.selection.Names, c.inputs = names, names
			if c.watch {
				return c.runWatching(cmd.Context())
			}
			_, err := c.run(cmd.Context())
			return err
		},
	}
	flags := c.cmd.Flags()
	flags.StringSliceVar(&c.selection.Targets, "target", nil, "run only on these `targets`")
	flags.StringSliceVar(&c.selection.Tags, "tag", nil, "run only scenarios with one of these `tags`")
	flags.BoolVar(&c.selection.All, "all", false, "run the fault, cluster, cost and slow scenarios too")
	addSetFlag(c.cmd, &c.selection.Set)
	for _, broker := range a.brokers {
		c.versions[broker.Name] = flags.StringSlice(broker.Name, []string{broker.DefaultVersion}, "the `versions` of "+broker.Title)
	}
	flags.StringVar(&c.out, "out", "", "write report.html, report.json, junit.xml and summary.md into `DIR`")
	flags.BoolVar(&c.histories, "histories", false, "save every cell's history under DIR/histories, for judge; those of troubled cells are always saved")
	flags.IntVar(&c.repeat, "repeat", 1, "run `N` times, and mark a cell whose facts vary as unstable")
	flags.StringVar(&c.shard, "shard", "", "run only part `I/N` of the cells; merge joins the reports")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "print each cell's history as it happens")
	flags.BoolVar(&c.watch, "watch", false, "keep the brokers up, run a named file again whenever it is saved, and print what changed")
	c.apps.add(c.cmd)
	c.launch = a.addLaunchFlags(c.cmd)
	c.review = a.addBaselineFlags(c.cmd)
	a.completeSelection(c.cmd)
	return c
}

// run returns the report, if it came to one, and what the command ends with.
func (c *compareCall) run(ctx context.Context) (*report.Report, error) {
	began := time.Now()
	lab, launchErr := openLab(c.launch, &progress{w: c.cmd.ErrOrStderr()})
	plan, err := c.plan()
	if err := errors.Join(launchErr, err); err != nil {
		return nil, err
	}
	if err := c.checkOut(plan.mine); err != nil {
		return nil, err
	}
	defer c.mustFinish()()
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if c.out != "" {
		lab.keeper = histories.NewKeeper(c.folder(), c.histories)
		defer lab.keeper.Close()
	}

	remindOfLeftovers(lab.progress.say)
	lab.verbose, lab.showSteps = c.verbose, c.showSteps
	var results []report.Result
	if c.rounds != nil {
		plan, results, err = c.rounds(ctx, lab, plan)
	} else {
		results, err = c.runRepeats(ctx, lab, plan.mine)
	}
	if err != nil {
		return nil, err
	}
	r := c.newReport(ctx, plan, began)
	r.Results = results
	r.Servers, r.Run.Seconds = lab.servers, time.Since(began).Round(time.Millisecond).Seconds()
	r.Sort()

	outcome := c.review.conclude(c.cmd, r, plan.selects, c.folder())
	return r, cmp.Or(c.commitHistories(lab), outcome)
}

func (c *compareCall) commitHistories(lab *lab) error {
	if lab.keeper == nil {
		return nil
	}
	saved, err := lab.keeper.Commit()
	if saved > 0 && !lab.progress.terse {
		lab.progress.say("Histories and logs are in " + filepath.Join(c.out, histories.Folder))
	}
	return err
}

// runRepeats gives each repeat brokers of its own, as what varies may be decided when one boots.
func (c *compareCall) runRepeats(ctx context.Context, lab *lab, cells []run.Cell) ([]report.Result, error) {
	lab.progress.begin(len(cells)*c.repeat, !c.verbose)
	defer lab.progress.end()
	repeats := make([][]report.Result, len(cells))
	for range c.repeat {
		results, err := lab.run(ctx, cells)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			repeats[i] = append(repeats[i], result)
		}
	}
	results := make([]report.Result, len(cells))
	for i := range results {
		results[i] = merge.Repeats(repeats[i])
	}
	return results, nil
}
