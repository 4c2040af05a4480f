package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/lab"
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
	shared := a.newRunFlags()
	cmd.Flags().StringVar(&shared.bound.Out, "out", "", "write the report's files into `DIR`")
	shared.add(cmd, "full", "baseline", "accept")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		request, err := shared.request(cmd)
		if err != nil {
			return err
		}
		return mergeShards(request, paths)
	}
	return cmd
}

func mergeShards(request lab.Request, paths []string) error {
	for i, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			paths[i] = filepath.Join(path, render.JSONFile)
		}
	}
	reports, err := readReports(paths)
	gate, gateErr := request.OpenGate()
	if err := errors.Join(err, gateErr); err != nil {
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
	request.Inputs = paths
	return exitOf(request.Conclude(whole, gate))
}
