package lab

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
)

// WrittenFolder is where an output folder keeps the scenarios that a job wrote.
const WrittenFolder = "scenarios"

// Written is the scenarios that a job has written.
type Written struct {
	Paths []string

	folder outdir.Folder
	remove func() // nil unless the folder is a temporary one
}

// Remove takes the scenarios away, unless they are in the output folder.
func (w Written) Remove() {
	if w.remove != nil {
		w.remove()
	}
}

// WriteScenarios puts scenarios, and the files that they load, into the output folder in place of those of an earlier
// run, or else into a temporary one. The caller must call Remove, even after an error.
func (q Request) WriteScenarios(files map[string][]byte) (Written, error) {
	w := Written{folder: q.Folder()}
	if q.Out == "" {
		dir, remove, err := launch.TempFolder()
		if err != nil {
			return w, err
		}
		w.folder.Dir, w.remove = dir, remove
	}
	placed, paths := w.place(files)
	w.Paths = paths
	return w, w.folder.Renew(WrittenFolder, placed)
}

// Add writes more files beside the others, and returns the paths of the scenarios among them.
func (w Written) Add(files map[string][]byte) ([]string, error) {
	placed, paths := w.place(files)
	return paths, w.folder.Write(placed...)
}

func (w Written) place(files map[string][]byte) (placed []outdir.File, scenarios []string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		placed = append(placed, outdir.Text(WrittenFolder+"/"+name, files[name]))
		if catalogue.IsFileName(name) {
			scenarios = append(scenarios, filepath.Join(w.folder.Dir, WrittenFolder, name))
		}
	}
	return placed, scenarios
}
