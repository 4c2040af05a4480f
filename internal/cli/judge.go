package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/judge"
)

func (a *app) judgeCommand() *cobra.Command {
	shared := a.newRunFlags()
	cmd := &cobra.Command{
		Use:   "judge DIR [ID|FILE|DIR ...]",
		Short: "Work out the facts of edited scenarios from saved histories, with no broker",
		Long: `Work out facts, figures and verdicts again from the histories that compare --histories --out DIR saved.
A scenario's observe, measure and expect may have changed, but not its steps.
With no scenario named, it takes those of the catalogue that the run had. The exit codes are compare's,
and a cell that has no history is inconclusive.`,
		Example: "  brokerlab compare mine.yaml --histories --out out\n  brokerlab judge out mine.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("judge takes the folder of an earlier run: %s", cmd.UseLine())
			}
			request, err := shared.request(cmd)
			if err != nil {
				return err
			}
			request.Selection.Names = args[1:]
			return exitOf(judge.Job{Request: request, Dir: args[0]}.Run(cmd.Context()))
		},
	}
	cmd.Flags().StringVar(&shared.bound.Out, "out", "", "write the new report into another folder, `DIR`")
	shared.add(cmd, "set", "full", "baseline", "accept")
	return cmd
}
