package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/internal/render"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

const (
	writtenFolder = "scenarios"
	// writtenList names the files that the lab wrote into that folder. It replaces no others.
	writtenList = ".written"
)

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
	dir, remove := filepath.Join(c.out, writtenFolder), func() {}
	if c.out == "" {
		if dir, err = os.MkdirTemp("", "brokerlab-scenarios-"); err != nil {
			return nil, remove, err
		}
		remove = func() { _ = os.RemoveAll(dir) } // it holds nothing that a run cannot write again
	} else if err := render.CheckFolder(c.out); err != nil {
		return nil, remove, err
	}
	c.wrote = true
	names := slices.Sorted(maps.Keys(files))
	if err := clearWritten(dir, names); err != nil {
		return nil, remove, err
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, files[name], 0o666); err != nil {
			return nil, remove, err
		}
		if scenario.IsFileName(name) {
			paths = append(paths, path)
		}
	}
	return paths, remove, nil
}

// clearWritten removes what an earlier run wrote into a folder, and lists the names that are about to be written.
func clearWritten(dir string, names []string) error {
	list, err := os.ReadFile(filepath.Join(dir, writtenList))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	earlier := map[string]bool{}
	for _, name := range strings.Fields(string(list)) {
		earlier[filepath.Base(name)] = true
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !earlier[name] {
			return fmt.Errorf("%s is not the lab's, and would be replaced; choose another --out", filepath.Join(dir, name))
		}
	}
	for name := range earlier {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, writtenList), []byte(strings.Join(names, "\n")+"\n"), 0o666)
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
