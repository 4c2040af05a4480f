package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

// serviceBroker returns the broker of --target, if a service can declare a topology there.
func (i *inspectCall) serviceBroker() (chosen drivers.Broker, err error) {
	var usable []string
	for _, broker := range i.brokers {
		driver, takesApps := broker.Driver.(drivers.AppDriver)
		for _, target := range broker.Targets {
			if !takesApps || broker.Definitions == nil {
				continue
			}
			if traits, refusal := driver.SupportsApps(drivers.Cell{Target: target.Name}); refusal != nil || traits.AtMostOnce {
				continue
			}
			if usable = append(usable, target.Name); target.Name == i.target {
				chosen = broker
			}
		}
	}
	switch {
	case chosen.Name == "":
		return chosen, fmt.Errorf("to inspect what a command declares, give --target one of %s", strings.Join(usable, ", "))
	case i.launch.attaching():
		return chosen, errors.New("a command declares its topology on a broker of the lab's own, so leave out --launcher attach")
	}
	return chosen, nil
}

// declaredBy starts a service on the oldest version that the call names, and returns what it declares.
func (i *inspectCall) declaredBy(ctx context.Context, stderr io.Writer, command []string) ([]teamfiles.Source, error) {
	program, programErr := newProgram(command)
	broker, err := i.serviceBroker()
	if err := errors.Join(programErr, err); err != nil {
		return nil, err
	}
	versions, err := parseVersions(broker.Name, *i.versions[broker.Name])
	if err := errors.Join(err, i.checkSources([]teamfiles.Source{{Broker: broker}})); err != nil {
		return nil, err
	}
	start := *i.compareCall
	start.out, start.review, start.versions = "", &baselineFlags{brokers: i.brokers}, maps.Clone(i.versions)
	start.versions[broker.Name] = &[]string{versions[0]}
	start.apps.programs = map[string]*run.Program{inspect.ServiceApp: program}
	paths, remove, err := start.writeScenarios(inspect.ServiceScenario(i.target, i.startWithin))
	defer remove()
	if err != nil {
		return nil, err
	}
	attempt, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	program.Unfit = giveUp
	r, _, err := start.runQuietly(attempt, stderr, paths)
	switch {
	case attempt.Err() != nil && ctx.Err() == nil:
		return nil, context.Cause(attempt)
	case err != nil:
		return nil, err
	}
	cell := r.Results[0]
	if cell.Status != facts.Observed {
		return nil, exitError{exitCannotSay, errors.New(render.Plain("the lab could not read what the command declares: " + cell.Reason))}
	}
	if cell.Facts[inspect.DeclaredFact] == nil {
		return nil, fmt.Errorf("the command connected, and declared nothing within %v. If it only uses what is there, inspect the files that set that up; "+
			"if it needs longer, raise --start-within", i.startWithin)
	}
	text, err := json.Marshal(cell.Facts[inspect.DeclaredFact])
	if err != nil {
		return nil, err
	}
	layouts, err := broker.Definitions.Read([]drivers.File{{Path: "what the command declares", Text: text}})
	sources := make([]teamfiles.Source, len(layouts))
	for at, layout := range layouts {
		layout.Version = ""
		sources[at] = teamfiles.Source{Broker: broker, Layout: layout}
	}
	i.review.inspection.Remarks = []string{fmt.Sprintf("This is what the command had declared after a pause of %v, without your own broker's policies.", run.ExportStillness)}
	return sources, err
}
