package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/diff"
	"github.com/brokerlab/brokerlab/internal/report"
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
	if earlier, err := report.Read(to); err == nil && earlier.Run != nil {
		return fmt.Errorf("%s is a full report, whose evidence would be lost; name another file, or remove it first", to)
	}
	var text bytes.Buffer
	if err := report.Encode(&text, baseline); err != nil {
		return err
	}
	if err := replaceFile(to, &text); err != nil {
		return fmt.Errorf("cannot write %s: %w", to, err)
	}
	fmt.Fprintf(w, "Wrote %s, with %d cells.\n", to, len(baseline.Results))
	return nil
}

// replaceFile leaves no lock file behind, as render.WriteFiles would: a baseline lives among a team's sources.
func replaceFile(path string, text io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_, missing := os.Stat(path)
	if err := atomic.WriteFile(path, text); err != nil || missing == nil {
		return err
	}
	return os.Chmod(path, 0o644) // it began as a private temporary file
}
