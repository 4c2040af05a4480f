package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/bisect"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// bisectCall is one call of bisect.
type bisectCall struct {
	*app
	target        string
	versions, set []string
	scan, asJSON  bool
	launch        *launchFlags
}

func (a *app) bisectCommand() *cobra.Command {
	b := &bisectCall{app: a}
	cmd := &cobra.Command{
		Use:   "bisect ID|FILE --target T --versions V,V,...",
		Short: "Find the versions between which a scenario's facts change",
		Long: `Find the neighbouring versions between which a scenario's facts change.
Behaviour can change and change back, which only --scan is sure to see.

Exits 1 when it finds a change, else 3 when it had to step over a version.`,
		Args: cobra.ExactArgs(1),
		RunE: b.run,
	}
	cmd.Flags().StringVar(&b.target, "target", "", "the `target` to run on")
	cmd.Flags().StringSliceVar(&b.versions, "versions", nil, "the `versions` of its broker to search")
	cmd.Flags().BoolVar(&b.scan, "scan", false, "try every version")
	cmd.Flags().BoolVar(&b.asJSON, "json", false, "print JSON")
	cmd.MarkFlagsRequiredTogether("target", "versions")
	cmd.MarkFlagsOneRequired("target")
	addSetFlag(cmd, &b.set)
	b.launch = a.addLaunchFlags(cmd)
	return cmd
}

func (b *bisectCall) run(cmd *cobra.Command, names []string) error {
	if b.launch.attaching() {
		return errors.New("bisect starts each version itself, so it cannot use --launcher attach")
	}
	lab, launchErr := openLab(b.launch, &progress{w: cmd.ErrOrStderr()})
	versions, versionsErr := parseVersions("versions", b.versions)
	cell, err := b.cell(names)
	if err := errors.Join(launchErr, versionsErr, err); err != nil {
		return err
	}
	search := bisect.Search{
		Scenario: cell.Scenario.ID, Target: cell.Target, Versions: versions, Scan: b.scan,
		Try: func(ctx context.Context, version string) (report.Result, error) {
			lab.progress.say(fmt.Sprintf("Trying %s %s", cell.Broker.Title, version))
			cell.Version, cell.Upgrade = version, version
			results, err := lab.run(ctx, []run.Cell{cell})
			if err != nil {
				return report.Result{}, err
			}
			return results[0], nil
		},
	}
	remindOfLeftovers(lab.progress.say)
	done := b.mustFinish()
	found, err := search.Run(cmd.Context())
	done()
	switch {
	case cmd.Context().Err() != nil:
		return errInterrupted
	case err != nil:
		return err
	case b.asJSON:
		if err := found.WriteJSON(cmd.OutOrStdout()); err != nil {
			return err
		}
	default:
		found.WriteText(cmd.OutOrStdout())
	}
	return exitOfSearch(found)
}

// cell returns the one cell to try at each version.
func (b *bisectCall) cell(names []string) (run.Cell, error) {
	scenarios, err := b.selectScenarios(scenario.Selection{Names: names, Targets: []string{b.target}, Set: b.set})
	if err != nil {
		return run.Cell{}, err
	}
	cells := run.Matrix(scenarios, b.brokers, nil, run.DefaultVersions(b.brokers))
	if len(cells) != 1 {
		return run.Cell{}, fmt.Errorf("bisect takes one scenario on one target, and %s on %s makes %d cells", names[0], b.target, len(cells))
	}
	if pinned, ok := cells[0].Scenario.Versions[cells[0].Broker.Name]; ok {
		return run.Cell{}, fmt.Errorf("%s pins %s to %s under versions, so there is nothing to search", names[0], cells[0].Broker.Title, pinned)
	}
	return cells[0], nil
}
