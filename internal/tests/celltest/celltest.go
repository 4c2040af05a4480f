// Package celltest runs short scenarios on a real broker, for the tests of the engine.
package celltest

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Brokers has NATS alone, which boots in milliseconds.
var Brokers = []drivers.Broker{nats.Broker()}

// Cells returns the cells of a scenario, given without its head, on some targets with spaces between them.
func Cells(t *testing.T, target, text string) []run.Cell {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte("format: 1\nid: test\n"+text), Brokers)
	if err != nil {
		t.Fatal(err)
	}
	return run.Matrix([]*scenario.Scenario{s}, Brokers, strings.Fields(target), run.DefaultVersions(Brokers))
}

// Local returns the launcher of local processes.
func Local(t *testing.T) launch.Launcher {
	t.Helper()
	launcher, err := launch.New(launch.Options{Launcher: launch.Local, Progress: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	return launcher
}

// Run returns what each cell saw.
func Run(t *testing.T, launcher launch.Launcher, cells []run.Cell) []facts.Observation {
	t.Helper()
	seen := make([]facts.Observation, len(cells))
	runner := schedule.Runner{Launcher: launcher, Done: func(o run.Record) { seen[o.Index] = o.Seen }}
	if err := runner.Run(t.Context(), cells); err != nil {
		t.Fatal(err)
	}
	return seen
}

// Observe runs a scenario on one target.
func Observe(t *testing.T, target, text string) facts.Observation {
	t.Helper()
	return Run(t, Local(t), Cells(t, target, text))[0]
}

// WantFacts fails unless a cell observed just these facts.
func WantFacts(t *testing.T, seen facts.Observation, want map[string]facts.Value) {
	t.Helper()
	if seen.Status != facts.Observed {
		t.Fatalf("%s: %s", seen.Status, seen.Reason)
	}
	if diff := cmp.Diff(facts.Normalize(want), seen.Facts); diff != "" {
		t.Errorf("facts (-want +got):\n%s", diff)
	}
}

// Events lists those of one kind.
func Events(history facts.History, kind facts.Kind) (events []facts.Event) {
	for event := range history.All() {
		if event.Kind == kind {
			events = append(events, *event)
		}
	}
	return events
}

// WrapSessions has the sessions of a broker's driver pass through a function.
func WrapSessions(broker *drivers.Broker, wrap func(drivers.Session) drivers.Session) {
	broker.Driver = wrapped{broker.Driver, wrap}
}

// wrapped is a real driver whose sessions pass through a function.
type wrapped struct {
	drivers.Driver
	wrap func(drivers.Session) drivers.Session
}

func (w wrapped) Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	session, err := w.Driver.Open(ctx, server, cell, evidence)
	if err != nil {
		return nil, err
	}
	return w.wrap(session), nil
}
