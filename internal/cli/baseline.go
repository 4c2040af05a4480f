package cli

import (
	"bytes"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func baselineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "baseline REPORT.json FILE",
		Short: "Keep a report's facts as a baseline for later runs",
		Long: `Keep a report's facts as a baseline for compare --baseline: a line for each cell, with nothing that
varies between runs. A report with an error, inconclusive or unstable cell is refused.`,
		Example: "  brokerlab baseline out/report.json baseline.json",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return writeBaseline(cmd.OutOrStdout(), paths[0], paths[1])
		},
	}
}

func writeBaseline(w io.Writer, from, to string) error {
	r, err := report.Read(from)
	if err != nil {
		return err
	}
	baseline, err := diff.Baseline(r)
	if err != nil {
		return fmt.Errorf("%s cannot be a baseline: %w", from, err)
	}
	var text bytes.Buffer
	if err := report.Encode(&text, baseline); err != nil {
		return err
	}
	if err := outdir.WriteSingle(to, &text, []string{from}, func() string { return whyNoBaseline(to) }); err != nil {
		return err
	}
	fmt.Fprintf(w, "Wrote %s, with %d cells.\n", to, len(baseline.Results))
	return nil
}

func whyNoBaseline(path string) string {
	switch earlier, err := report.Read(path); {
	case err != nil:
		return "is not a baseline"
	case earlier.Run != nil:
		return "is a full report, with its evidence"
	}
	return ""
}
