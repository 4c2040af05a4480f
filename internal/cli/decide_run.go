package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// scenariosWith returns the catalogue, and after it the scenarios in the user's files and folders.
// A folder may hold needs files and accept files too.
func (d *decideCall) scenariosWith(names []string) ([]*scenario.Scenario, error) {
	library, err := scenario.NewLibrary(d.brokers)
	if err != nil {
		return nil, err
	}
	catalogue, err := library.Select(scenario.Selection{All: true})
	if err != nil {
		return nil, err
	}
	_, paths, err := library.Expand(names)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		text, err := yamlfile.ReadFile(path)
		return err == nil && kindOf(yamlfile.Parse(path, text).Root) != scenarioFile // Select tells of a file that cannot be read
	})
	if len(paths) == 0 {
		return catalogue, nil
	}
	own, err := library.Select(scenario.Selection{Names: paths})
	return append(catalogue, own...), err
}

// namesToRun returns what compare must be given to run the scenarios with these ids. A user's scenario
// takes the place of the catalogue's that has its id.
func namesToRun(ids []string, scenarios []*scenario.Scenario) (names []string) {
	nameOf := map[string]string{}
	for _, s := range scenarios {
		nameOf[s.ID] = cmp.Or(s.Path, s.ID)
	}
	for _, id := range ids {
		if !slices.Contains(names, nameOf[id]) {
			names = append(names, nameOf[id])
		}
	}
	return names
}

func (d *decideCall) runAndJudge(needs *decide.Needs, scenarios []*scenario.Scenario) error {
	c := d.compare
	c.selection.Names, c.out = namesToRun(needs.Scenarios(), scenarios), d.out
	if len(c.selection.Names) == 0 {
		return errors.New("the needs name no scenario, so there is nothing to run; add one, or take the options from --report FILE")
	}
	if d.out != "" { // before the run, which would replace the report that the decision cites
		if err := decide.CheckFolder(d.out); err != nil {
			return err
		}
	}
	// A cell that differs from its expectation is evidence like any other, and the record marks it.
	r, _, err := c.runQuietly(d.cmd.Context(), d.cmd.ErrOrStderr(), c.selection.Names)
	if err != nil {
		return err
	}
	if err := needs.Try(r); err != nil {
		return err
	}
	if err := d.judge(needs, r, d.out); err != nil {
		return err
	}
	if len(r.Gaps()) > 0 || slices.ContainsFunc(r.Results, func(cell report.Result) bool { return gaveUp(cell.Status) }) {
		return exitError{exitCannotSay, errors.New("the lab could not tell in some cells, so the conditions on them are unknown")}
	}
	return nil
}
