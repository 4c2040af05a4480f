package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

const (
	defaultQueue = "jobs"
	maxPatience  = time.Hour
)

// drillCall is one call of drill.
type drillCall struct {
	*compareCall
	setup        drill.Setup
	broker       drivers.Broker // of the target
	load         []string
	only         []string
	headers      []string // as NAME=VALUE
	feed, ledger string
	oneAtATime   bool
}

func (a *app) drillCommand() *cobra.Command {
	d := &drillCall{compareCall: a.newCompareCall()}
	cmd := &cobra.Command{
		Use:   "drill --target TARGET [flags] -- COMMAND...",
		Short: "Put your own worker through resets, restarts, signals and a bad body",
		Long: `Put your own worker, in any language, through these drills against a real broker:
` + strings.Join(drill.Names(), ", ") + `.
The last two need --once and --dependency.

The command is run with no shell, and started again when it exits. It gets AMQP_URL or NATS_URL, QUEUE, and on
JetStream STREAM and CONSUMER. In its arguments {url}, {host}, {port}, {user}, {password}, {vhost}, {queue},
{stream} and {consumer} are filled in. It reaches the broker through a relay, which reads its deliveries and acks.

Exits 1 when a drill fails; 2 on a wrong call, or a program that cannot be tried at all; 3 when none fails,
but the lab could not tell, as in kill and terminate with neither --done nor --ledger.`,
		Example: `  brokerlab drill --target rabbitmq-quorum --done 'done (\d+)' -- python3 worker.py
  brokerlab drill --target nats-jetstream --only kill,poison --out out -- ./worker --server {url}`,
		Annotations: map[string]string{takesAnyText: "arguments"},
		RunE:        d.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&d.setup.Target, "target", "", "the one `TARGET` to run on")
	flags.StringArrayVar(&d.load, "load", nil, "run in your own topology, from a `FILE` or folder that inspect takes; may be repeated")
	flags.StringVar(&d.setup.Queue, "queue", "", "the `QUEUE` that it reads; on JetStream also STREAM/CONSUMER (default: "+defaultQueue+", or the only one of --load)")
	flags.StringVar(&d.setup.Topic, "topic", "", "the routing `KEY` or subject of its messages (default: the queue's name, or one that --load routes to it)")
	flags.StringVar(&d.setup.Body, "body", `{"n": {n}}`, "the `TEXT` of a message, with {n} for its number and {uuid} for an id of its own")
	flags.StringArrayVar(&d.headers, "header", nil, "a header of each message, as `NAME=VALUE`, in which {n} and {uuid} work; may be repeated")
	flags.StringVar(&d.setup.ContentType, "content-type", "", "the content `TYPE` of each message")
	flags.StringVar(&d.feed, "feed", "", "your own sender makes the messages: a `COMMAND` that is run for each {n}, or that reads numbers and prints those that it has sent")
	flags.StringVar(&d.setup.Poison, "poison", "<<not what it expects>>", "the `TEXT` of the bad body, which keeps the other messages' headers")
	flags.IntVar(&d.setup.Count, "count", 20, "send `N` messages in steady")
	flags.StringVar(&d.ledger, "ledger", "", "in place of --done, a `COMMAND` that prints the finished numbers, one to a line")
	flags.BoolVar(&d.setup.Once, "once", false, "fail on work that is finished twice, and add the drill duplicate")
	flags.StringVar(&d.setup.Output, "output", "", "the `QUEUE` in which each finished message must leave one that holds its number")
	flags.IntVar(&d.setup.Copies, "copies", 1, "run `N` copies on the queue")
	flags.DurationVar(&d.setup.StartWithin, "start-within", scenario.DefaultStart, "how long it has to start")
	flags.DurationVar(&d.setup.Grace, "grace", scenario.DefaultGrace, "how long it has after SIGTERM, before SIGKILL")
	flags.StringVar(&d.setup.Done, "done", "", "a `REGEX` for the lines of its output that say that a message is finished, with the number as the first group")
	flags.StringSliceVar(&d.only, "only", nil, "run only the drills with these `NAMES`")
	flags.DurationVar(&d.setup.Patience, "patience", scenario.DefaultPatience, "how long it may get no further, beyond its own ack wait or retry delay")
	flags.BoolVar(&d.oneAtATime, "one-at-a-time", false, "never run two copies of the program at once, as when it listens on a fixed port")
	allowAnyText(cmd, "body", "done", "header", "poison", "feed", "ledger")
	d.shareFlags(cmd, "out", "histories", "repeat", "verbose", "dependency", "baseline", "accept")
	return cmd
}

func (d *drillCall) run(cmd *cobra.Command, command []string) error {
	if cmd.ArgsLenAtDash() != 0 || len(command) == 0 {
		return errors.New("drill needs the worker's command, with -- before it, as in: brokerlab drill --target TARGET -- python3 worker.py")
	}
	d.setup.Feed, d.setup.Ledger, d.setup.Dependency = cmd.Flags().Changed("feed"), cmd.Flags().Changed("ledger"), cmd.Flags().Changed("dependency")
	names, namesErr := d.setup.Choose(d.only)
	err := d.chooseTarget()
	if err == nil && d.load != nil {
		err = d.loadTopology()
	}
	if err := errors.Join(err, d.checkSetup(cmd.Flags().Changed), namesErr, d.readPrograms(command)); err != nil {
		return err
	}
	program := d.apps.programs[d.setup.App()]
	var leftOut []string
	names = slices.DeleteFunc(names, func(name string) bool {
		why := d.setup.Impossible(name)
		if why != "" {
			leftOut = append(leftOut, render.Plain(fmt.Sprintf("%s is left out, as %s.", name, why)))
		}
		return why != ""
	})
	if len(names) == 0 {
		return errors.New(strings.Join(leftOut, "\n"))
	}
	files, err := d.setupToWrite(cmd.ErrOrStderr(), program).Write(names)
	if err != nil {
		return err
	}
	d.inputs = d.load
	var logs []string
	for _, name := range names {
		logs = append(logs, drill.OutputFile(drill.Prefix+name, d.setup.Target))
	}
	if err := d.checkOut(nil, logs...); err != nil {
		return err
	}
	paths, remove, err := d.writeScenarios(files)
	defer remove()
	if err != nil {
		return err
	}
	slices.SortFunc(paths, func(a, b string) int { return placeOf(a, names) - placeOf(b, names) })

	// A program that cannot be tried would end every drill in the same way, so the first ends the run.
	ctx, giveUp := context.WithCancelCause(cmd.Context())
	defer giveUp(nil)
	if program.Unfit = giveUp; d.oneAtATime {
		program.OneAtATime()
	}
	var printed printedOutput
	if d.out != "" {
		program.Printed = printed.keep
	}
	r, verdict, err := d.runQuietly(ctx, cmd.ErrOrStderr(), paths)
	switch {
	case r == nil && ctx.Err() != nil && cmd.Context().Err() == nil:
		return d.advise(context.Cause(ctx), len(names))
	case r != nil:
		d.setup.Summarize(cmd.OutOrStdout(), r)
		for _, line := range leftOut {
			fmt.Fprintln(cmd.OutOrStdout(), line)
		}
		chosen := func(id, target string) bool {
			return target == d.setup.Target && slices.Contains(names, strings.TrimPrefix(id, drill.Prefix))
		}
		if err == nil { // the run has made the same review, and printed it with the table that this one replaces
			err = d.review.check(cmd.OutOrStdout(), r, chosen)
		}
		if d.out != "" {
			err = errors.Join(err, d.folder().Renew(drill.OutputFolder, printed.files()))
		}
	}
	return cmp.Or(err, verdict)
}

// readPrograms takes the worker's command, and those of the flags.
func (d *drillCall) readPrograms(command []string) error {
	worker, err := newProgram(command)
	if err == nil {
		worker.Secrets = worker.Secrets.And(secret.OfProgram(nil, d.headers))
	}
	d.apps.programs = map[string]*run.Program{d.setup.App(): worker}
	add := func(name, line string) {
		program, mistake := parseProgram(line)
		if d.apps.programs[name] = program; mistake != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", name, mistake))
		}
	}
	if d.setup.Feed {
		add(drill.Sender, d.feed)
	}
	if d.setup.Ledger {
		add(drill.Ledger, d.ledger)
	}
	return err
}

// setupToWrite has no secret in its messages. The program still gets them as they were given.
func (d *drillCall) setupToWrite(stderr io.Writer, program *run.Program) drill.Setup {
	given, written, mask := d.setup, d.setup, program.Secrets.Certain()
	written.Body, written.Poison, written.Headers = mask.Hide(given.Body), mask.Hide(given.Poison), map[string]string{}
	for name, value := range given.Headers {
		written.Headers[name] = mask.Hide(value)
		if secret.OfProgram(nil, []string{name + "=" + value}).HideKnown(value) == secret.Masked {
			written.Headers[name] = secret.Masked
		}
	}
	if written.Body == given.Body && written.Poison == given.Poison && maps.Equal(written.Headers, given.Headers) {
		return written
	}
	d.amend = func(s *scenario.Scenario) {
		for _, step := range s.Steps {
			feed, _ := step.Do.(scenario.Feed)
			if feed.Body != nil {
				*feed.Body = given.Body
			}
			if feed.Poison != nil {
				*feed.Poison = given.Poison
			}
			for name := range feed.Headers {
				feed.Headers[name] = given.Headers[name]
			}
		}
	}
	if d.out != "" {
		fmt.Fprintf(stderr, "The messages hold a secret. The program gets it, and the written scenarios have %s in its place.\n", secret.Masked)
	}
	return written
}

func (d *drillCall) loadTopology() error {
	sources, _, err := teamfiles.Read(d.brokers, d.load, d.out)
	if err != nil {
		return err
	}
	if err := d.setup.Load(d.broker, sources); err != nil {
		return errors.New(render.Plain(fmt.Sprintf("--load %s: %v", strings.Join(d.load, ", "), err)))
	}
	return nil
}

func placeOf(path string, names []string) int {
	return slices.IndexFunc(names, func(name string) bool { return drill.File(name) == filepath.Base(path) })
}

// advise adds the flags that may help with a program that cannot be tried.
func (d *drillCall) advise(unfit error, drills int) error {
	if _, atStart := errors.AsType[run.NotStarted](unfit); !atStart {
		return unfit
	}
	advice := "--queue names what it reads, and --start-within gives it more time."
	if !d.oneAtATime && drills > 1 {
		advice += " Each drill starts a copy of its own; if two cannot run at once, add --one-at-a-time."
	}
	return fmt.Errorf("%w\n%s", unfit, advice)
}

// chooseTarget checks that the flag names one target, on which a program can be followed.
func (d *drillCall) chooseTarget() error {
	var usable []string
	refusals := map[string]error{}
	traits := map[string]drivers.AppTraits{}
	for _, broker := range d.brokers {
		for _, target := range broker.Targets {
			refusals[target.Name] = errors.New("its driver cannot let a program in")
			if driver, ok := broker.Driver.(drivers.AppDriver); ok {
				traits[target.Name], refusals[target.Name] = driver.SupportsApps(drivers.Cell{Target: target.Name})
			}
			if target.Name == d.setup.Target {
				d.broker = broker
			}
			if refusals[target.Name] == nil {
				usable = append(usable, target.Name)
			}
		}
	}
	choices := "Choose from " + strings.Join(usable, ", ")
	switch refusal, known := refusals[d.setup.Target]; {
	case d.setup.Target == "":
		return fmt.Errorf("drill needs --target. %s", choices)
	case !known:
		return fmt.Errorf("--target takes one target, and %.60q is none. %s", d.setup.Target, choices)
	case refusal != nil:
		return fmt.Errorf("drill cannot run on %s: %w %s", d.setup.Target, refusal, choices)
	}
	d.setup.Traits, d.selection.Targets = traits[d.setup.Target], []string{d.setup.Target}
	return nil
}
