package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/watch"
	"github.com/brokerlab/brokerlab/internal/lab"
)

func (a *app) compareCommand() *cobra.Command {
	shared, watching := a.newRunFlags(), false
	cmd := &cobra.Command{
		Use:   "compare [ID|FILE|DIR ...]",
		Short: "Run scenarios against real brokers, and compare what they do",
		Long: `Run scenarios against real brokers, and compare what they do.
With no scenario named, it runs the catalogue less the tags fault, cluster, cost and slow.

Exits 1 when behaviour differs from an expectation, from the baseline or between repeats; 2 on a wrong
call or file; 3 when nothing differs, but the lab could not tell, skipped every cell of the run or of a named
scenario, or found no cell to compare with the baseline.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			request, err := shared.request(cmd)
			if err != nil {
				return err
			}
			request.Selection.Names, request.Inputs = names, names
			if !watching {
				result, err := lab.Run(cmd.Context(), request)
				return exitOf(result.Outcome, err)
			}
			err = watch.Run(cmd.Context(), request, a.stdout.hasFailed)
			if err != nil && errors.Is(err, cmd.Context().Err()) {
				return errCutShort
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&watching, "watch", false, "keep the brokers up, run a named file again whenever it is saved, and print what changed")
	shared.addBrokers(cmd, "target", "tag", "all", "set", "out", "histories", "repeat", "shard", "verbose", "app", "dependency", "full", "baseline", "accept")
	a.completeSelection(cmd)
	return cmd
}
