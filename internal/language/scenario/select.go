package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/roster"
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
func (selection Selection) Singles(s *Scenario) bool {
	return slices.ContainsFunc(selection.Names, func(name string) bool {
		if s.Path != "" {
			return filepath.Clean(name) == filepath.Clean(s.Path)
		}
		return name == s.ID || name == s.FileID
	})
}

// Select returns the scenarios in a stable order, each with only the selected targets. The error lists
// every mistake in every file, and a name or filter that matches nothing.
func (l *Library) Select(selection Selection) ([]*Scenario, error) {
	targets, targetErr := l.Targets(selection.Targets)
	set, setErr := readOverrides(selection.Set)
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

	var selected []*Scenario
	var runsOn []string
	for _, s := range all {
		runsOn = including(runsOn, s.Targets...)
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
		return nil, mistakef("no selected scenario runs on %s; they run on %s", strings.Join(targets, ", "), strings.Join(runsOn, ", "))
	}
	return selected, nil
}

// Ask is [Library.Select] for a run. Where the selection names no targets, it leaves out each broker that runs only
// on request, unless requested has its name or a target's, or a named scenario would run nowhere else. It returns
// the brokers that thereby lose cells.
func (l *Library) Ask(selection Selection, requested []string) (selected []*Scenario, notAsked roster.Roster, err error) {
	selected, err = l.Select(selection)
	if err != nil || len(selection.Targets) > 0 {
		return selected, nil, err
	}
	idle := slices.DeleteFunc(slices.Clone(l.brokers), func(broker drivers.Broker) bool {
		return !broker.OnRequest || len(lists.Common(roster.Roster{broker}.Names(), requested)) > 0
	})
	if len(idle) == len(l.brokers) {
		return selected, nil, nil
	}
	var wanted, needed []string
	for _, s := range selected {
		wanted = including(wanted, s.Targets...)
		if len(selection.Names) > 0 && len(lists.Without(s.Targets, idle.Targets())) == 0 {
			needed = including(needed, s.Targets...)
		}
	}
	notAsked = slices.DeleteFunc(idle, func(broker drivers.Broker) bool {
		own := roster.Roster{broker}.Targets()
		return len(lists.Common(own, wanted)) == 0 || len(lists.Common(own, needed)) > 0
	})
	for _, s := range selected {
		s.Targets = lists.Without(s.Targets, notAsked.Targets())
	}
	selected = slices.DeleteFunc(selected, func(s *Scenario) bool { return len(s.Targets) == 0 })
	if len(selected) == 0 {
		return nil, nil, fmt.Errorf("the selected scenarios are all for brokers that run only on request; add --target %s", strings.Join(notAsked.Brokers(), ","))
	}
	return selected, notAsked, nil
}

// mistakef makes an error that may quote the command line or a file's name.
func mistakef(format string, args ...any) error {
	return errors.New(yamlfile.Printable(fmt.Sprintf(format, args...)))
}

// AllTargets stands for every target among the names of [Selection.Targets], even those that run only on request.
const AllTargets = "all"

// Targets returns the targets that some names of targets, brokers or traits stand for. No names stand for all.
func (l *Library) Targets(names []string) ([]string, error) {
	if len(names) == 0 {
		return l.brokers.Targets(), nil
	}
	var targets []string
	var mistakes []error
	for _, name := range names {
		name = strings.TrimSpace(name)
		meant := l.brokers.Meant(name)
		switch err := l.brokers.Check(name, AllTargets); {
		case err != nil && name == AllTargets:
			meant = l.brokers.Targets()
		case err != nil:
			mistakes = append(mistakes, mistakef("%v", err))
		case len(meant) == 0:
			mistakes = append(mistakes, mistakef("no target of this program is of the kind %s", name))
		}
		targets = including(targets, meant...)
	}
	return targets, errors.Join(mistakes...)
}

func withTags(all []*Scenario, selection Selection) ([]*Scenario, error) {
	if len(selection.Tags) == 0 {
		leaveSlow := len(selection.Names) == 0 && !selection.All
		return slices.DeleteFunc(all, func(s *Scenario) bool { return leaveSlow && len(lists.Common(s.Tags, slowTags)) > 0 }), nil
	}
	var mistakes []error
	known := Tags(all)
	for _, tag := range selection.Tags {
		if !slices.Contains(known, tag) {
			mistakes = append(mistakes, mistakef("no selected scenario has the tag %q%s", tag, yamlfile.Choices(tag, known)))
		}
	}
	return slices.DeleteFunc(all, func(s *Scenario) bool { return len(lists.Common(s.Tags, selection.Tags)) == 0 }), errors.Join(mistakes...)
}

// ErrUnknownParameter begins the error for a name in [Selection.Set] that no matrix has.
var ErrUnknownParameter = errors.New("--set: no selected scenario has")

func checkSetNames(all []*Scenario, set overrides) error {
	var known []string
	for _, s := range all {
		for _, p := range s.Parameters {
			known = including(known, p.Name)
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
func (l *Library) fromCatalogue(names []string, set overrides) (chosen []*Scenario, rest []string, err error) {
	var ids, rows []string
	for _, name := range names {
		if id, listed := l.fileOf(name); !listed {
			rest = append(rest, name)
		} else if ids = including(ids, id); id != name {
			rows = append(rows, name)
		}
	}
	chosen, err = l.read(ids, set)
	var known []string
	chosen = slices.DeleteFunc(chosen, func(s *Scenario) bool {
		known = append(known, s.ID)
		return !slices.Contains(names, s.ID) && !slices.Contains(names, s.FileID)
	})
	return chosen, append(rest, slices.DeleteFunc(rows, func(row string) bool { return slices.Contains(known, row) })...), err
}

// load reads what the names stand for. An id of the catalogue wins over a folder of that name.
func (l *Library) load(names []string, set overrides) ([]*Scenario, error) {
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

	var parsers []*parser
	for _, path := range distinct(paths) {
		file, err := l.readFile(path)
		if err != nil {
			mistakes = append(mistakes, mistakef("%v", err))
			continue
		}
		for _, p := range parseFile(path, file, l.brokers, set) {
			if id := p.scenario.ID; slices.ContainsFunc(chosen, func(s *Scenario) bool { return s.ID == id }) {
				p.file.Root.Get("id").Errorf("the catalogue's %q is selected too; give this scenario an id of its own", id)
			}
			parsers = append(parsers, p)
		}
	}
	own, err := gather(parsers)
	return append(chosen, own...), errors.Join(append(mistakes, err)...)
}

// distinct drops a path that an earlier one spells another way.
func distinct(paths []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		repeated := seen[path]
		seen[path] = true
		return repeated
	})
}

// scenarioFiles returns a file itself, or the YAML files anywhere in a folder, hidden ones aside.
func scenarioFiles(name string, ids []string) ([]string, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && idPattern.MatchString(name):
		hint := suggest.Hint(name, ids)
		if hint == "" {
			hint = `; "brokerlab list" shows the ids`
		}
		return nil, mistakef("no scenario, file or folder %q%s", name, hint)
	case errors.Is(err, fs.ErrNotExist):
		return nil, mistakef("no file or folder %q", name)
	case err != nil:
		return nil, mistakef("%v", err)
	case !info.IsDir():
		return []string{name}, nil
	}

	var paths []string
	err = fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !hidden && !entry.IsDir() && IsFileName(path):
			paths = append(paths, filepath.Join(name, path))
		}
		return err
	})
	if err != nil {
		return nil, mistakef("%s: %v", name, err)
	}
	if len(paths) == 0 {
		return nil, mistakef("the folder %q holds no .yaml or .yml file", name)
	}
	return paths, nil
}

// IsFileName reports whether a path ends as a scenario file's does.
func IsFileName(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
