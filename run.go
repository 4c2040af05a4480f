package brokerlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/jobs"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
)

// Options say what [Run] runs. Only Brokers is required. The others stand for the arguments and flags of
// "brokerlab compare", have their defaults, and go by the flags' names in errors.
type Options struct {
	Brokers []drivers.Broker // such as nats.Broker() and rabbitmq.Broker()

	Scenarios []string // ids, files and folders; none is the catalogue, less the tags fault, cluster, cost and slow
	Targets   []string // of targets or brokers; none is all
	Tags      []string // a scenario needs any one of them
	All       bool     // take the catalogue's fault, cluster, cost and slow scenarios too
	Set       []string // each replaces a list of a matrix, as in "prefetch=5,50"

	Versions map[string][]string // by Broker.Name; a broker with no entry runs at its default version
	Launcher string              // "auto", "docker", "local", or "attach" with the URLs in the environment
	Repeat   int                 // how often to run each cell; 0 is once

	Baseline string // a baseline or report file that behaviour must not differ from
	Accept   string // a file of reviewed changes

	Out string    // a folder for report.html, report.json, junit.xml and summary.md
	Log io.Writer // takes all that the command would print, such as a test's Output(); nil drops it
}

// Run does what "brokerlab compare" does, and has removed its brokers by the time that it returns. It
// handles no signal and never exits. Several calls may run at once.
//
// An error means a wrong option or file, an Out that cannot be written, or that ctx has ended; the report is
// then nil. A broker that behaves unexpectedly or cannot start is no error: see [Report.ExitCode].
func Run(ctx context.Context, options Options) (*Report, error) {
	if err := checkBrokers(options.Brokers, options.Versions); err != nil {
		return nil, err
	}
	if options.Log == nil {
		options.Log = io.Discard
	}
	result, err := lab.Run(ctx, lab.Request{
		Brokers:   options.Brokers,
		Selection: catalogue.Selection{Names: options.Scenarios, Targets: options.Targets, Tags: options.Tags, All: options.All, Set: options.Set},
		Versions:  options.Versions, Launch: lab.Launch{Launcher: options.Launcher}, Repeat: cmp.Or(options.Repeat, 1),
		Baseline: options.Baseline, Accept: options.Accept,
		Out: options.Out, Inputs: options.Scenarios, Leads: jobs.Leads(options.Brokers), Stdout: options.Log, Stderr: options.Log,
	})
	switch {
	case errors.Is(err, lab.ErrInterrupted):
		return nil, fmt.Errorf("%w: %w", err, ctx.Err())
	case err != nil:
		return nil, err
	}
	return newReport(result.Report, cli.ExitCode(result.Outcome)), nil
}

func checkBrokers(brokers []drivers.Broker, versions map[string][]string) error {
	if len(brokers) == 0 {
		return errors.New("no broker is given; list at least one in Brokers")
	}
	var names []string
	for i, broker := range brokers {
		switch {
		case broker.Name == "" || broker.Driver == nil:
			return fmt.Errorf("entry %d of Brokers needs a Name and a Driver", i)
		case slices.Contains(names, broker.Name):
			return fmt.Errorf("the broker %q is in Brokers twice; to run several versions, list them in Versions", broker.Name)
		}
		names = append(names, broker.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("the broker %q is in Versions, but not in Brokers%s", name, yamlfile.Choices(name, names))
		}
	}
	return nil
}
