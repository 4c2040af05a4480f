package catalogue

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Expand sorts names into the catalogue's ids and the files that the others stand for, as Select does.
// It reads no file. The error lists the names that stand for nothing.
func (l *Library) Expand(names []string) (ids, files []string, err error) {
	for _, name := range names {
		if _, listed := l.fileOf(name); listed {
			ids = lists.Including(ids, name)
		} else {
			found, mistake := scenarioFiles(name, l.ids)
			files, err = append(files, found...), errors.Join(err, mistake)
		}
	}
	return ids, distinct(files), err
}

// fileOf returns the id of the catalogue's file that a name stands for, as a whole or by one of its rows.
func (l *Library) fileOf(name string) (id string, listed bool) {
	id = scenario.FileIDOf(name)
	return id, l.paths[id] != "" && scenario.IsID(name)
}

// WithTexts returns a library that takes these texts, by path, in place of what the files hold now.
func (l *Library) WithTexts(texts map[string][]byte) *Library {
	snapshots := map[string]scenario.Source{}
	for path, text := range texts {
		snapshots[path] = scenario.Source{Path: path, Text: text}
	}
	return l.WithSnapshots(snapshots)
}

// Snapshot keeps a scenario's text with the files that it loads, as those are now.
func (l *Library) Snapshot(path string, text []byte, settings []string) scenario.Source {
	set, _ := scenario.ReadOverrides(settings) // Select names the mistakes
	return scenario.Source{Path: path, Text: text}.Pinned(l.brokers, set)
}

// WithSnapshots returns a library that takes these, by path, in place of what the files hold now.
func (l *Library) WithSnapshots(snapshots map[string]scenario.Source) *Library {
	with := *l
	with.snapshots = snapshots
	return &with
}

func (l *Library) readFile(path string) (scenario.Source, error) {
	if snapshot, given := l.snapshots[path]; given {
		return snapshot, nil
	}
	text, err := yamlfile.ReadFile(path)
	return scenario.Source{Path: path, Text: text}, err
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
	case errors.Is(err, fs.ErrNotExist) && scenario.IsID(name):
		hint := suggest.Hint(name, ids)
		if hint == "" {
			hint = `; "brokerlab list" shows the ids`
		}
		return nil, yamlfile.Mistakef("no scenario, file or folder %q%s", name, hint)
	case errors.Is(err, fs.ErrNotExist):
		return nil, yamlfile.Mistakef("no file or folder %q", name)
	case err != nil:
		return nil, yamlfile.Mistakef("%v", err)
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
		return nil, yamlfile.Mistakef("%s: %v", name, err)
	}
	if len(paths) == 0 {
		return nil, yamlfile.Mistakef("the folder %q holds no .yaml or .yml file", name)
	}
	return paths, nil
}

// IsFileName reports whether a path ends as a scenario file's does.
func IsFileName(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
