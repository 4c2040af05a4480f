package watch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// watchedFiles turns saves into plans. A file with a mistake stays in the plan as it last was without one,
// so that it holds up no other file.
type watchedFiles struct {
	request lab.Request
	library *catalogue.Library
	ids     []string // of the catalogue

	onDisk Files
	latest map[string]scenario.Source // each file as it was last read
	sound  map[string]scenario.Source // each file as it last was with no mistake
	faulty map[string]string          // the mistakes last told of each file that has some
	plan   lab.Plan                   // of the ids and the sound snapshots
}

// edits is what has happened to the files since the last look.
type edits struct {
	taken    []string // saved, and now in the plan
	gone     []string
	mistakes []error
}

func (f *watchedFiles) look() (e edits) {
	_, paths, _ := f.library.Expand(f.request.Selection.Names) // a name that stands for nothing now has files that are gone
	saved, gone := f.onDisk.Refresh(paths)
	for path, snapshot := range f.latest {
		if !slices.Contains(saved, path) && !slices.Contains(gone, path) && snapshot.Outdated(f.request.Brokers) {
			saved = append(saved, path)
		}
	}
	if len(saved)+len(gone) == 0 {
		return e
	}
	e.gone = gone
	for _, path := range gone {
		delete(f.latest, path)
		delete(f.sound, path)
		delete(f.faulty, path)
	}
	for _, path := range saved {
		f.latest[path], f.faulty[path] = f.library.Snapshot(path, f.onDisk[path].Text, f.request.Selection.Set), ""
	}

	// Every faulty file is tried again, as its mistake may have been an id that another has now given up.
	mistakes := map[string]error{}
	for len(f.faulty) > 0 {
		taken := f.take(slices.Sorted(maps.Keys(f.faulty)), mistakes)
		e.taken = append(e.taken, taken...)
		if len(taken) == 0 {
			break
		}
	}
	for _, path := range slices.Sorted(maps.Keys(f.faulty)) {
		if told := mistakes[path].Error(); told != f.faulty[path] {
			f.faulty[path], e.mistakes = told, append(e.mistakes, mistakes[path])
		}
	}
	if len(e.taken) == 0 && len(gone) > 0 {
		f.plan, _ = f.planOf(f.sound) // the call may select nothing of what is left
	}
	return e
}

// loads lists the files and folders that the scenarios load.
func (f *watchedFiles) loads() (names []string) {
	for _, snapshot := range f.latest {
		names = append(names, snapshot.Loads()...)
	}
	return names
}

// take puts the files into the plan. If that fails it tries each half, down to the files that are at fault.
func (f *watchedFiles) take(paths []string, mistakes map[string]error) (taken []string) {
	snapshots := maps.Clone(f.sound)
	var err error
	for _, path := range paths {
		snapshots[path] = f.latest[path]
		if f.onDisk[path].Err != nil {
			err = errors.New(yamlfile.Printable(f.onDisk[path].Err.Error()))
		}
	}
	var plan lab.Plan
	if err == nil {
		plan, err = f.planOf(snapshots)
	}
	switch half := len(paths) / 2; {
	case err == nil:
		f.sound, f.plan = snapshots, plan
		maps.DeleteFunc(f.faulty, func(path, _ string) bool { return slices.Contains(paths, path) })
		return paths
	case half == 0:
		mistakes[paths[0]] = err
		return nil
	default:
		return slices.Concat(f.take(paths[:half], mistakes), f.take(paths[half:], mistakes))
	}
}

func (f *watchedFiles) planOf(snapshots map[string]scenario.Source) (lab.Plan, error) {
	selection := f.request.Selection
	selection.Part = true
	selection.Names = slices.Concat(f.ids, slices.Sorted(maps.Keys(snapshots)))
	if len(selection.Names) == 0 {
		return lab.Plan{}, nil // no names would select the catalogue
	}
	plan, err := f.request.PlanOf(f.library.WithSnapshots(snapshots), selection)
	if err != nil {
		return lab.Plan{}, err
	}
	return plan, nil
}

// openWatchedFiles refuses what no edit of a scenario could put right. It also returns the names to watch.
func openWatchedFiles(q lab.Request) (*watchedFiles, []string, error) {
	library, err := catalogue.Open(q.Brokers)
	if err != nil {
		return nil, nil, err
	}
	targets, targetErr := library.Targets(q.Selection.Targets)
	_, gateErr := q.OpenGate()
	_, setErr := scenario.ReadOverrides(q.Selection.Set)
	mistakes := []error{targetErr, q.Check(targets), setErr, gateErr}
	if q.Shard != nil {
		mistakes = append(mistakes, errors.New("--watch cannot go with --shard, as an edit would move cells between shards"))
	}

	f := &watchedFiles{
		request: q, library: library, onDisk: Files{},
		latest: map[string]scenario.Source{}, sound: map[string]scenario.Source{}, faulty: map[string]string{},
	}
	f.ids, _, _ = library.Expand(q.Selection.Names)
	names := slices.DeleteFunc(slices.Clone(q.Selection.Names), func(name string) bool { return slices.Contains(f.ids, name) })
	for _, name := range names {
		if _, _, err := library.Expand([]string{name}); !isFolder(name) { // an empty folder may gain files
			if err == nil {
				err = CheckRegular(name)
			}
			mistakes = append(mistakes, err)
		}
	}
	if len(names) == 0 {
		id := append(f.ids, "ID")[0]
		mistakes = append(mistakes, fmt.Errorf("--watch needs a scenario file or a folder to watch; to edit one of the catalogue, copy it: brokerlab show %s > my.yaml", id))
	}
	// Select reads the files, and a pipe among them would never end.
	if _, paths, _ := library.Expand(names); !slices.ContainsFunc(paths, func(path string) bool { return CheckRegular(path) != nil }) {
		if _, err := library.Select(q.Selection); errors.Is(err, catalogue.ErrUnknownParameter) {
			mistakes = append(mistakes, err)
		}
	}
	f.plan, _ = f.planOf(nil) // the ids run even if every file has a mistake
	return f, names, errors.Join(mistakes...)
}
