package catalogue

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// slowTags mark scenarios that need brokers to themselves or take long, and so run only when asked for.
var slowTags = []string{"fault", "cluster", "cost", "slow"}

// Selection is what the user asked for.
type Selection struct {
	Names   []string // ids, files and folders; none is the catalogue
	Tags    []string // a scenario needs any one of them
	Targets []string // of targets or brokers
	All     bool     // with no names or tags, take the tags fault, cluster, cost and slow too
	Set     []string // each NAME=VALUE,VALUE replaces a list in every matrix that has the name
	Part    bool     // more files may follow, so a name in Set need not be in any of these
}

// Singles reports whether a selected scenario is named by its id or its file, and not just by its folder.
func (selection Selection) Singles(s *scenario.Scenario) bool {
	return slices.ContainsFunc(selection.Names, func(name string) bool {
		if s.Path != "" {
			return filepath.Clean(name) == filepath.Clean(s.Path)
		}
		return name == s.ID || name == s.FileID
	})
}

// Select returns the scenarios in a stable order, each with only the selected targets. The error lists
// every mistake in every file, and a name or filter that matches nothing.
func (l *Library) Select(selection Selection) ([]*scenario.Scenario, error) {
	targets, targetErr := l.Targets(selection.Targets)
	set, setErr := scenario.ReadOverrides(selection.Set)
	all, err := l.load(selection.Names, set)
	if err = errors.Join(setErr, err); err == nil {
		all, err = withTags(all, selection)
	}
	if err == nil && !selection.Part {
		err = checkSetNames(all, set)
	}
	if err := errors.Join(err, targetErr); err != nil {
		return nil, err
	}

	var selected []*scenario.Scenario
	var runsOn []string
	for _, s := range all {
		runsOn = lists.Including(runsOn, s.Targets...)
		if s.Targets = lists.Common(s.Targets, targets); len(s.Targets) > 0 {
			selected = append(selected, s)
		}
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("no scenario is selected; name a file, or add --all")
	case len(runsOn) == 0:
		return nil, errors.New("the selected scenarios are written for brokers that this program lacks")
	case len(selected) == 0:
		return nil, yamlfile.Mistakef("no selected scenario runs on %s; they run on %s", strings.Join(targets, ", "), strings.Join(runsOn, ", "))
	}
	return selected, nil
}

func withTags(all []*scenario.Scenario, selection Selection) ([]*scenario.Scenario, error) {
	if len(selection.Tags) == 0 {
		leaveSlow := len(selection.Names) == 0 && !selection.All
		return slices.DeleteFunc(all, func(s *scenario.Scenario) bool { return leaveSlow && len(lists.Common(s.Tags, slowTags)) > 0 }), nil
	}
	var mistakes []error
	known := Tags(all)
	for _, tag := range selection.Tags {
		if !slices.Contains(known, tag) {
			mistakes = append(mistakes, yamlfile.Mistakef("no selected scenario has the tag %q%s", tag, yamlfile.Choices(tag, known)))
		}
	}
	return slices.DeleteFunc(all, func(s *scenario.Scenario) bool { return len(lists.Common(s.Tags, selection.Tags)) == 0 }), errors.Join(mistakes...)
}

// ErrUnknownParameter begins the error for a name in [Selection.Set] that no matrix has.
var ErrUnknownParameter = errors.New("--set: no selected scenario has")

func checkSetNames(all []*scenario.Scenario, set scenario.Overrides) error {
	var known []string
	for _, s := range all {
		for _, p := range s.Parameters {
			known = lists.Including(known, p.Name)
		}
	}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(known, name) {
			mistakes = append(mistakes, fmt.Errorf("%w %q in a matrix%s", ErrUnknownParameter, name, yamlfile.Choices(name, known)))
		}
	}
	return errors.Join(mistakes...)
}

// fromCatalogue reads those of the names that are ids of the catalogue, or of rows in it, and returns the rest.
func (l *Library) fromCatalogue(names []string, set scenario.Overrides) (chosen []*scenario.Scenario, rest []string, err error) {
	var ids, rows []string
	for _, name := range names {
		if id, listed := l.fileOf(name); !listed {
			rest = append(rest, name)
		} else if ids = lists.Including(ids, id); id != name {
			rows = append(rows, name)
		}
	}
	chosen, err = l.read(ids, set)
	var known []string
	chosen = slices.DeleteFunc(chosen, func(s *scenario.Scenario) bool {
		known = append(known, s.ID)
		return !slices.Contains(names, s.ID) && !slices.Contains(names, s.FileID)
	})
	return chosen, append(rest, slices.DeleteFunc(rows, func(row string) bool { return slices.Contains(known, row) })...), err
}

// load reads what the names stand for. An id of the catalogue wins over a folder of that name.
func (l *Library) load(names []string, set scenario.Overrides) ([]*scenario.Scenario, error) {
	if len(names) == 0 {
		return l.read(l.ids, set)
	}
	chosen, rest, err := l.fromCatalogue(names, set)
	mistakes := []error{err}

	var paths []string
	for _, name := range rest {
		found, err := scenarioFiles(name, l.ids)
		paths, mistakes = append(paths, found...), append(mistakes, err)
	}

	var drafts []scenario.Draft
	for _, path := range distinct(paths) {
		file, err := l.readFile(path)
		if err != nil {
			mistakes = append(mistakes, yamlfile.Mistakef("%v", err))
			continue
		}
		for _, p := range file.Read(l.brokers, set) {
			if id := p.ID; slices.ContainsFunc(chosen, func(s *scenario.Scenario) bool { return s.ID == id }) {
				p.File.Root.Get("id").Errorf("the catalogue's %q is selected too; give this scenario an id of its own", id)
			}
			drafts = append(drafts, p)
		}
	}
	own, err := gather(drafts)
	return append(chosen, own...), errors.Join(append(mistakes, err)...)
}
