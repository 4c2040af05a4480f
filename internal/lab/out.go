package lab

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Lead is what a job adds to the output of any report of its scenarios, whoever ran them.
type Lead struct {
	Of        func(*report.Report) (*render.Lead, error) // nil for a report that is not of its scenarios
	Tag, File string                                     // if set, a scenario with this tag adds this file
}

// Folder is the output folder, which knows the request's inputs.
func (q Request) Folder() outdir.Folder {
	return outdir.Folder{Dir: q.Out, Inputs: append([]string{q.Baseline, q.Accept}, q.Inputs...)}
}

// CheckOut finds what would keep a run of these cells from writing its output, and any more files.
func (q Request) CheckOut(cells []run.Cell, more ...string) error {
	if q.Out == "" {
		return nil
	}
	names := append([]string{render.JSONFile, render.HTMLFile, render.JUnitFile, render.MarkdownFile}, more...)
	for _, lead := range q.Leads {
		if lead.File != "" && slices.ContainsFunc(cells, func(cell run.Cell) bool { return slices.Contains(cell.Scenario.Tags, lead.Tag) }) {
			names = append(names, lead.File)
		}
	}
	for _, cell := range cells {
		names = append(names, histories.Cell{Scenario: cell.Scenario.ID, Target: cell.Target, Version: cell.Version}.Pattern())
	}
	return q.Folder().Check(names...)
}

// Conclude reviews a finished report, prints it, and writes it into the output folder if there is one.
func (q Request) Conclude(r *report.Report, gate Gate) (Outcome, error) {
	var findings bytes.Buffer // they follow the table, whose tally counts them
	reviewErr := gate.Review(&findings, r)
	if whole := render.Terminal(q.Stdout, r, q.Full); whole {
		fmt.Fprint(q.Stdout, findings.String())
	}
	if q.Out != "" {
		page, err := q.WriteReport(r)
		if err != nil {
			return 0, errors.Join(err, reviewErr)
		}
		fmt.Fprintln(q.Stderr, "The report is at", render.Plain(page))
	}
	if reviewErr != nil {
		return 0, reviewErr
	}
	return outcomeOfRun(r), nil
}

// WriteReport writes a report's files into the output folder, but for those that are left out. It returns the page's path.
func (q Request) WriteReport(r *report.Report, leftOut ...string) (page string, err error) {
	var lead *render.Lead
	for _, job := range q.Leads {
		if lead, err = job.Of(r); err != nil {
			return "", err
		}
		if lead != nil {
			break
		}
	}
	files := slices.DeleteFunc(render.Files(r, lead), func(file outdir.File) bool { return slices.Contains(leftOut, file.Name) })
	return filepath.Join(q.Out, render.HTMLFile), q.Folder().Write(files...)
}
