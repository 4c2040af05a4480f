package diff

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Baseline returns a report less all that varies between runs and machines. It refuses a report that
// later runs could not be judged by.
func Baseline(r *report.Report) (*report.Report, error) {
	if r.IsShard() {
		return nil, fmt.Errorf("it is shard %d/%d of a run; merge the shards first", r.Run.Shard.Index, r.Run.Shard.Of)
	}
	if len(r.Results) == 0 {
		return nil, errors.New("it has no cells")
	}
	baseline := &report.Report{Format: report.Format}
	var untold []error
	for _, cell := range r.Results {
		if !Told(cell) && cell.Status != facts.Skipped {
			name := nameOf(cell.Scenario, cell.Target, cell.Version)
			untold = append(untold, errors.New("  "+render.Plain(name+" is "+Standing(cell))))
		}
		baseline.Results = append(baseline.Results, report.Result{
			Scenario: cell.Scenario, Target: cell.Target, Version: cell.Version, Parameters: cell.Parameters,
			Status: cell.Status, Code: cell.Code, Emulated: cell.Emulated, Facts: cell.Facts, Varies: cell.Varies, Hashes: cell.Hashes,
			Judgement: judging.Judgement{Verdict: cell.Verdict},
		})
	}
	if len(untold) > 0 {
		return nil, fmt.Errorf("some cells told nothing; run them again:\n%w", errors.Join(untold...))
	}
	if !slices.ContainsFunc(r.Results, Told) {
		return nil, errors.New("every cell was skipped, so no later run could be compared with it")
	}
	for _, target := range r.Targets {
		baseline.Targets = append(baseline.Targets, report.Target{Name: target.Name, Broker: target.Broker, Title: target.Title})
	}
	// By id, so that neither the order of the arguments nor a move within the catalogue moves a line.
	hashes := hashesOf(r)
	for _, id := range slices.Sorted(maps.Keys(hashes)) {
		baseline.Scenarios = append(baseline.Scenarios, report.Scenario{ID: id, Hash: hashes[id]})
	}
	baseline.Sort()
	return baseline, nil
}
