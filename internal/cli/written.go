package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// writtenFolder is where an output folder keeps the scenarios that the lab wrote.
const writtenFolder = "scenarios"

// shareFlags gives a command compare's launcher and version flags, and those named, so that they mean the
// same in both. It returns the names of all.
func (c *compareCall) shareFlags(cmd *cobra.Command, names ...string) []string {
	names = append(names, "launcher")
	for _, broker := range c.brokers {
		names = append(names, broker.Name)
	}
	c.launch.set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	for _, name := range names {
		cmd.Flags().AddFlag(c.cmd.Flags().Lookup(name))
	}
	return names
}

// writeScenarios puts scenarios, and the files that they load, into the folder scenarios under --out, in place
// of those of an earlier run. Without --out they go to a temporary folder, which remove takes away.
// It returns the paths of the scenarios.
func (c *compareCall) writeScenarios(files map[string][]byte) (paths []string, remove func(), err error) {
	folder, remove := c.folder(), func() {}
	if c.out == "" {
		if folder.Dir, remove, err = launch.TempFolder(); err != nil {
			return nil, func() {}, err
		}
	}
	c.wrote = true
	var written []outdir.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		written = append(written, outdir.Text(writtenFolder+"/"+name, files[name]))
		if scenario.IsFileName(name) {
			paths = append(paths, filepath.Join(folder.Dir, writtenFolder, name))
		}
	}
	return paths, remove, folder.Renew(writtenFolder, written)
}

// runQuietly runs scenarios for a command that words the results itself. With a report, verdict is what
// compare would have ended with.
func (c *compareCall) runQuietly(ctx context.Context, stderr io.Writer, names []string) (r *report.Report, verdict, err error) {
	c.selection.Names = names
	c.cmd.SetOut(io.Discard)
	c.cmd.SetErr(stderr)
	r, err = c.run(ctx)
	if exit, isExit := errors.AsType[exitError](err); isExit && exit.cause == nil {
		return r, err, nil
	}
	return r, nil, err
}
