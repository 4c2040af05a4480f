package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge SHARD.json|DIR ...",
		Short: "Join the shards of a run into one report",
		Long: `Join the reports of compare --shard I/N into the report of the whole run, and exit as that run would.
A shard that is missing, given twice or from another run is an error.`,
		Example: "  brokerlab merge shard-1 shard-2 --out out --baseline baseline.json",
		Args:    cobra.MinimumNArgs(1),
	}
	out := cmd.Flags().String("out", "", "write the report's files into `DIR`")
	review := a.addBaselineFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return mergeShards(cmd, paths, *out, review)
	}
	return cmd
}

func mergeShards(cmd *cobra.Command, paths []string, out string, review *baselineFlags) error {
	for i, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			paths[i] = filepath.Join(path, render.JSONFile)
		}
	}
	reports, err := readReports(paths)
	if err := errors.Join(err, review.load()); err != nil {
		return err
	}
	parts := make([]merge.Part, len(paths))
	for i, path := range paths {
		parts[i] = merge.Part{Path: path, Report: reports[i]}
	}
	whole, err := merge.Shards(parts)
	if err != nil {
		return err
	}
	return review.conclude(cmd, whole, nil, review.folder(out, paths...))
}
