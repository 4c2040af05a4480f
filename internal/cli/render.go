package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func (a *app) renderCommand() *cobra.Command {
	shared := a.newRunFlags()
	command := &cobra.Command{
		Use:   "render REPORT.json [--out DIR] [--full]",
		Short: "Show a saved report again, and rebuild its files",
		Long: `Print a saved report as compare did. With --out, also write it there as report.html,
report.json, junit.xml and summary.md. No broker runs, and the exit code is 0 whatever the report says.`,
		Example: "  brokerlab render reports/out/report.json --out reports/out",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("render takes one report: %s", command.UseLine())
			}
			return nil
		},
		DisableFlagsInUseLine: true,
		ValidArgsFunction:     cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			q, err := shared.request(command)
			r, readErr := report.Read(args[0])
			if err := errors.Join(err, readErr); err != nil {
				return err
			}
			render.Terminal(command.OutOrStdout(), r, q.Full)
			if q.Out == "" {
				fmt.Fprintln(command.ErrOrStderr(), "No file was written; for the page and the other formats, add --out DIR.")
				return nil
			}
			var leftOut []string
			if outdir.Among(filepath.Join(q.Out, render.JSONFile), args) { // the others are rebuilt beside it
				leftOut = []string{render.JSONFile}
			}
			q.Inputs = args
			page, err := q.WriteReport(r, leftOut...)
			if err != nil {
				return err
			}
			fmt.Fprintln(command.ErrOrStderr(), "Wrote", page)
			return nil
		},
	}
	command.Flags().StringVar(&shared.bound.Out, "out", "", "write every format into the folder `DIR`")
	shared.add(command, "full")
	cobra.CheckErr(command.MarkFlagDirname("out"))
	return command
}
