// Package cli is brokerlab's command line. It reads flags, calls the lab or a job, and picks the exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/lab"
)

// The exit codes.
const (
	exitOK        = 0
	exitDiffers   = 1 // behaviour differs from an expectation, from the baseline, or between repeats
	exitWrongCall = 2 // a wrong call or file, or output that cannot be written
	exitCannotSay = 3 // nothing differs, but the lab could not tell
)

// exitError ends a command with a code. Any other error is a wrong call or file, but for a [lab.CannotTell].
type exitError struct {
	code  int
	cause error // nil when the output has said it all
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// ExitCode is what a command with this outcome exits with.
func ExitCode(outcome lab.Outcome) int {
	return map[lab.Outcome]int{lab.Passed: exitOK, lab.Differs: exitDiffers, lab.Inconclusive: exitCannotSay}[outcome]
}

// exitOf returns what a command ends with, from what its job returned.
func exitOf(outcome lab.Outcome, err error) error {
	if outcome == lab.Passed {
		return err
	}
	return exitError{ExitCode(outcome), err}
}

// app is what the commands share.
type app struct {
	brokers   []drivers.Broker
	stdout    *output
	finishing sync.Mutex // see mustFinish
}

// Run runs one command line, and returns its exit code. Results go to stdout, progress to stderr.
// Once ctx has ended it may return while the command still runs, so the caller must then exit.
func Run(ctx context.Context, brokers []drivers.Broker, args []string, stdout, stderr io.Writer) int {
	a := &app{brokers: brokers, stdout: &output{w: stdout}}
	exit := a.untilInterrupted(ctx, func() exitError { return a.stdout.amend(a.execute(ctx, args, stderr)) })
	if exit.cause != nil {
		fmt.Fprintln(stderr, exit.cause)
	}
	return exit.code
}

func (a *app) execute(ctx context.Context, args []string, stderr io.Writer) exitError {
	args, hidden := hideURLs(args)
	root := &cobra.Command{
		Use:           "brokerlab",
		Short:         "Ask one question of several real message brokers, and see what each one does",
		Version:       lab.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,

		PersistentPreRunE: hidden.restore,
	}
	for _, job := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Ask the brokers", []*cobra.Command{a.compareCommand(), a.bisectCommand(), a.exploreCommand(), a.decideCommand()}},
		{"Try your own topology or worker", []*cobra.Command{a.inspectCommand(), a.drillCommand()}},
		{"Write scenarios", a.authoringCommands()},
		{"Work on finished reports", []*cobra.Command{diffCommand(), baselineCommand(), a.mergeCommand(), a.judgeCommand(), a.renderCommand()}},
		{"Look after this machine", a.machineCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: job.title, Title: job.title + ":"})
		for _, command := range job.commands {
			command.GroupID = job.title
			root.AddCommand(command)
		}
	}
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitError{code: exitOK}
	}
	exit := exitError{code: exitWrongCall, cause: err}
	if _, ok := errors.AsType[lab.CannotTell](err); ok {
		exit.code = exitCannotSay
	}
	errors.As(err, &exit)
	return exit
}
