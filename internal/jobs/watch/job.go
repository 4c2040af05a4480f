package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// job is a call of compare --watch.
type job struct {
	request lab.Request
	lab     *lab.Lab
	files   *watchedFiles
	shown   bool // the first report

	results map[string][]report.Result // by file; those of the catalogue are under ""
	// lastSeen has the cells of files that are gone. An editor may delete a file and then write it anew.
	lastSeen map[string][]report.Result
}

// Run runs the request, and then each file of it that is saved. It goes on until ctx ends, or unread says that nobody
// reads the output. What goes wrong after the start is only told.
func Run(ctx context.Context, q lab.Request, unread func() bool) error {
	l, launchErr := lab.Open(q)
	files, names, err := openWatchedFiles(q)
	if err := errors.Join(launchErr, err); err != nil {
		return err
	}
	defer l.Close()
	if err := q.CheckOut(files.plan.Cells); err != nil {
		return err
	}
	watcher, err := New(names) // before the files are read, so that no save is missed
	if err != nil {
		return err
	}
	defer watcher.Close()
	if l.Begin(ctx) != nil {
		return ctx.Err()
	}
	l.KeepWarm(q.BrokersToKeep())

	w := &job{request: q, lab: l, files: files, results: map[string][]report.Result{}, lastSeen: map[string][]report.Result{}}
	w.catchUp(ctx)
	if ctx.Err() == nil {
		l.Say("Watching " + strings.Join(names, ", ") + ". Press Ctrl-C to stop.")
	}
	for told := ""; !unread(); w.catchUp(ctx) {
		watcher.Add(files.loads())
		switch err := watcher.Wait(ctx); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && err.Error() != told:
			told = err.Error()
			l.Say(told)
		}
	}
	return nil
}

// catchUp runs what has been saved since the last time, and tells of whatever goes wrong.
func (w *job) catchUp(ctx context.Context) {
	began := time.Now()
	e := w.files.look()
	for _, mistake := range e.mistakes {
		w.lab.Say(mistake.Error())
	}
	for _, path := range e.gone {
		w.lab.Say(path + " is gone")
		if w.results[path] != nil {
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
	due := slices.DeleteFunc(slices.Clone(plan.Cells), func(cell run.Cell) bool { return w.results[cell.Scenario.Path] != nil })
	if len(plan.Cells) == 0 || len(due)+len(e.taken)+len(e.gone) == 0 {
		return
	}
	r, err := w.runCells(ctx, due, began)
	if err == nil {
		err = w.show(r, strings.Join(slices.Concat(e.taken, e.gone), ", "), before)
	}
	if err != nil && ctx.Err() == nil {
		w.lab.Say(err.Error())
	}
}

func (w *job) current() []report.Result {
	return slices.Concat(slices.Collect(maps.Values(w.results))...)
}

func (w *job) forget(path string) {
	for _, result := range w.results[path] {
		w.lab.Forget(result.Scenario)
	}
	delete(w.results, path)
}

// runCells runs some cells of the plan, and returns the report of all.
func (w *job) runCells(ctx context.Context, cells []run.Cell, began time.Time) (*report.Report, error) {
	if w.lab.Keeper != nil {
		stays := map[string]bool{}
		for _, result := range w.current() {
			stays[result.Scenario] = true
		}
		w.lab.Keeper = w.lab.Keeper.Next(stays)
		defer w.lab.Keeper.Close()
	}
	results, err := w.lab.RunRepeats(ctx, cells)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		path := cells[i].Scenario.Path
		w.results[path] = append(w.results[path], result)
	}
	r := w.lab.Report(ctx, w.files.plan, began, w.current())
	if err := w.lab.CommitHistories(); err != nil {
		w.lab.Say(err.Error())
	}
	return r, nil
}

// show prints the first report as compare does, and of each later one what has changed.
func (w *job) show(r *report.Report, cause string, before []report.Result) error {
	if !w.shown {
		w.shown = true
		w.lab.BeTerse()
		_, err := w.request.Conclude(r, w.files.plan.Gate)
		return err
	}
	err := w.files.plan.Gate.Review(io.Discard, r)
	if w.request.Out != "" { // first, so that the files are there for whoever reads the tally
		_, unwritten := w.request.WriteReport(r)
		err = errors.Join(err, unwritten)
	}
	fmt.Fprintln(w.request.Stdout)
	render.Changes(w.request.Stdout, cause, before, r)
	return err
}
