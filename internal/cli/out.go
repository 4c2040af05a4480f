package cli

import (
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// folder is --out, with the files of these flags among its inputs.
func (f *baselineFlags) folder(dir string, inputs ...string) outdir.Folder {
	return outdir.Folder{Dir: dir, Inputs: append([]string{f.baselinePath, f.acceptPath}, inputs...)}
}

func (c *compareCall) folder() outdir.Folder { return c.review.folder(c.out, c.inputs...) }

// checkOut finds what would keep a run of these cells from writing its output, and any more files.
func (c *compareCall) checkOut(cells []run.Cell, more ...string) error {
	if c.out == "" {
		return nil
	}
	names := append([]string{render.JSONFile, render.HTMLFile, render.JUnitFile, render.MarkdownFile}, more...)
	if slices.ContainsFunc(cells, func(cell run.Cell) bool { return slices.Contains(cell.Scenario.Tags, inspect.Tag) }) {
		names = append(names, inspect.JSONFile)
	}
	for _, cell := range cells {
		names = append(names, histories.Cell{Scenario: cell.Scenario.ID, Target: cell.Target, Version: cell.Version}.Pattern())
	}
	return c.folder().Check(names...)
}

// writeReport writes a report's files into a folder, but for those that are left out. The scenarios of inspect also
// get their topology, and those of drill their verdicts, whoever ran them.
func writeReport(folder outdir.Folder, r *report.Report, brokers []drivers.Broker, call inspect.Call, leftOut ...string) (page string, err error) {
	var lead *render.Lead
	if found := inspect.Of(r, brokers); found != nil {
		lead, err = found.Lead(r, call)
	} else if drill.Wrote(r) {
		lead, err = drill.Lead(r)
	}
	if err != nil {
		return "", err
	}
	files := slices.DeleteFunc(render.Files(r, lead), func(file outdir.File) bool { return slices.Contains(leftOut, file.Name) })
	return filepath.Join(folder.Dir, render.HTMLFile), folder.Write(files...)
}
