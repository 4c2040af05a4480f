package scenario

import (
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Expand sorts names into the catalogue's ids and the files that the others stand for, as Select does.
// It reads no file. The error lists the names that stand for nothing.
func (l *Library) Expand(names []string) (ids, files []string, err error) {
	ids = common(l.ids, names)
	for _, name := range names {
		if !slices.Contains(ids, name) {
			found, mistake := scenarioFiles(name, l.ids)
			files, err = append(files, found...), errors.Join(err, mistake)
		}
	}
	return ids, distinct(files), err
}

// WithTexts returns a library that takes these texts, by path, in place of what the files hold now.
func (l *Library) WithTexts(texts map[string][]byte) *Library {
	with := *l
	with.texts = texts
	return &with
}

func (l *Library) readFile(path string) ([]byte, error) {
	if text, given := l.texts[path]; given {
		return text, nil
	}
	return yamlfile.ReadFile(path)
}
