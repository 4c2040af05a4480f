package brokerlab

import (
	"context"
	"io"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/cli"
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
	if options.Log == nil {
		options.Log = io.Discard
	}
	whole, exitCode, err := cli.Compare(ctx, options.Brokers, cli.Call{
		Names: options.Scenarios, Targets: options.Targets, Tags: options.Tags, All: options.All, Set: options.Set,
		Versions: options.Versions, Launcher: options.Launcher, Repeat: options.Repeat,
		Baseline: options.Baseline, Accept: options.Accept, Out: options.Out,
	}, options.Log)
	if err != nil {
		return nil, err
	}
	return newReport(whole, exitCode), nil
}
