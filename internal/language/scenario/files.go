package scenario

import (
	"errors"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// Expand sorts names into the catalogue's ids and the files that the others stand for, as Select does.
// It reads no file. The error lists the names that stand for nothing.
func (l *Library) Expand(names []string) (ids, files []string, err error) {
	for _, name := range names {
		if _, listed := l.fileOf(name); listed {
			ids = including(ids, name)
		} else {
			found, mistake := scenarioFiles(name, l.ids)
			files, err = append(files, found...), errors.Join(err, mistake)
		}
	}
	return ids, distinct(files), err
}

// fileOf returns the id of the catalogue's file that a name stands for, as a whole or by one of its rows.
func (l *Library) fileOf(name string) (id string, listed bool) {
	id, _, _ = strings.Cut(name, rowSeparator)
	return id, l.paths[id] != "" && idPattern.MatchString(name)
}

// CheckSet finds what is wrong with some arguments of --set whatever the scenarios are.
func CheckSet(settings []string) error {
	_, err := readOverrides(settings)
	return err
}

// WithTexts returns a library that takes these texts, by path, in place of what the files hold now.
func (l *Library) WithTexts(texts map[string][]byte) *Library {
	snapshots := map[string]Snapshot{}
	for path, text := range texts {
		snapshots[path] = Snapshot{text: text}
	}
	return l.WithSnapshots(snapshots)
}

func (l *Library) readFile(path string) (Snapshot, error) {
	if snapshot, given := l.snapshots[path]; given {
		return snapshot, nil
	}
	text, err := yamlfile.ReadFile(path)
	return Snapshot{text: text}, err
}
