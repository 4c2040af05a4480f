package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// tryFixes has the run go on, after the scenarios at these paths, with those that try fixes for what they found.
func (i *inspectCall) tryFixes(mender *inspect.Mender, paths []string) {
	folder := i.folder()
	folder.Dir = filepath.Dir(filepath.Dir(paths[0])) // a temporary one, if there is no --out
	i.rounds = func(ctx context.Context, lab *lab, plan runPlan) (_ runPlan, results []report.Result, err error) {
		pool := launch.NewPool(lab.launcher, i.brokersToKeep(), lab.progress.say)
		defer func() {
			if err := pool.Close(); err != nil {
				lab.progress.say(err.Error() + "; brokerlab clean removes what is left")
			}
		}()
		lab.launcher = pool
		ran := map[string]bool{}
		for round := 0; ; round++ {
			cells := slices.DeleteFunc(slices.Clone(plan.mine), func(cell run.Cell) bool { return ran[cell.Scenario.ID] })
			more, err := i.runRepeats(ctx, lab, cells)
			if err != nil {
				return plan, nil, err
			}
			for _, cell := range cells {
				ran[cell.Scenario.ID] = true
			}
			results = append(results, more...)
			soFar := i.newReport(ctx, plan, time.Now())
			soFar.Results = results
			files, err := mender.Next(inspect.Of(soFar, i.brokers), round)
			if err != nil || len(files) == 0 {
				return plan, results, err
			}
			if plan, err = i.addScenarios(folder, files); err != nil {
				return plan, nil, err
			}
		}
	}
}

// addScenarios writes more files beside the scenarios of the run, and plans it anew.
func (i *inspectCall) addScenarios(folder outdir.Folder, files map[string][]byte) (runPlan, error) {
	var written []outdir.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		written = append(written, outdir.Text(writtenFolder+"/"+name, files[name]))
		if scenario.IsFileName(name) {
			i.selection.Names = append(i.selection.Names, filepath.Join(folder.Dir, writtenFolder, name))
		}
	}
	if err := folder.Write(written...); err != nil {
		return runPlan{}, err
	}
	return i.plan()
}

// writeMended replaces what an earlier run has left in the folder of mended files.
func (i *inspectCall) writeMended(w io.Writer, mender *inspect.Mender, found *inspect.Inspection) error {
	if i.out == "" {
		return nil
	}
	mended, err := mender.Mended(found)
	if err != nil {
		return err
	}
	var files []outdir.File
	for _, file := range mended {
		files = append(files, outdir.Text(file.Name, file.Text))
	}
	if err := i.folder().Renew(inspect.MendedFolder, files); err != nil {
		return err
	}
	for _, file := range mended {
		if file.Words != "" {
			fmt.Fprintf(w, "%s %s.\n", render.Plain(filepath.Join(i.out, file.Name)), file.Words)
		}
	}
	return nil
}
