package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// slowWeight is what a cell that needs brokers of its own costs, in plain cells.
const slowWeight = 50

// runPlan is all that a call of compare will run.
type runPlan struct {
	whole, mine []run.Cell // of the run, and of this shard
	shard       *report.Shard
	selects     func(scenario, target string) bool // which cells of a baseline the run is meant to have
}

// plan finds every mistake that can be found without a broker.
func (c *compareCall) plan() (plan runPlan, err error) {
	library, err := scenario.NewLibrary(c.brokers)
	if err != nil {
		return plan, err
	}
	return c.planOf(library, c.selection)
}

func (c *compareCall) checkFlags() (err error) {
	if c.repeat < 1 {
		err = fmt.Errorf("--repeat must be at least 1, not %d", c.repeat)
	}
	if c.histories && c.out == "" {
		err = errors.Join(err, errors.New("--histories needs --out DIR, the folder to save them in"))
	}
	return err
}

func (c *compareCall) planOf(library *scenario.Library, selection scenario.Selection) (plan runPlan, err error) {
	scenarios, selectErr := library.Select(selection)
	targets, _ := library.Targets(c.selection.Targets) // Select has named its mistakes
	versions, versionsErr := c.versionsByBroker(targets)
	if err := errors.Join(selectErr, versionsErr, c.checkFlags()); err != nil {
		return plan, err
	}
	if c.amend != nil {
		for _, s := range scenarios {
			c.amend(s)
		}
	}
	plan.whole = run.Matrix(scenarios, c.brokers, targets, versions)
	if len(plan.whole) == 0 {
		return plan, errors.New("none of these scenarios runs on these targets")
	}
	if err := c.apps.give(plan.whole); err != nil {
		return plan, err
	}
	plan.mine = plan.whole
	if c.cmd.Flags().Changed("shard") {
		shard, err := merge.ParseShard(c.shard)
		if err != nil {
			return plan, err
		}
		plan.mine, shard = merge.Assign(shard, plan.whole, shardCell)
		plan.shard = &shard
	}
	if c.review.wanted() { // the selector reads the whole catalogue
		if plan.selects, err = c.selector(library, scenarios, targets, versions); err != nil {
			return plan, err
		}
	}
	planned := make([]report.Result, len(plan.mine))
	for i, cell := range plan.mine {
		planned[i] = report.Result{Scenario: cell.Scenario.ID, Target: cell.Target, Version: cell.Version}
	}
	return plan, c.review.load(planned...)
}

func shardCell(cell run.Cell) merge.Cell {
	weight := 1
	if plan := run.PlanOf(cell); plan.Faults || plan.Timed || plan.Topology.Size() > 1 {
		weight = slowWeight
	}
	return merge.Cell{
		Scenario: cell.Scenario.ID, Hash: cell.Scenario.Hash,
		Broker: cell.Broker.Name, Version: cell.Version, Target: cell.Target, Weight: weight,
	}
}

// versionsByBroker has no entry for a broker that the run cannot reach.
func (c *compareCall) versionsByBroker(targets []string) (map[string][]string, error) {
	versions := map[string][]string{}
	for _, broker := range c.brokers {
		listed, err := parseVersions(broker.Name, *c.versions[broker.Name])
		switch given := c.cmd.Flags().Changed(broker.Name); {
		case err != nil:
			return nil, err
		case !c.launch.attaching():
			versions[broker.Name] = listed
		case given && (len(listed) > 1 || !c.launch.attached(broker.Name)):
			return nil, fmt.Errorf("with --launcher attach, --%s takes the one version that --%[1]s-url must announce", broker.Name)
		case given:
			versions[broker.Name] = listed
		case c.launch.attached(broker.Name):
			versions[broker.Name] = []string{""}
		}
		for _, target := range broker.Targets {
			if versions[broker.Name] == nil && len(c.selection.Targets) > 0 && slices.Contains(targets, target.Name) {
				return nil, fmt.Errorf("--target %s needs --%s-url", target.Name, broker.Name)
			}
		}
	}
	return versions, nil
}

// selector tells a cell of a baseline that the call left out from one that has gone missing. A scenario
// that no longer exists counts as selected when the call takes a whole catalogue or folder.
func (c *compareCall) selector(library *scenario.Library, chosen []*scenario.Scenario, targets []string, versions map[string][]string) (func(string, string) bool, error) {
	catalogue, err := library.Select(scenario.Selection{All: true})
	if err != nil {
		return nil, err
	}
	wholesale := len(c.selection.Tags) == 0 && (len(c.selection.Names) == 0 || slices.ContainsFunc(c.selection.Names, isFolder))
	return func(id, target string) bool {
		if len(c.selection.Targets) > 0 && !slices.Contains(targets, target) {
			return false
		}
		for _, broker := range c.brokers {
			for _, t := range broker.Targets {
				if t.Name == target && versions[broker.Name] == nil {
					return false
				}
			}
		}
		named := func(s *scenario.Scenario) bool { return s.ID == id }
		return slices.ContainsFunc(chosen, named) || wholesale && !slices.ContainsFunc(catalogue, named)
	}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
