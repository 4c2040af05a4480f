package lab

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// slowWeight is what a cell that needs brokers of its own costs, in plain cells.
const slowWeight = 50

// Plan is all that a request will run.
type Plan struct {
	Cells []run.Cell // of this shard
	Gate  Gate

	whole    []run.Cell // of all shards
	shard    *report.Shard
	notAsked roster.Roster // brokers that run only on request
}

// Plan lists the request's cells, and finds every mistake that can be found without a broker.
func (q Request) Plan() (Plan, error) {
	library, err := catalogue.Open(q.Brokers)
	if err != nil {
		return Plan{}, err
	}
	return q.PlanOf(library, q.Selection)
}

// PlanOf is [Request.Plan] for a part of the request's selection, or for files as they once were.
func (q Request) PlanOf(library *catalogue.Library, selection catalogue.Selection) (plan Plan, err error) {
	gate, gateErr := q.OpenGate()
	scenarios, notAsked, selectErr := library.Ask(selection, q.requested(gate))
	targets, _ := library.Targets(q.Selection.Targets) // Ask has named its mistakes
	if err := errors.Join(selectErr, q.Check(targets), gateErr); err != nil {
		return plan, err
	}
	versions, _ := q.versionsToRun(targets) // as has Check
	for _, broker := range notAsked {
		delete(versions, broker.Name)
	}
	if !q.Launch.Attaching() { // there the user has named each server
		plan.notAsked = notAsked
	}
	if q.Amend != nil {
		for _, s := range scenarios {
			q.Amend(s)
		}
	}
	plan.whole = run.Matrix(scenarios, q.Brokers, targets, versions)
	if len(plan.whole) == 0 {
		return plan, errors.New("none of these scenarios runs on these targets")
	}
	if err := q.givePrograms(plan.whole); err != nil {
		return plan, err
	}
	plan.Cells = plan.whole
	if q.Shard != nil {
		cells, shard := merge.Assign(*q.Shard, plan.whole, shardCell)
		plan.Cells, plan.shard = cells, &shard
	}
	planned := make([]report.Result, len(plan.Cells))
	for i, cell := range plan.Cells {
		planned[i] = report.Result{Scenario: cell.Scenario.ID, Target: cell.Target, Version: cell.Version}
	}
	plan.Gate = gate
	if err := gate.checkPairing(planned); err != nil || !gate.wanted() || gate.Selects != nil { // the selector reads the whole catalogue
		return plan, err
	}
	plan.Gate.Selects, err = q.selector(library, scenarios, targets, versions)
	return plan, err
}

// requested lists the brokers that the flags name, and the targets that the baseline does.
func (q Request) requested(gate Gate) []string {
	names := slices.Collect(maps.Keys(q.Versions))
	for _, broker := range q.Brokers {
		if q.Launch.Attached(broker) || q.Launch.given(broker, "image") != "" {
			names = append(names, broker.Name)
		}
	}
	if gate.baseline != nil {
		for _, cell := range gate.baseline.Results {
			names = lists.Including(names, cell.Target)
		}
	}
	return names
}

// Select reads the scenarios of a selection.
func Select(brokers []drivers.Broker, selection catalogue.Selection) ([]*scenario.Scenario, error) {
	library, err := catalogue.Open(brokers)
	if err != nil {
		return nil, err
	}
	return library.Select(selection)
}

func shardCell(cell run.Cell) merge.Cell {
	weight := 1
	if plan := run.OutlineOf(cell).Plan; plan.Faults || plan.Timed || plan.Topology.Size() > 1 {
		weight = slowWeight
	}
	return merge.Cell{
		Scenario: cell.Scenario.ID, Hash: cell.Scenario.Hash,
		Broker: cell.Broker.Name, Version: cell.Version, Target: cell.Target, Weight: weight,
	}
}

// selector tells a cell of a baseline that the request left out from one that has gone missing. A scenario
// that no longer exists counts as selected when the request takes a whole catalogue or folder.
func (q Request) selector(library *catalogue.Library, chosen []*scenario.Scenario, targets []string, versions map[string][]string) (func(string, string) bool, error) {
	builtIn, err := library.Select(catalogue.Selection{All: true})
	if err != nil {
		return nil, err
	}
	wholesale := len(q.Selection.Tags) == 0 && (len(q.Selection.Names) == 0 || slices.ContainsFunc(q.Selection.Names, isFolder))
	return func(id, target string) bool {
		if len(q.Selection.Targets) > 0 && !slices.Contains(targets, target) {
			return false
		}
		if broker := roster.Roster(q.Brokers).BrokerOf(target).Name; broker != "" && versions[broker] == nil {
			return false
		}
		named := func(s *scenario.Scenario) bool { return s.ID == id }
		return slices.ContainsFunc(chosen, named) || wholesale && !slices.ContainsFunc(builtIn, named)
	}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
