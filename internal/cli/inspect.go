package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// inspectCall is one call of inspect.
type inspectCall struct {
	*compareCall
	as          string
	target      string
	startWithin time.Duration
}

func (a *app) inspectCommand() *cobra.Command {
	i := &inspectCall{compareCall: a.newCompareCall()}
	cmd := &cobra.Command{
		Use:   "inspect FILE|DIR|- ... | --target TARGET -- COMMAND...",
		Short: "Load your own topology into a real broker, and learn where its messages go",
		Long: `Load your topology into a real broker, and send real messages down each path. It reads RabbitMQ definitions, the
JSON of JetStream streams and consumers, and Kubernetes YAML, from files or with - from standard input. Given a command, it
starts that as drill would, and inspects what it declares. Users, passwords, shovels, federation links and outside sources
are never loaded.

Findings are facts about the topology, so it exits 0 with them, unless --fail-on names them or they differ from
--baseline: then 1. It exits 2 on a wrong call or file, and 3 when the lab could not tell, or could not try a kind that
--fail-on names.`,
		Example: `  brokerlab inspect definitions.json --out out
  brokerlab inspect definitions.json --rabbitmq 3.13.7,4.2.5 --as rabbitmq-quorum
  helm template . | brokerlab inspect - --fail-on problems
  brokerlab inspect --target rabbitmq-classic -- celery -A tasks worker`,
		Annotations:       map[string]string{takesAnyText: "arguments"},
		Args:              needs(cobra.MinimumNArgs(1)),
		ValidArgsFunction: cobra.FixedCompletions([]string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              i.run,
	}
	cmd.Flags().StringVar(&i.as, "as", "", "also try the files with their queues converted to this `target`")
	cmd.Flags().StringSliceVar(&i.review.inspection.FailOn, "fail-on", nil, "exit 1 on a finding of one of these `kinds`, or with problems on any problem")
	cmd.Flags().StringVar(&i.out, "out", "", "write report.html, topology.json, the scenarios and compare's other files into `DIR`")
	cmd.Flags().StringVar(&i.target, "target", "", "start the command after -- on this `TARGET`, and inspect what it declares")
	cmd.Flags().DurationVar(&i.startWithin, "start-within", time.Minute, "how long that command has to connect, and then to declare a queue")
	i.shareFlags(cmd, "baseline", "accept", "full", "verbose")
	return cmd
}

// topology returns what the arguments define: files, or with --target what a command declares.
func (i *inspectCall) topology(cmd *cobra.Command, args []string) ([]teamfiles.Source, error) {
	switch isService := cmd.Flags().Changed("target"); {
	case isService && cmd.ArgsLenAtDash() != 0:
		return nil, errors.New("--target is for a command, with -- before it and no file, as in: brokerlab inspect --target TARGET -- ./service")
	case !isService && cmd.Flags().Changed("start-within"):
		return nil, errors.New("--start-within is for a command, and needs --target")
	case i.startWithin < time.Second || i.startWithin > time.Hour:
		return nil, fmt.Errorf("--start-within must be from 1s to 1h, not %v", i.startWithin)
	case isService:
		if err := errors.Join(i.checkKinds(), i.checkOut(nil, inspect.JSONFile)); err != nil {
			return nil, err
		}
		return i.declaredBy(cmd.Context(), cmd.ErrOrStderr(), args)
	}
	sources, passed, err := teamfiles.ReadWithInput(i.brokers, args, i.out, cmd.InOrStdin())
	if err != nil && cmd.ArgsLenAtDash() == 0 { // the words may be a command's, with its secrets
		_, advice := i.serviceBroker()
		return nil, fmt.Errorf("what follows -- is no topology file; %w", advice)
	}
	if err := errors.Join(err, i.checkKinds(), i.checkSources(sources)); err != nil {
		return nil, err
	}
	for _, sentence := range passed {
		fmt.Fprintln(cmd.ErrOrStderr(), render.Plain(sentence))
	}
	remarks := i.otherSeries(sources)
	for _, source := range sources {
		remarks = append(remarks, source.Remarks...)
	}
	slices.Sort(remarks)
	i.inputs, i.review.inspection.Remarks = args, slices.Compact(remarks)
	return sources, i.checkOut(nil, inspect.JSONFile)
}

func (i *inspectCall) run(cmd *cobra.Command, args []string) error {
	sources, err := i.topology(cmd, args)
	if err != nil {
		return err
	}
	mender := &inspect.Mender{Sources: sources, Options: inspect.Options{As: i.as, NoRestart: i.launch.attaching()}}
	if err := i.checkOut(nil, append(mender.Names(), writtenFolder+"/"+inspect.TrialPattern)...); err != nil {
		return err
	}
	paths, remove, err := i.writeScenarios(inspect.Scenarios(sources, mender.Options))
	defer remove()
	if err != nil {
		return err
	}
	i.tryFixes(mender, paths)
	call := i.review.inspection
	i.showSteps = true
	r, verdict, err := i.runQuietly(cmd.Context(), cmd.ErrOrStderr(), paths)
	if err != nil {
		return err
	}
	found := inspect.Of(r, i.brokers)
	found.WriteText(cmd.OutOrStdout(), i.review.full)
	for _, remark := range call.Remarks {
		fmt.Fprintln(cmd.OutOrStdout(), remark)
	}
	if err := i.writeMended(cmd.OutOrStdout(), mender, found); err != nil {
		return err
	}
	if err := i.review.check(cmd.OutOrStdout(), r, func(id, _ string) bool { return !inspect.TriesFixes(id) }); err != nil {
		return err
	}
	if i.out == "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "For the diagram, each queue's outcomes and the evidence, add --out DIR.")
	}
	failed, untried := found.Gate(call.FailOn)
	switch exit, _ := errors.AsType[exitError](verdict); {
	case failed != "":
		return exitError{exitDiffers, errors.New(render.Plain(failed))}
	case exit.code == exitDiffers:
		return verdict
	case untried != "":
		return exitError{exitCannotSay, errors.New(render.Plain(untried))}
	case !found.Told():
		return exitError{code: exitCannotSay}
	}
	return verdict
}

func (i *inspectCall) checkKinds() (err error) {
	words, failOn := inspect.GateWords(), i.review.inspection.FailOn
	if failOn != nil && len(failOn) == 0 { // as from a variable that is not set
		return errors.New("--fail-on names no kind; leave it out to run without a gate")
	}
	for at, kind := range failOn {
		if failOn[at] = strings.TrimSpace(kind); !slices.Contains(words, failOn[at]) {
			err = errors.Join(err, fmt.Errorf("--fail-on: no kind of finding %.60q%s", kind, yamlfile.Choices(kind, words)))
		}
	}
	return err
}

// otherSeries has a sentence on each broker whose files came from a series that the call does not try.
func (i *inspectCall) otherSeries(sources []teamfiles.Source) (remarks []string) {
	for _, source := range sources {
		broker := source.Broker
		from, err := semver.NewVersion(source.Version)
		if err != nil || i.launch.attaching() {
			continue
		}
		ofSeries := func(version string) bool {
			v, err := semver.NewVersion(strings.TrimSpace(version))
			return err == nil && v.Major() == from.Major() && v.Minor() == from.Minor()
		}
		if slices.ContainsFunc(*i.versions[broker.Name], ofSeries) {
			continue
		}
		offer := fmt.Sprintf("%d.%d.%d", from.Major(), from.Minor(), from.Patch())
		releases, what := broker.Definitions.Releases, "that series"
		if at := slices.IndexFunc(releases, ofSeries); at >= 0 {
			offer = releases[at]
		} else if len(releases) > 0 && report.CompareVersions(offer, releases[0]) < 0 {
			offer, what = releases[0], "the lab's oldest"
		}
		if slices.Contains(*i.versions[broker.Name], offer) {
			continue
		}
		remarks = append(remarks, fmt.Sprintf("The files came from %s %d.%d, which may behave otherwise. To try %s, add --%s %s.",
			broker.Title, from.Major(), from.Minor(), what, broker.Name, offer))
	}
	return remarks
}

// checkSources refuses a flag that these files give nothing to do, and files that no server is named for.
func (i *inspectCall) checkSources(sources []teamfiles.Source) error {
	var targets []string
	for _, broker := range i.brokers {
		if broker.Definitions != nil {
			targets = slices.AppendSeq(targets, maps.Keys(broker.Definitions.Conversions))
		}
	}
	converts := func(source teamfiles.Source) bool { return source.Broker.Definitions.Conversions[i.as] != "" }
	switch {
	case i.as != "" && !slices.Contains(targets, i.as):
		return fmt.Errorf("--as: queues cannot be converted to %.60q%s", i.as, yamlfile.Choices(i.as, targets))
	case i.as != "" && sources != nil && !slices.ContainsFunc(sources, converts):
		return fmt.Errorf("--as %s has nothing to convert in the files of %s", i.as, sources[0].Broker.Title)
	}
	for _, source := range sources {
		if i.launch.attaching() && !i.launch.attached(source.Broker.Name) {
			return fmt.Errorf("with --launcher attach, the files of %s need --%s-url", source.Broker.Title, source.Broker.Name)
		}
	}
	return nil
}
