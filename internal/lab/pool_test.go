//go:build unix

package lab

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// keepableNATS can be kept because every Start names the same cell. It boots far sooner than RabbitMQ.
func keepableNATS(change func(*launch.Spec)) launch.Spec {
	spec := launch.Spec{Broker: nats.Broker(), Cells: []drivers.Cell{{Name: "cell-1"}}}
	spec.Broker.Recipe.AnyCell = true
	if change != nil {
		change(&spec)
	}
	return spec
}

// observed is a real broker, of which a test can see whether it was stopped, and signal the process.
type observed struct {
	launch.Cluster
	pidFile string
	stopped atomic.Bool
}

func (o *observed) Stop() error {
	o.stopped.Store(true)
	return o.Cluster.Stop()
}

func (o *observed) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	pid := testkit.Must(strconv.Atoi(string(testkit.Must(os.ReadFile(o.pidFile))(t))))(t)
	testkit.Check(t, syscall.Kill(pid, signal))
}

func (o *observed) awaitTrouble(t *testing.T) {
	t.Helper()
	testkit.Check(t, poll.Until(t.Context(), poll.Doubling(time.Millisecond, 50*time.Millisecond), func() (bool, error) { return o.Trouble() != nil, nil }))
}

type observer struct {
	launch.Launcher
	t *testing.T
}

func (o observer) Start(ctx context.Context, spec launch.Spec) (launch.Cluster, error) {
	pidFile, configure := filepath.Join(o.t.TempDir(), "pid"), spec.Broker.Recipe.Configure
	spec.Broker.Recipe.Configure = func(node drivers.Node) (drivers.Setup, error) {
		setup, err := configure(node)
		setup.Args = append(setup.Args, "--pid", pidFile)
		return setup, err
	}
	spec.Broker.Recipe.Alarms = []string{"Reloaded server configuration"} // which SIGHUP brings about
	cluster, err := o.Launcher.Start(ctx, spec)
	return &observed{Cluster: cluster, pidFile: pidFile}, err
}

func newPool(t *testing.T, size int) *Pool {
	t.Helper()
	local := testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(t)
	pool := NewPool(observer{local, t}, size, func(line string) { t.Log(line) })
	t.Cleanup(func() { testkit.Check(t, pool.Close()) })
	return pool
}

// use starts a broker and stops it, and returns the one that served.
func use(t *testing.T, pool *Pool, spec launch.Spec) *observed {
	t.Helper()
	c := testkit.Must(pool.Start(t.Context(), spec))(t)
	testkit.Check(t, c.Probe(t.Context()))
	testkit.Check(t, c.Stop())
	if kept, ok := c.(lent); ok {
		c = kept.Cluster
	}
	return c.(*observed)
}

func stopped(o *observed) bool { return o.stopped.Load() }

func TestPoolKeepsOnlyWhatIsSafeToUseAgain(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*launch.Spec){
		"no opt-in": func(s *launch.Spec) { s.Broker.Recipe.AnyCell = false },
		"faults":    func(s *launch.Spec) { s.Faults, s.RealDisk = []facts.FaultKind{facts.Kill}, true },
		"cost":      func(s *launch.Spec) { s.Timed, s.RealDisk = true, true },
		"settings":  func(s *launch.Spec) { s.Settings = drivers.Native{"max_connections": 99} },
	} {
		pool := newPool(t, 2)
		plain := use(t, pool, keepableNATS(nil))
		if other := use(t, pool, keepableNATS(change)); other == plain || !stopped(other) {
			t.Errorf("%s: the broker was a kept one, or is kept", name)
		}
		if stopped(plain) != (name == "cost") {
			t.Errorf("%s: an idle broker must go when cost is measured, and only then", name)
		}
	}
}

func TestPoolIsBounded(t *testing.T) {
	t.Parallel()
	pool := newPool(t, 2)
	nodes := func(n int) launch.Spec { return keepableNATS(func(s *launch.Spec) { s.Topology.Clusters = []int{n} }) }
	one, two := use(t, pool, nodes(1)), use(t, pool, nodes(2))
	if one == two || use(t, pool, nodes(1)) != one {
		t.Error("each topology must have a kept broker of its own")
	}
	three := use(t, pool, nodes(3))
	if stopped(one) || !stopped(two) {
		t.Error("the broker that has waited longest must make room")
	}
	testkit.Check(t, pool.Close())
	if !stopped(one) || !stopped(three) {
		t.Error("Close left a broker running")
	}
}

func TestPoolReplacesABrokerThatIsUnfit(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*Pool, *observed, *launch.Spec){
		"dead": func(_ *Pool, c *observed, _ *launch.Spec) {
			c.signal(t, syscall.SIGKILL)
			c.awaitTrouble(t)
		},
		"hung": func(_ *Pool, c *observed, _ *launch.Spec) { c.signal(t, syscall.SIGSTOP) },
		"alarm": func(_ *Pool, c *observed, _ *launch.Spec) {
			c.signal(t, syscall.SIGHUP)
			c.awaitTrouble(t)
		},
		"spoiled cells": func(_ *Pool, _ *observed, next *launch.Spec) { next.Fresh = true },
		"full": func(pool *Pool, _ *observed, _ *launch.Spec) {
			use(t, pool, keepableNATS(func(s *launch.Spec) { s.Cells = make([]drivers.Cell, cellsPerBroker) }))
		},
	} {
		pool, next := newPool(t, 2), keepableNATS(nil)
		first := use(t, pool, next)
		spoil(pool, first, &next)
		if use(t, pool, next) == first || !stopped(first) {
			t.Errorf("%s: the broker was not replaced", name)
		}
	}
}
