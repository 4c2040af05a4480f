package launch

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// keepableNATS can be kept because every Start names the same cell. It boots far sooner than RabbitMQ.
func keepableNATS(change func(*Spec)) Spec {
	spec := natsSpec()
	spec.Broker.Recipe.AnyCell = true
	if change != nil {
		change(&spec)
	}
	return spec
}

func newPool(t *testing.T, size int) *Pool {
	t.Helper()
	l, err := New(Options{Launcher: Local})
	must(t, err)
	pool := NewPool(l, size, func(line string) { t.Log(line) })
	t.Cleanup(func() { must(t, pool.Close()) })
	return pool
}

// use starts a broker and stops it, and returns the one that served.
func use(t *testing.T, pool *Pool, spec Spec) *cluster {
	t.Helper()
	c, err := pool.Start(t.Context(), spec)
	must(t, err)
	must(t, c.Probe(t.Context()))
	must(t, c.Stop())
	if lent, ok := c.(*lease); ok {
		c = lent.Cluster
	}
	return c.(*cluster)
}

func stopped(c *cluster) bool { return c.life.Err() != nil }

func TestPoolKeepsOnlyWhatIsSafeToUseAgain(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Spec){
		"no opt-in": func(s *Spec) { s.Broker.Recipe.AnyCell = false },
		"faults":    func(s *Spec) { s.Faults, s.RealDisk = []facts.FaultKind{facts.Kill}, true },
		"cost":      func(s *Spec) { s.Timed, s.RealDisk = true, true },
		"settings":  func(s *Spec) { s.Settings = drivers.Native{"max_connections": 99} },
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
	nodes := func(n int) Spec { return keepableNATS(func(s *Spec) { s.Topology.Clusters = []int{n} }) }
	one, two := use(t, pool, nodes(1)), use(t, pool, nodes(2))
	if one == two || use(t, pool, nodes(1)) != one {
		t.Error("each topology must have a kept broker of its own")
	}
	three := use(t, pool, nodes(3))
	if stopped(one) || !stopped(two) {
		t.Error("the broker that has waited longest must make room")
	}
	if must(t, pool.Close()); !stopped(one) || !stopped(three) {
		t.Error("Close left a broker running")
	}
}

func TestPoolReplacesABrokerThatIsUnfit(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*Pool, *cluster, *Spec){
		"dead": func(_ *Pool, c *cluster, _ *Spec) { c.node(1).instance.(*localNode).end() },
		"hung": func(_ *Pool, c *cluster, _ *Spec) { must(t, c.node(1).instance.signal(t.Context(), sigPause)) },
		"alarm": func(_ *Pool, c *cluster, _ *Spec) {
			_, err := c.node(1).log.Write([]byte("JetStream out of resources\n"))
			must(t, err)
		},
		"spoiled cells": func(_ *Pool, _ *cluster, next *Spec) { next.Fresh = true },
		"full": func(pool *Pool, _ *cluster, _ *Spec) {
			use(t, pool, keepableNATS(func(s *Spec) { s.Cells = make([]drivers.Cell, cellsPerBroker) }))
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
