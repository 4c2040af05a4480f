package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/explore"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

const (
	maxExploreNodes = 9 // as in a scenario
	maxExploreJobs  = 64
)

// exploreCall is one call of explore.
type exploreCall struct {
	compare                 *compareCall // holds the flags that mean what they do there
	cmd                     *cobra.Command
	target, settings, shard string
	nodes                   int
	faults                  []string
	search                  explore.Search
}

func (a *app) exploreCommand() *cobra.Command {
	e := &exploreCall{compare: a.newCompareCall()}
	e.cmd = &cobra.Command{
		Use:   "explore --target T",
		Short: "Search for failures under random schedules of faults",
		Long: `Run traffic under random schedules of faults, and look for a confirmed message that is lost or damaged, a message
that was refused or never sent, replicas that disagree, or a queue that never serves again.
Each finding is cut down to a short scenario, which compare runs. The same seed gives the same schedules.

Exits 1 when it finds anything; 2 on a wrong call; 3 when it finds nothing, but a schedule told nothing.`,
		Example: `  brokerlab explore --target nats-jetstream --faults kill,pause,power_cut --out out
  brokerlab explore --target rabbitmq-quorum --nodes 3 --for 1h --seed 7 --shard 1/4 --out out`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return e.run(cmd.Context()) },
	}
	flags, kinds := e.cmd.Flags(), explore.Words(explore.AllKinds())
	flags.StringVar(&e.target, "target", "", "the `target` to search")
	flags.IntVar(&e.nodes, "nodes", 1, "run a cluster of `N` nodes")
	flags.StringSliceVar(&e.faults, "faults", nil, "mix only these `faults`: "+strings.Join(kinds, ", ")+" (default: all that the launcher has)")
	flags.StringVar(&e.settings, "settings", "", "take the server's settings from this YAML `FILE`")
	flags.Uint64Var(&e.search.Seed, "seed", 1, "draw the schedules from the seed `N`")
	flags.IntVar(&e.search.Runs, "runs", 20, "run `N` schedules, counting those of all shards")
	flags.DurationVar(&e.search.For, "for", 0, "begin new schedules for this `long`, such as 10m")
	flags.StringVar(&e.shard, "shard", "1/1", "run only part `I/N` of the schedules")
	flags.IntVar(&e.search.Jobs, "jobs", min(max(2, runtime.NumCPU()/2), 8), "run `N` schedules at once, each on its own nodes")
	flags.StringVar(&e.compare.out, "out", "", "write the findings, the scenarios and the report into `DIR`")
	e.compare.shareFlags(e.cmd)
	e.cmd.MarkFlagsOneRequired("target")
	e.cmd.MarkFlagsMutuallyExclusive("runs", "for")
	// This fails only for a flag that does not exist.
	_ = e.cmd.RegisterFlagCompletionFunc("faults", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	return e.cmd
}

func (e *exploreCall) run(ctx context.Context) error {
	s := &e.search
	lab, launchErr := openLab(e.compare.launch, &progress{w: e.cmd.ErrOrStderr(), terse: true})
	if err := errors.Join(launchErr, e.plan()); err != nil {
		return err
	}
	folder, err := e.openFolder(ctx, lab)
	if err != nil {
		return err
	}
	defer folder.close()
	defer e.compare.mustFinish()()
	remindOfLeftovers(lab.progress.say)

	nodes := &explore.Lab{Space: s.Space, Launcher: lab.launcher, Describe: lab.resultOf}
	for _, version := range s.Versions {
		if err == nil {
			err = nodes.Prepare(ctx, version, len(e.faults) == 0, lab.progress.say)
		}
	}
	if err == nil {
		s.Space, s.Try, s.Say, s.Ran, s.Keep = nodes.Space, nodes.Try, lab.progress.say, folder.add, folder.keep
		s.Say("Searching with: " + e.line())
		err = s.Run(ctx)
	}
	if left := nodes.Close(); left != nil {
		lab.progress.say(left.Error() + "; brokerlab clean removes what is left")
	}
	var writeErr error
	if s.Schedules > 0 {
		s.WriteSummary(e.cmd.OutOrStdout(), folder.where)
		writeErr = folder.finish()
	}
	return e.exit(ctx, err, writeErr)
}

func (e *exploreCall) exit(ctx context.Context, err, writeErr error) error {
	s := &e.search
	switch {
	case writeErr != nil:
		return writeErr
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case err == nil:
		return exitOf(len(s.Findings) > 0, len(s.Untold) > 0)
	case !errors.Is(err, explore.ErrImpossible):
		return err
	}
	if len(s.Findings) > 0 {
		return exitError{exitDiffers, err}
	}
	return exitError{exitCannotSay, err}
}

// plan finds every mistake that can be found without a broker.
func (e *exploreCall) plan() error {
	s := &e.search
	var mistakes []error
	within := func(flag string, value, most int) {
		if value < 1 || value > most {
			mistakes = append(mistakes, fmt.Errorf("--%s must be from 1 to %d, not %d", flag, most, value))
		}
	}
	within("nodes", e.nodes, maxExploreNodes)
	within("runs", s.Runs, explore.MaxRuns)
	within("jobs", s.Jobs, maxExploreJobs)
	shard, err := merge.ParseShard(e.shard)
	if s.Shard = shard; e.cmd.Flags().Changed("for") {
		if s.Runs = explore.MaxRuns * shard.Of; s.For <= 0 {
			mistakes = append(mistakes, fmt.Errorf("--for must be a time such as 10m, not %v", s.For))
		}
	} else if err == nil && s.Runs > 0 && shard.Of > s.Runs {
		mistakes = append(mistakes, fmt.Errorf("--runs %d leaves some of the %d shards with nothing to do; it counts the schedules of all", s.Runs, shard.Of))
	}
	if e.cmd.Flags().Changed("faults") && len(e.faults) == 0 {
		mistakes = append(mistakes, errors.New("--faults names no fault; leave it out to mix them all"))
	}
	if e.compare.launch.attaching() {
		mistakes = append(mistakes, errors.New("explore harms the nodes that it runs on, so it cannot use --launcher attach"))
	}
	broker, targetErr := e.broker()
	if err := errors.Join(append(mistakes, err, targetErr)...); err != nil {
		return err
	}
	var settings drivers.Native
	var settingsErr, versionsErr error
	if e.settings != "" {
		settings, settingsErr = explore.ReadSettings(e.settings, broker, e.compare.brokers)
		// The scenarios that a search writes must be those that ran, and a broker that is thrown away needs no real key.
		settings, _ = secret.Settings(settings)
	}
	s.Versions, versionsErr = parseVersions(broker.Name, *e.compare.versions[broker.Name])
	s.Space, err = explore.NewSpace(broker, e.target, e.nodes, e.faults, settings)
	return errors.Join(settingsErr, versionsErr, err)
}

// broker returns the broker of the one target.
func (e *exploreCall) broker() (drivers.Broker, error) {
	library, err := scenario.NewLibrary(e.compare.brokers)
	if err != nil {
		return drivers.Broker{}, err
	}
	targets, err := library.Targets(strings.Split(e.target, ","))
	if err != nil || len(targets) != 1 {
		return drivers.Broker{}, cmp.Or(err, fmt.Errorf("explore takes one target; choose from %s", strings.Join(targets, ", ")))
	}
	e.target = targets[0]
	return e.compare.brokers[slices.IndexFunc(e.compare.brokers, func(b drivers.Broker) bool {
		return slices.ContainsFunc(b.Targets, func(t drivers.Target) bool { return t.Name == e.target })
	})], nil
}

// line repeats the search.
func (e *exploreCall) line() string {
	s := &e.search
	args := []string{
		"--target", e.target, "--" + s.Space.Broker.Name, strings.Join(s.Versions, ","), "--nodes", strconv.Itoa(e.nodes),
		"--faults", strings.Join(explore.Words(s.Space.Kinds), ","), "--seed", strconv.FormatUint(s.Seed, 10),
	}
	if s.For > 0 {
		args = append(args, "--for", s.For.String())
	} else {
		args = append(args, "--runs", strconv.Itoa(s.Runs))
	}
	if e.settings != "" {
		args = append(args, "--settings", e.settings)
	}
	args = append(args, e.compare.launch.args()...)
	if s.Shard.Of > 1 {
		args = append(args, "--shard", fmt.Sprintf("%d/%d", s.Shard.Index, s.Shard.Of))
	}
	return "brokerlab explore " + shellquote.Join(args...)
}

// newReport describes the search, and has no cells yet.
func (e *exploreCall) newReport(ctx context.Context, began time.Time) *report.Report {
	plan := runPlan{whole: []run.Cell{{Scenario: &scenario.Scenario{}, Target: e.target}}}
	r := e.compare.newReport(ctx, plan, began)
	r.Scenarios = nil
	return r
}
