package cli

import (
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/bisect"
)

func (a *app) bisectCommand() *cobra.Command {
	b, shared, asJSON := &bisect.Job{}, a.newRunFlags(), false
	cmd := &cobra.Command{
		Use:   "bisect ID|FILE --target T --versions V,V,...",
		Short: "Find the versions between which a scenario's facts change",
		Long: `Find the neighbouring versions between which a scenario's facts change.
Behaviour can change and change back, which only --scan is sure to see.

Exits 1 when it finds a change, else 3 when it had to step over a version.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if b.Request, err = shared.request(cmd); err != nil {
				return err
			}
			b.Scenario = names[0]
			found, err := b.Run(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				if err := found.WriteJSON(cmd.OutOrStdout()); err != nil {
					return err
				}
			default:
				found.WriteText(cmd.OutOrStdout())
			}
			return exitOf(found.Outcome(), nil)
		},
	}
	cmd.Flags().StringVar(&b.Target, "target", "", "the `target` to run on")
	cmd.Flags().StringSliceVar(&b.Versions, "versions", nil, "the `versions` of its broker to search")
	cmd.Flags().BoolVar(&b.Scan, "scan", false, "try every version")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsRequiredTogether("target", "versions")
	cmd.MarkFlagsOneRequired("target")
	shared.addLauncher(cmd, "set")
	return cmd
}
