package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/engine/worker"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

// The names in the scenario that learns what a service declares.
const (
	serviceApp   = "service"
	declaredFact = "declared"
)

// serviceScenario returns that scenario, by its file's name.
func serviceScenario(target string, within time.Duration) map[string][]byte {
	return map[string][]byte{"service.yaml": fmt.Appendf(nil, `format: 1
id: service
title: What a service declares
targets: [%s]
steps:
  - app: {name: %s, start_within: %v}
  - export: {within: %[3]v, as: export}
observe:
  %s: step("export").reply
`, target, serviceApp, within, declaredFact)}
}

// serviceBroker returns the broker of --target, if a service can declare a topology there.
func (j *Job) serviceBroker() (chosen drivers.Broker, err error) {
	var usable []string
	for _, broker := range j.Request.Brokers {
		driver, cannot := contract.DriverOf(broker)
		for _, target := range broker.Targets {
			if cannot != nil || broker.Definitions == nil {
				continue
			}
			if traits, refusal := driver.SupportsApps(drivers.Cell{Target: target.Name}); refusal != nil || traits.AtMostOnce {
				continue
			}
			usable = append(usable, target.Name)
			if target.Name == j.Target {
				chosen = broker
			}
		}
	}
	switch {
	case chosen.Name == "":
		return chosen, fmt.Errorf("to inspect what a command declares, give --target one of %s", strings.Join(usable, ", "))
	case j.Request.Launch.Attaching():
		return chosen, errors.New("a command declares its topology on a broker of the lab's own, so leave out --launcher attach")
	}
	return chosen, nil
}

// declared starts the service on the oldest version that the call names, and returns what it declares.
func (j *Job) declared(ctx context.Context) ([]teamfiles.Source, error) {
	program, programErr := lab.NewProgram(j.Args)
	broker, err := j.serviceBroker()
	if err := errors.Join(programErr, err); err != nil {
		return nil, err
	}
	versions, err := lab.ParseVersions(broker.Name, j.Request.VersionsOf(broker))
	if err := errors.Join(err, j.checkSources([]teamfiles.Source{{Broker: broker}})); err != nil {
		return nil, err
	}
	q := j.Request
	q.Out, q.Baseline, q.Accept, q.Written = "", "", "", true
	q.Versions, q.Programs = map[string][]string{}, map[string]*worker.Program{serviceApp: program}
	maps.Copy(q.Versions, j.Request.Versions)
	q.Versions[broker.Name] = versions[:1]
	written, err := q.WriteScenarios(serviceScenario(j.Target, j.StartWithin))
	defer written.Remove()
	if err != nil {
		return nil, err
	}
	attempt, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	program.Unfit = giveUp
	result, err := lab.RunQuietly(attempt, q, written.Paths)
	switch {
	case attempt.Err() != nil && ctx.Err() == nil:
		return nil, context.Cause(attempt)
	case err != nil:
		return nil, err
	}
	cell := result.Report.Results[0]
	if cell.Status != facts.Observed {
		return nil, lab.CannotTell{Cause: errors.New(render.Plain("the lab could not read what the command declares: " + cell.Reason))}
	}
	if cell.Facts[declaredFact] == nil {
		return nil, fmt.Errorf("the command connected, and declared nothing within %v. If it only uses what is there, inspect the files that set that up; "+
			"if it needs longer, raise --start-within", j.StartWithin)
	}
	text, err := json.Marshal(cell.Facts[declaredFact])
	if err != nil {
		return nil, err
	}
	layouts, err := broker.Definitions.Read([]topology.File{{Path: "what the command declares", Text: text}})
	sources := make([]teamfiles.Source, len(layouts))
	for at, layout := range layouts {
		layout.Version = ""
		sources[at] = teamfiles.Source{Broker: broker, Layout: layout}
	}
	return sources, err
}
