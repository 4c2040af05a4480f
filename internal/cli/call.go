package cli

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
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Call is a call of compare from Go. A zero value leaves its flag at the default.
type Call struct {
	Names, Targets, Tags, Set       []string
	All                             bool
	Versions                        map[string][]string // by broker
	Repeat                          int
	Launcher, Baseline, Accept, Out string
}

// Compare does what the command compare does, and prints both results and progress to out. It returns the
// report with its exit code, or else an error. Unlike [Run], it leaves nothing running when it returns.
func Compare(ctx context.Context, brokers []drivers.Broker, call Call, out io.Writer) (*report.Report, int, error) {
	if err := checkBrokers(brokers, call.Versions); err != nil {
		return nil, 0, err
	}
	c := (&app{brokers: brokers}).newCompareCall()
	c.cmd.SetOut(out)
	c.cmd.SetErr(out)
	c.take(call)
	r, err := c.run(ctx)
	switch exit, isExit := errors.AsType[exitError](err); {
	case err == nil:
		return r, exitOK, nil
	case isExit && exit.cause == nil:
		return r, exit.code, nil
	case errors.Is(err, errInterrupted):
		return nil, 0, fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return nil, 0, err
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

// take sets the flags, so that a call from Go has the checks and the defaults of the command line.
func (c *compareCall) take(call Call) {
	c.selection.Names, c.selection.Targets, c.selection.Tags, c.selection.All = call.Names, call.Targets, call.Tags, call.All
	c.selection.Set, c.inputs = call.Set, call.Names
	c.out, c.review.baselinePath, c.review.acceptPath = call.Out, call.Baseline, call.Accept
	for broker, versions := range call.Versions {
		*c.versions[broker], c.cmd.Flags().Lookup(broker).Changed = versions, true
	}
	c.launch.launcher, c.repeat = cmp.Or(call.Launcher, c.launch.launcher), cmp.Or(call.Repeat, c.repeat)
}
