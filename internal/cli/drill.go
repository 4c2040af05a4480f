package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/drill"
	"github.com/brokerlab/brokerlab/internal/render"
	"github.com/brokerlab/brokerlab/internal/run"
	"github.com/brokerlab/brokerlab/internal/scenario"
	"github.com/brokerlab/brokerlab/internal/secret"
	"github.com/brokerlab/brokerlab/internal/teamfiles"
)

const (
	defaultQueue = "jobs"
	maxPatience  = time.Hour
)

// drillCall is one call of drill.
type drillCall struct {
	*compareCall
	setup      drill.Setup
	broker     drivers.Broker // of the target
	load       []string
	only       []string
	oneAtATime bool
}

func (a *app) drillCommand() *cobra.Command {
	d := &drillCall{compareCall: a.newCompareCall()}
	cmd := &cobra.Command{
		Use:   "drill --target TARGET [flags] -- COMMAND...",
		Short: "Put your own worker through resets, restarts, signals and a bad body",
		Long: `Put your own worker, in any language, through these drills against a real broker:
` + strings.Join(drill.Names(), ", ") + `.

The command is run with no shell, and started again when it exits. It gets AMQP_URL or NATS_URL, QUEUE, and on
JetStream STREAM and CONSUMER. In its arguments {url}, {host}, {port}, {user}, {password}, {vhost}, {queue},
{stream} and {consumer} are filled in. It reaches the broker through a relay, which reads its deliveries and acks.

Exits 1 when a drill fails; 2 on a wrong call, or a program that cannot be tried at all; 3 when none fails,
but the lab could not tell.`,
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
	flags.StringVar(&d.setup.Body, "body", `{"n": {n}}`, "the `TEXT` of a message, with {n} for its number")
	flags.StringVar(&d.setup.Done, "done", "", "a `REGEX` for the lines of its output that say that a message is finished, with the number as the first group")
	flags.StringSliceVar(&d.only, "only", nil, "run only the drills with these `NAMES`")
	flags.DurationVar(&d.setup.Patience, "patience", scenario.DefaultPatience, "how long it has to come through each drill")
	flags.BoolVar(&d.oneAtATime, "one-at-a-time", false, "never run two copies of the program at once, as when it listens on a fixed port")
	allowAnyText(cmd, "body", "done")
	d.shareFlags(cmd, "out", "histories", "repeat", "verbose")
	return cmd
}

func (d *drillCall) run(cmd *cobra.Command, command []string) error {
	if cmd.ArgsLenAtDash() != 0 || len(command) == 0 {
		return errors.New("drill needs the worker's command, with -- before it, as in: brokerlab drill --target TARGET -- python3 worker.py")
	}
	program, programErr := newProgram(command)
	names, namesErr := drill.Choose(d.only)
	err := d.chooseTarget()
	if err == nil && d.load != nil {
		err = d.loadTopology()
	}
	if err := errors.Join(err, d.checkSetup(), namesErr, programErr); err != nil {
		return err
	}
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
	if err := d.checkOut(nil); err != nil {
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
	d.apps.programs = map[string]*run.Program{d.setup.App(): program}
	r, verdict, err := d.runQuietly(ctx, cmd.ErrOrStderr(), paths)
	switch {
	case r == nil && ctx.Err() != nil && cmd.Context().Err() == nil:
		return d.advise(context.Cause(ctx), len(names))
	case r != nil:
		d.setup.Summarize(cmd.OutOrStdout(), r)
		for _, line := range leftOut {
			fmt.Fprintln(cmd.OutOrStdout(), line)
		}
	}
	return cmp.Or(err, verdict)
}

// setupToWrite has no secret in its body. The program still gets the body as it was given.
func (d *drillCall) setupToWrite(stderr io.Writer, program *run.Program) drill.Setup {
	written := d.setup
	if written.Body = program.Secrets.Certain().Hide(d.setup.Body); written.Body == d.setup.Body {
		return written
	}
	d.amend = func(s *scenario.Scenario) {
		for _, step := range s.Steps {
			if publish, ok := step.Do.(scenario.Publish); ok && publish.Body != nil && *publish.Body == written.Body {
				*publish.Body = d.setup.Body
			}
		}
	}
	if d.out != "" {
		fmt.Fprintf(stderr, "--body holds a secret. The program gets it, and the written scenarios have %s in its place.\n", secret.Masked)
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
	if strings.Contains(unfit.Error(), "--done") {
		return unfit
	}
	advice := "--queue, --topic and --body say what it expects, and --patience gives it more time."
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

// checkSetup fills in the defaults, and finds the mistakes that would else show as those of a written scenario.
func (d *drillCall) checkSetup() error {
	s := &d.setup
	s.Queue = cmp.Or(s.Queue, defaultQueue)
	s.Topic = cmp.Or(s.Topic, strings.ReplaceAll(s.Queue, "/", "."))
	var mistakes []error
	mistake := func(format string, args ...any) { mistakes = append(mistakes, fmt.Errorf(format, args...)) }
	if err := scenario.CheckWord(s.Queue); err != nil {
		mistake("--queue: %w", err)
	} else if err := scenario.CheckWord(s.Topic); err != nil {
		mistake("--topic: %w", err)
	} else if strings.ContainsAny(s.Topic, "*>#{},") {
		mistake("--topic is what messages are sent to, so it can have no wildcard, brace or comma, as %q has", s.Topic)
	}
	if !utf8.ValidString(s.Body + s.Done) {
		mistake("--body and --done take UTF-8 text")
	}
	if _, err := scenario.CompileDone(s.Done); s.Done != "" && err != nil {
		mistake("--done: %w", err)
	}
	if s.Patience < time.Second || s.Patience > maxPatience {
		mistake("--patience must be from 1s to 1h, not %v", s.Patience)
	}
	return errors.Join(mistakes...)
}
