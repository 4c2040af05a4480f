package bisect

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Job is one call of bisect.
type Job struct {
	Request          lab.Request
	Scenario, Target string // the scenario is an id or a file
	Versions         []string
	Scan             bool
}

// Outcome does not count the versions that the search chose not to try.
func (b Bisection) Outcome() lab.Outcome {
	return lab.OutcomeOf(len(b.Changes) > 0, len(b.SteppedOver) > 0)
}

// Run searches the versions.
func (j *Job) Run(ctx context.Context) (Bisection, error) {
	if j.Request.Launch.Attaching() {
		return Bisection{}, errors.New("bisect starts each version itself, so it cannot use --launcher attach")
	}
	l, launchErr := lab.Open(j.Request)
	versions, versionsErr := lab.ParseVersions("versions", j.Versions)
	cell, err := j.cell()
	if err := errors.Join(launchErr, versionsErr, err); err != nil {
		return Bisection{}, err
	}
	defer l.Close()
	search := Search{
		Scenario: cell.Scenario.ID, Target: cell.Target, Versions: versions, Scan: j.Scan,
		Try: func(ctx context.Context, version string) (report.Result, error) {
			l.Say(fmt.Sprintf("Trying %s %s", cell.Broker.Title, version))
			cell.Version, cell.Upgrade = version, version
			results, err := l.RunOnce(ctx, []run.Cell{cell})
			if err != nil {
				return report.Result{}, err
			}
			return results[0], nil
		},
	}
	if err := l.Begin(ctx); err != nil {
		return Bisection{}, err
	}
	found, err := search.Run(ctx)
	if ctx.Err() != nil {
		return Bisection{}, lab.ErrInterrupted
	}
	return found, err
}

// cell returns the one cell to try at each version.
func (j *Job) cell() (run.Cell, error) {
	scenarios, err := lab.Select(j.Request.Brokers, catalogue.Selection{Names: []string{j.Scenario}, Targets: []string{j.Target}, Set: j.Request.Selection.Set})
	if err != nil {
		return run.Cell{}, err
	}
	cells := run.Matrix(scenarios, j.Request.Brokers, nil, run.DefaultVersions(j.Request.Brokers))
	if len(cells) != 1 {
		return run.Cell{}, fmt.Errorf("bisect takes one scenario on one target, and %s on %s makes %d cells", j.Scenario, j.Target, len(cells))
	}
	if pinned, ok := cells[0].Scenario.Versions[cells[0].Broker.Name]; ok {
		return run.Cell{}, fmt.Errorf("%s pins %s to %s under versions, so there is nothing to search", j.Scenario, cells[0].Broker.Title, pinned)
	}
	return cells[0], nil
}
