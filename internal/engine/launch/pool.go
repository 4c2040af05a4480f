package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	// cellsPerBroker bounds what piles up on a kept broker, since a driver may leave each cell's namespace
	// behind. It is somewhat more than one run of the catalogue puts on a broker.
	cellsPerBroker = 300
	// probeLimit is the silence that would spoil a cell, and so rules a kept broker out.
	probeLimit = 5 * time.Second
)

// Pool is a Launcher that keeps a broker running when it is stopped, and hands it to a later Start that asks
// for the same one. A broker serves one Start at a time. The caller must Close the pool.
type Pool struct {
	launcher Launcher
	size     int
	progress func(string)

	mu     sync.Mutex
	idle   []*kept // the one that has waited longest comes first
	failed error   // of removing a broker that no caller was waiting for
}

// NewPool keeps at most size idle brokers. It tells progress why it replaces one.
func NewPool(launcher Launcher, size int, progress func(string)) *Pool {
	return &Pool{launcher: launcher, size: size, progress: progress}
}

// kept is a broker that goes back to its pool.
type kept struct {
	Cluster
	key   string
	cells int // that it has been given
}

// keepable rules out settings, as they can limit the whole server: the queues that earlier runs left would
// count against such a limit, and change the facts.
func (s Spec) keepable() bool {
	return s.Broker.Recipe.AnyCell && s.quick() && !s.Timed && len(s.Settings) == 0
}

// Start takes a kept broker if it has a sound one, and else boots one.
func (p *Pool) Start(ctx context.Context, spec Spec) (Cluster, error) {
	if spec.Timed {
		p.trim(0)
	}
	if !spec.keepable() {
		return p.launcher.Start(ctx, spec)
	}
	// A recipe may turn more on for cells that load a team's topology.
	loads := slices.ContainsFunc(spec.Cells, func(cell drivers.Cell) bool { return len(cell.Plan.Loads) > 0 })
	key := fmt.Sprint(spec.Broker.Name, " ", spec.Version, spec.Topology, loads)
	broker := p.take(key)
	if broker != nil {
		if why := broker.unfit(ctx, spec); why != nil {
			if p.remove(broker); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			cause, _, _ := strings.Cut(why.Error(), "; its log:")
			p.progress(fmt.Sprintf("Replacing %s %s: %s", spec.Broker.Title, broker.Server().Version, cause))
			broker = nil
		}
	}
	if broker == nil {
		cluster, err := p.launcher.Start(ctx, spec)
		if err != nil || cluster.Server().Attached != nil {
			return cluster, err
		}
		broker = &kept{Cluster: cluster, key: key}
	}
	broker.cells += len(spec.Cells)
	return &lease{Cluster: broker.Cluster, giveBack: sync.OnceFunc(func() { p.keep(broker) })}, nil
}

func (k *kept) unfit(ctx context.Context, spec Spec) error {
	if err := k.Trouble(); err != nil {
		return err
	}
	switch {
	case spec.Fresh:
		return errors.New("cells were spoiled on it")
	case k.cells >= cellsPerBroker:
		return fmt.Errorf("it holds what %d cells have left", k.cells)
	}
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if err := k.Probe(ctx); err != nil {
		return fmt.Errorf("it does not answer: %w", err)
	}
	return nil
}

func (p *Pool) take(key string) *kept {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(k *kept) bool { return k.key == key })
	if i < 0 {
		return nil
	}
	broker := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return broker
}

func (p *Pool) keep(broker *kept) {
	p.mu.Lock()
	p.idle = append(p.idle, broker)
	p.mu.Unlock()
	p.trim(p.size)
}

// trim removes the brokers that have waited longest, until size are left.
func (p *Pool) trim(size int) {
	p.mu.Lock()
	excess := max(0, len(p.idle)-size)
	surplus := slices.Clone(p.idle[:excess])
	p.idle = slices.Delete(p.idle, 0, excess)
	p.mu.Unlock()

	var removals sync.WaitGroup
	for _, broker := range surplus {
		removals.Go(func() { p.remove(broker) })
	}
	removals.Wait()
}

func (p *Pool) remove(broker *kept) {
	err := broker.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = errors.Join(p.failed, err)
}

// Close removes the kept brokers, once every Cluster has been stopped. The error says what could not be
// removed, now or earlier.
func (p *Pool) Close() error {
	p.trim(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed
}

// lease is one use of a kept broker.
type lease struct {
	Cluster
	giveBack func()
}

func (l *lease) Stop() error {
	l.giveBack()
	return nil
}
