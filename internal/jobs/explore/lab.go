package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// schedulesPerCluster bounds the queues that earlier schedules leave, which every restart must recover.
const schedulesPerCluster = 20

// Lab runs attempts through the runner. Where a broker's servers can take one cell after another, nodes that
// have come through a schedule may serve the next, since a cluster can take longer to boot than a schedule to run.
// It is safe for concurrent use, and the caller must Close it.
type Lab struct {
	Space    Space
	Launcher launch.Launcher
	Describe func(run.Record) report.Result

	mu   sync.Mutex
	idle []*warmCluster
	left error // what could not be removed
}

// warmCluster is a running cluster, and how many schedules it has served.
type warmCluster struct {
	launch.Cluster
	version string
	boot    time.Duration
	served  int
}

// Try is a [Try].
func (l *Lab) Try(ctx context.Context, attempt Attempt) (*Trial, error) {
	text, err := l.Space.Write(attempt.ID, attempt.Schedule)
	if err != nil {
		return nil, err
	}
	s, err := scenario.Parse(attempt.ID+".yaml", text, []drivers.Broker{l.Space.Broker})
	if err != nil {
		return nil, err
	}
	trial, nodes := &Trial{Attempt: attempt}, &lease{lab: l, shared: attempt.Reuse && l.Space.Broker.Recipe.AnyCell}
	runner := run.Runner{Launcher: nodes, Done: func(record run.Record) { trial.Record = record }}
	l.note(runner.Run(ctx, []run.Cell{{Scenario: s, Broker: l.Space.Broker, Target: l.Space.Target, Version: attempt.Version, Upgrade: attempt.Version}}))
	if ctx.Err() != nil {
		nodes.end(false)
		return nil, ctx.Err()
	}
	if trial.Result = l.Describe(trial.Record); nodes.warmCluster != nil {
		trial.Reused, trial.Slow = nodes.warmCluster.served > 1, nodes.warmCluster.boot > l.Space.Promise.Recovery/2
	}
	nodes.end(trial.passed() && len(attempt.damaged()) == 0)
	return trial, nil
}

// errLaunchable ends a start that has got as far as configuring a node.
var errLaunchable = errors.New("the launcher has all that is asked for")

// Prepare learns whether the launcher has a version and the space's faults, and boots nothing. If it may
// choose, it leaves out the faults that the launcher lacks, and says why.
func (l *Lab) Prepare(ctx context.Context, version string, choose bool, say func(string)) error {
	spec := launch.Spec{
		Broker: l.Space.Broker, Version: version, Topology: drivers.Topology{Clusters: []int{l.Space.Nodes}}, Settings: l.Space.Settings, RealDisk: true,
	}
	spec.Broker.Recipe.Configure = func(drivers.Node) (drivers.Setup, error) { return drivers.Setup{}, errLaunchable }
	lacks := func(kinds ...Kind) error {
		if _, err := l.Launcher.Start(ctx, widened(spec, kinds)); !errors.Is(err, errLaunchable) {
			return err
		}
		return nil
	}
	err := lacks(l.Space.Kinds...)
	if _, skipped := errors.AsType[drivers.Skipped](err); skipped && choose && lacks() == nil {
		l.Space.Kinds = slices.DeleteFunc(slices.Clone(l.Space.Kinds), func(kind Kind) bool {
			why := lacks(kind)
			if why != nil && ctx.Err() == nil {
				say(fmt.Sprintf("Leaving out %s. %v", kind, why))
			}
			return why != nil
		})
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrImpossible, err)
	}
	return nil
}

// widened asks for nodes that can bear any schedule of these faults.
func widened(spec launch.Spec, kinds []Kind) launch.Spec {
	spec.Faults, spec.Upgrades = []Kind{facts.Kill, facts.Restart}, []string{spec.Version}
	for _, kind := range kinds {
		if spec.Faults = append(spec.Faults, kind); traitOf(kind).undo != "" {
			spec.Faults = append(spec.Faults, traitOf(kind).undo)
		}
	}
	return spec
}

// take returns idle nodes of a version, or nil.
func (l *Lab) take(version string) *warmCluster {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.idle, func(v *warmCluster) bool { return v.version == version })
	if i < 0 {
		return nil
	}
	v := l.idle[i]
	l.idle = slices.Delete(l.idle, i, i+1)
	return v
}

func (l *Lab) takeBack(v *warmCluster, sound bool) {
	if !sound || v.served >= schedulesPerCluster || v.Trouble() != nil || len(v.Server().Nodes.Up()) < l.Space.Nodes {
		l.note(v.Stop())
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, v)
}

func (l *Lab) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.left = errors.Join(l.left, err)
}

// Close removes the idle nodes, once no attempt runs. The error says what could not be removed, now or earlier.
func (l *Lab) Close() error {
	var removals sync.WaitGroup
	for _, v := range l.idle {
		removals.Go(func() { l.note(v.Stop()) })
	}
	removals.Wait()
	l.idle = nil
	return l.left
}

// lease is the launcher of one attempt. The runner's Stop leaves its nodes running, until the attempt has been judged.
type lease struct {
	lab         *Lab
	shared      bool // the nodes may serve other attempts, before and after
	warmCluster *warmCluster
}

func (o *lease) Start(ctx context.Context, spec launch.Spec) (launch.Cluster, error) {
	o.end(false) // the runner asks again only after trouble
	if o.shared {
		if spec = widened(spec, o.lab.Space.Kinds); !spec.Fresh {
			o.warmCluster = o.lab.take(spec.Version)
		}
	}
	if o.warmCluster == nil {
		began := time.Now()
		cluster, err := o.lab.Launcher.Start(ctx, spec)
		if err != nil {
			return nil, err
		}
		o.warmCluster = &warmCluster{Cluster: cluster, version: spec.Version, boot: time.Since(began)}
	}
	o.warmCluster.served++
	return leasedCluster{o.warmCluster.Cluster}, nil
}

func (o *lease) end(sound bool) {
	if o.warmCluster != nil {
		o.lab.takeBack(o.warmCluster, sound && o.shared)
		o.warmCluster = nil
	}
}

type leasedCluster struct{ launch.Cluster }

func (leasedCluster) Stop() error { return nil }
