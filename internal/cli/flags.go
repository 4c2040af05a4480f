package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/jobs"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/lab"
)

// runFlags are the flags that fill in a request. A command takes those that it has, so each means the same in all.
type runFlags struct {
	app   *app
	all   *pflag.FlagSet
	bound lab.Request // has the fields that flags set as they are
	shard string
	apps  []string // as NAME=COMMAND
}

func (a *app) newRunFlags() *runFlags {
	f := &runFlags{app: a, all: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	flags, q := f.all, &f.bound
	flags.StringSliceVar(&q.Selection.Targets, "target", nil, "run on these `targets`, brokers or traits; all takes those that run only on request too")
	flags.StringSliceVar(&q.Selection.Tags, "tag", nil, "run only scenarios with one of these `tags`")
	flags.BoolVar(&q.Selection.All, "all", false, "run the fault, cluster, cost and slow scenarios too")
	flags.StringArrayVar(&q.Selection.Set, "set", nil, "replace a list of a matrix, as `NAME=VALUE,VALUE`")
	flags.StringVar(&q.Out, "out", "", "write report.html, report.json, junit.xml and summary.md into `DIR`")
	flags.BoolVar(&q.Histories, "histories", false, "save every cell's history under DIR/histories, for judge; those of troubled cells are always saved")
	flags.IntVar(&q.Repeat, "repeat", 1, "run `N` times, and mark a cell whose facts vary as unstable")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the cells; merge joins the reports")
	flags.BoolVarP(&q.Verbose, "verbose", "v", false, "print each cell's history as it happens")
	flags.BoolVar(&q.Full, "full", false, "print every answer, belief and finding, however many scenarios ran")
	flags.StringVar(&q.Baseline, "baseline", "", "fail where behaviour differs from this baseline or report `FILE`")
	flags.StringVar(&q.Accept, "accept", "", acceptUsage)
	flags.StringArrayVar(&f.apps, "app", nil, "run the app step of that name as `NAME=COMMAND`, which is split into words as a shell would, and run with none")
	allowAnyText(flags, "app")
	flags.StringVar(&q.Dependency, "dependency", "", "the `HOST:PORT` of a database or service that the program's work needs, which it then reaches at {dependency_host} and {dependency_port}")
	flags.StringVar(&q.Launch.Launcher, "launcher", launch.Auto, "where brokers come from: "+strings.Join(launch.Names(), ", "))
	for _, broker := range a.brokers {
		flags.StringSlice(broker.Name, []string{broker.DefaultVersion}, "the `versions` of "+broker.Title)
		for name, usage := range lab.LaunchOptions(broker) {
			flags.String(name, "", usage)
		}
	}
	return f
}

const acceptUsage = "do not fail on the reviewed changes that this `FILE` lists"

// add gives a command the flags with these names.
func (f *runFlags) add(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().AddFlag(f.all.Lookup(name))
	}
}

// addLauncher is add, with the flags that say where brokers come from. It returns the names of all.
func (f *runFlags) addLauncher(cmd *cobra.Command, names ...string) []string {
	names = append(names, "launcher")
	for _, broker := range f.app.brokers {
		names = append(names, slices.Sorted(maps.Keys(lab.LaunchOptions(broker)))...)
	}
	f.add(cmd, names...)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("launcher", cobra.FixedCompletions(launch.Names(), cobra.ShellCompDirectiveNoFileComp))
	return names
}

// addBrokers is addLauncher, with the flags of the brokers' versions.
func (f *runFlags) addBrokers(cmd *cobra.Command, names ...string) []string {
	for _, broker := range f.app.brokers {
		names = append(names, broker.Name)
	}
	return f.addLauncher(cmd, names...)
}

// request returns what the flags of a command ask for.
func (f *runFlags) request(cmd *cobra.Command) (lab.Request, error) {
	q := f.bound
	q.Brokers, q.Leads, q.Busy = f.app.brokers, jobs.Leads(f.app.brokers), &f.app.finishing
	q.Stdout, q.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	q.Versions, q.Launch.Options = map[string][]string{}, map[string]string{}
	for _, broker := range q.Brokers {
		if flag := f.all.Lookup(broker.Name); flag.Changed {
			q.Versions[broker.Name] = flag.Value.(pflag.SliceValue).GetSlice()
		}
		for name := range lab.LaunchOptions(broker) {
			q.Launch.Options[name] = f.all.Lookup(name).Value.String()
		}
	}
	programs, err := lab.ParsePrograms(f.apps)
	q.Programs = programs
	if f.all.Changed("shard") {
		shard, shardErr := merge.ParseShard(f.shard)
		q.Shard, err = &shard, errors.Join(err, shardErr)
	}
	if f.all.Changed("baseline") && q.Baseline == "" { // as from a variable that is not set
		err = errors.Join(err, errors.New("--baseline names no file; leave it out to run without a baseline"))
	}
	return q, err
}

// givenOf returns those of some flags that the command line has.
func givenOf(cmd *cobra.Command, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cmd.Flags().Changed(name) })
}
