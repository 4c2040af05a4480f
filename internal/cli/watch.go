package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/jobs/watch"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// spareBrokers is the room for kept brokers beyond the call's versions: other topologies and pinned versions.
const spareBrokers = 2

// watchCall is a call of compare --watch.
type watchCall struct {
	*compareCall
	lab   *lab
	files *watchedFiles

	results map[string][]report.Result // by file; those of the catalogue are under ""
	// lastSeen has the cells of files that are gone. An editor may delete a file and then write it anew.
	lastSeen map[string][]report.Result
}

// runWatching runs until it is interrupted, or nobody reads its output.
func (c *compareCall) runWatching(ctx context.Context) error {
	lab, launchErr := openLab(c.launch, &progress{w: c.cmd.ErrOrStderr()})
	files, names, err := c.openWatchedFiles()
	if err := errors.Join(launchErr, err); err != nil {
		return err
	}
	if err := c.checkOut(files.plan.whole); err != nil {
		return err
	}
	if c.out != "" {
		lab.keeper = histories.NewKeeper(c.folder(), c.histories)
	}
	watcher, err := watch.New(names) // before the files are read, so that no save is missed
	if err != nil {
		return err
	}
	defer watcher.Close()

	defer c.mustFinish()()
	pool := launch.NewPool(lab.launcher, c.brokersToKeep(), lab.progress.say)
	defer func() {
		if err := pool.Close(); err != nil {
			lab.progress.say(err.Error() + "; brokerlab clean removes what is left")
		}
	}()
	lab.launcher, lab.verbose = pool, c.verbose
	remindOfLeftovers(lab.progress.say)

	w := &watchCall{compareCall: c, lab: lab, files: files, results: map[string][]report.Result{}, lastSeen: map[string][]report.Result{}}
	if w.catchUp(ctx); ctx.Err() == nil {
		lab.progress.say("Watching " + strings.Join(names, ", ") + ". Press Ctrl-C to stop.")
	}
	for told := ""; !w.outputFailed(); w.catchUp(ctx) {
		watcher.Add(files.loads())
		switch err := watcher.Wait(ctx); {
		case ctx.Err() != nil:
			return errCutShort
		case err != nil && err.Error() != told:
			told = err.Error()
			lab.progress.say(told)
		}
	}
	return nil
}

// brokersToKeep is none under --repeat, which gives each repeat brokers of its own.
func (c *compareCall) brokersToKeep() int {
	if c.repeat > 1 {
		return 0
	}
	size := spareBrokers
	for _, broker := range c.brokers {
		if broker.Recipe.AnyCell {
			size += len(*c.versions[broker.Name])
		}
	}
	return size
}

func (w *watchCall) outputFailed() bool {
	out, ok := w.cmd.OutOrStdout().(*output)
	return ok && out.failed != nil
}

// catchUp runs what has been saved since the last time, and tells of whatever goes wrong.
func (w *watchCall) catchUp(ctx context.Context) {
	began := time.Now()
	e := w.files.look()
	for _, mistake := range e.mistakes {
		w.lab.progress.say(mistake.Error())
	}
	for _, path := range e.gone {
		if w.lab.progress.say(path + " is gone"); w.results[path] != nil {
			w.lastSeen[path] = w.results[path]
			w.forget(path)
		}
	}
	before := w.current()
	for _, path := range e.taken {
		before = append(before, w.lastSeen[path]...)
		delete(w.lastSeen, path)
		w.forget(path)
	}

	plan := w.files.plan
	due := slices.DeleteFunc(slices.Clone(plan.whole), func(cell run.Cell) bool { return w.results[cell.Scenario.Path] != nil })
	if len(plan.whole) == 0 || len(due)+len(e.taken)+len(e.gone) == 0 {
		return
	}
	r, err := w.runCells(ctx, due, began)
	if err == nil {
		err = w.show(r, strings.Join(slices.Concat(e.taken, e.gone), ", "), before)
	}
	if exit, isExit := errors.AsType[exitError](err); err != nil && ctx.Err() == nil && (!isExit || exit.cause != nil) {
		w.lab.progress.say(err.Error())
	}
}

func (w *watchCall) current() []report.Result {
	return slices.Concat(slices.Collect(maps.Values(w.results))...)
}

func (w *watchCall) forget(path string) {
	for _, result := range w.results[path] {
		delete(w.lab.ranOn, result.Scenario)
	}
	delete(w.results, path)
}

// runCells runs some cells of the plan, and returns the report of all.
func (w *watchCall) runCells(ctx context.Context, cells []run.Cell, began time.Time) (*report.Report, error) {
	if w.lab.keeper != nil {
		stays := map[string]bool{}
		for _, result := range w.current() {
			stays[result.Scenario] = true
		}
		w.lab.keeper = w.lab.keeper.Next(stays)
		defer w.lab.keeper.Close()
	}
	r := w.newReport(ctx, w.files.plan, began)
	results, err := w.runRepeats(ctx, w.lab, cells)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		path := cells[i].Scenario.Path
		w.results[path] = append(w.results[path], result)
	}
	r.Results = w.current()
	r.Servers, r.Run.Seconds = w.lab.serversInUse(), time.Since(began).Round(time.Millisecond).Seconds()
	r.Sort()
	if err := w.commitHistories(w.lab); err != nil {
		w.lab.progress.say(err.Error())
	}
	return r, nil
}

// show prints the first report as compare does, and of each later one what has changed.
func (w *watchCall) show(r *report.Report, cause string, before []report.Result) error {
	if !w.lab.progress.terse {
		w.lab.progress.terse = true
		return w.review.conclude(w.cmd, r, w.files.plan.selects, w.folder())
	}
	err := w.review.check(io.Discard, r, w.files.plan.selects)
	if w.out != "" { // first, so that the files are there for whoever reads the tally
		_, unwritten := writeReport(w.folder(), r, w.brokers, inspect.Call{})
		err = errors.Join(err, unwritten)
	}
	fmt.Fprintln(w.cmd.OutOrStdout())
	render.Changes(w.cmd.OutOrStdout(), cause, before, r)
	return err
}
