package explore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// mutant is a driver that loses one message once its nodes have had one fault, and later another. It learns
// of faults by standing in front of the launcher too.
type mutant struct {
	drivers.Driver
	launch.Launcher
	first, second Kind
	clusters      sync.Map // by the password, which each has its own of
}

type watchedCluster struct {
	launch.Cluster
	*mutant
	hadFirst, hadBoth atomic.Bool
}

func (m *mutant) Start(ctx context.Context, spec launch.Spec) (launch.Cluster, error) {
	inner, err := m.Launcher.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	c := &watchedCluster{Cluster: inner, mutant: m}
	m.clusters.Store(inner.Server().Password, c)
	return c, nil
}

func (c *watchedCluster) Apply(ctx context.Context, order launch.Order) error {
	c.hadBoth.CompareAndSwap(false, order.Fault == c.second && c.hadFirst.Load())
	c.hadFirst.CompareAndSwap(false, order.Fault == c.first)
	return c.Cluster.Apply(ctx, order)
}

func (m *mutant) Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	inner, err := m.Driver.Open(ctx, server, cell, evidence)
	cluster, _ := m.clusters.Load(server.Password)
	return &losingSession{Session: inner, cluster: cluster.(*watchedCluster)}, err
}

type losingSession struct {
	drivers.Session
	cluster *watchedCluster
	lost    atomic.Bool
}

func (s *losingSession) Extras() drivers.SessionExtras {
	return drivers.ExtrasOf[drivers.SessionExtras](s.Session)
}

func (s *losingSession) Publisher(ctx context.Context, publishing drivers.Publishing) (drivers.Publisher, error) {
	inner, err := s.Session.Publisher(ctx, publishing)
	return losingPublisher{inner, s}, err
}

type losingPublisher struct {
	drivers.Publisher
	session *losingSession
}

func (p losingPublisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	if !p.session.cluster.hadBoth.Load() || p.session.lost.Swap(true) {
		return p.Publisher.Publish(ctx, batch, outcomes)
	}
	outcomes[0] = drivers.Outcome{Result: drivers.Confirmed, Routed: []string{queue}}
	if len(batch) == 1 {
		return nil
	}
	return p.Publisher.Publish(ctx, batch[1:], outcomes[1:])
}

func runnerOf(t *testing.T, space Space, launcher launch.Launcher) *Runner {
	t.Helper()
	runner := &Runner{Space: space, Pool: lab.NewPool(launcher, 8, func(line string) { t.Log(line) }), Describe: func(o run.Record) report.Result {
		return report.NewResult(o.Cell.Scenario, o.Cell.Target, o.Cell.Version, o.Seen)
	}}
	t.Cleanup(func() {
		if err := runner.Pool.Close(); err != nil {
			t.Error(err)
		}
	})
	return runner
}

func localLauncher(t *testing.T) launch.Launcher {
	t.Helper()
	launcher, err := launch.New(launch.Options{Launcher: launch.Local})
	if err != nil {
		t.Fatal(err)
	}
	return launcher
}

func TestThePairOfFaultsThatAMutantNeedsIsFound(t *testing.T) {
	t.Parallel()
	space := spaceOf(t, jetStream, 1, "kill", "pause", "upgrade")
	m := &mutant{Driver: space.Broker.Driver, Launcher: localLauncher(t), first: facts.Pause, second: facts.Kill}
	space.Broker.Driver = m
	s := searchOf(space, 6, runnerOf(t, space, m).Try)
	s.Jobs, s.Say = 5, func(line string) { t.Log(line) }
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := headlinesOf(s); !slices.Equal(got, []string{"Confirmed messages are lost after pause, kill"}) {
		t.Fatalf("found %q", got)
	}
	if f := s.Findings[0]; f.Began <= 2 || f.Recurred != lastRepeats || f.Trial.Result.Facts["lost"] != 1 || s.Passed == 0 {
		t.Errorf("%d passed; the finding began with %d faults, and lost %v. %s", s.Passed, f.Began, f.Trial.Result.Facts["lost"], f.Recurrence())
	}
}
