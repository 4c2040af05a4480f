package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// exitLimit covers a graceful shutdown, which may hand work over to other nodes.
	exitLimit = 2 * time.Minute
	// A node counts as silent after silenceFactor times what the same probe took when it worked,
	// and no sooner than minSilence.
	silenceFactor = 5
	minSilence    = 500 * time.Millisecond
)

// fault says which nodes a Fault can be done to, and how.
type fault struct {
	fits func(node) bool
	need string          // fits, in words
	all  func(node) bool // the nodes that node 0 stands for; nil if one must be named
	do   func(c *cluster, ctx context.Context, numbers []int, version string) error
}

func is(s state) func(node) bool { return func(n node) bool { return n.state == s } }
func isCut(n node) bool          { return n.cut }
func hasRun(n node) bool         { return n.state != late }

var faults = map[Fault]fault{
	Kill:      {node.alive, "a live node", nil, each((*cluster).kill)},
	Restart:   {hasRun, "a node that has joined", is(down), (*cluster).restart},
	Pause:     {is(running), "a running node", nil, each((*cluster).pause)},
	Resume:    {is(paused), "a paused node", is(paused), each((*cluster).resume)},
	Partition: {node.up, "a running node that is not cut off", nil, each((*cluster).partition)},
	Heal:      {isCut, "a node that is cut off", isCut, (*cluster).heal},
	Upgrade:   {node.up, "a running node that is not cut off", nil, (*cluster).upgrade},
	Join:      {is(late), "a late node that has not joined", is(late), (*cluster).restart},
}

// Known reports whether the launcher has such a fault.
func (f Fault) Known() bool { return faults[f].do != nil }

func each(do func(*cluster, context.Context, int) error) func(*cluster, context.Context, []int, string) error {
	return func(c *cluster, ctx context.Context, numbers []int, _ string) error {
		for _, number := range numbers {
			if err := do(c, ctx, number); err != nil {
				return fmt.Errorf("%s: %w", c.name(number), err)
			}
		}
		return nil
	}
}

func (c *cluster) Apply(ctx context.Context, kind Fault, number int, version string) error {
	c.working.Lock()
	defer c.working.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	f, known := faults[kind]
	if !known || !slices.Contains(c.spec.Faults, kind) {
		return fmt.Errorf("the broker was not started for the fault %q", kind)
	}
	// A fault would hide a death that came before it.
	if err := c.Trouble(); err != nil {
		return err
	}
	numbers := []int{number}
	switch {
	case number == 0 && f.all != nil:
		if numbers = c.where(f.all); len(numbers) == 0 {
			return fmt.Errorf("%s: there is no node to do it to", kind)
		}
	case number < 1 || number > len(c.nodes):
		return fmt.Errorf("%s: there is no node %d", kind, number)
	case !f.fits(c.node(number)):
		return fmt.Errorf("%s needs %s, and node %d is not one", kind, f.need, number)
	}
	if err := f.do(c, ctx, numbers, version); err != nil {
		return fmt.Errorf("%s did not take hold: %w", kind, err)
	}
	return nil
}

func (c *cluster) kill(ctx context.Context, number int) error {
	return c.stopNode(ctx, number, sigKill)
}

func (c *cluster) stopNode(ctx context.Context, number int, s signal) error {
	c.update(number, func(n *node) { n.state = down })
	n := c.node(number)
	if err := n.instance.signal(ctx, s); err != nil {
		return err
	}
	select {
	case <-n.instance.exited():
	case <-time.After(exitLimit):
		return n.log.after(fmt.Errorf("it still runs after %s", exitLimit))
	case <-ctx.Done():
		return ctx.Err()
	}
	// A wrapper script can die and leave its server running.
	return silent(ctx, 0, c.handshake(number))
}

func (c *cluster) restart(ctx context.Context, numbers []int, _ string) error {
	for _, number := range numbers {
		if n := c.node(number); n.instance != nil && !hasExited(n.instance) {
			if err := c.kill(ctx, number); err != nil {
				return err
			}
		}
	}
	if err := c.start(ctx, numbers); err != nil {
		return err
	}
	return c.awaitFormed(ctx, bootLimit)
}

func (c *cluster) upgrade(ctx context.Context, numbers []int, version string) error {
	if !slices.Contains(c.spec.Upgrades, version) {
		return fmt.Errorf("version %q was not fetched when the broker was started", version)
	}
	if err := c.stopNode(ctx, numbers[0], sigTerminate); err != nil {
		return err
	}
	c.update(numbers[0], func(n *node) { n.version = version })
	if err := c.restart(ctx, numbers, version); err != nil {
		return err
	}
	clustering := c.spec.Broker.Recipe.Clustering
	if len(c.nodes) == 1 || clustering.CaughtUp == nil || len(c.Up()) < len(c.where(hasRun)) {
		return nil // with a node missing, its replicas cannot catch up
	}
	if err := repeat(ctx, exitLimit, func(ctx context.Context) error { return clustering.CaughtUp(ctx, c.Server()) }); err != nil {
		return fmt.Errorf("%s did not catch up: %w", c.name(numbers[0]), err)
	}
	return nil
}

func (c *cluster) pause(ctx context.Context, number int) error {
	took, err := timed(ctx, c.handshake(number))
	if err != nil {
		return err
	}
	c.update(number, func(n *node) { n.state = paused })
	if err := c.node(number).instance.signal(ctx, sigPause); err != nil {
		return err
	}
	return silent(ctx, took, c.handshake(number))
}

func (c *cluster) resume(ctx context.Context, number int) error {
	if err := c.node(number).instance.signal(ctx, sigResume); err != nil {
		return err
	}
	if _, err := c.awaitReady(ctx, number); err != nil {
		return err
	}
	c.update(number, func(n *node) { n.state = running })
	return nil
}

// partition shows that messages cross before the cut and not after it, and that clients still get in.
func (c *cluster) partition(ctx context.Context, number int) error {
	peers := c.where(func(n node) bool { return n.up() && n.number != number })
	if len(peers) == 0 {
		return errors.New("no other node is up to cut it off from")
	}
	var slowest time.Duration
	var probes []probe
	for _, peer := range peers {
		probes = append(probes, c.reaches(number, peer), c.reaches(peer, number))
	}
	for _, p := range probes {
		took, err := timed(ctx, p)
		if err != nil {
			return fmt.Errorf("it did not reach its peers before the cut: %w", err)
		}
		slowest = max(slowest, took)
	}
	c.update(number, func(n *node) { n.cut = true })
	if err := c.host.link(ctx, number, false); err != nil {
		return err
	}
	var group errgroup.Group
	for _, p := range probes {
		group.Go(func() error { return silent(ctx, slowest, p) })
	}
	group.Go(func() error { return repeat(ctx, formLimit, c.reaches(number, number)) })
	return group.Wait()
}

func (c *cluster) heal(ctx context.Context, numbers []int, _ string) error {
	for _, number := range numbers {
		if err := c.host.link(ctx, number, true); err != nil {
			return err
		}
		c.update(number, func(n *node) { n.cut = false })
	}
	// A node that cannot answer, or that is the only way to another, leaves nothing to show.
	if len(c.where(func(n node) bool { return hasRun(n) && !n.up() })) > 0 {
		return nil
	}
	for _, number := range numbers {
		for _, peer := range c.Up() {
			if err := repeat(ctx, bootLimit, c.reaches(number, peer)); err != nil {
				return fmt.Errorf("%s does not reach node %d: %w", c.name(number), peer, err)
			}
		}
	}
	return nil
}

// probe succeeds when a node has answered.
type probe = func(context.Context) error

func (c *cluster) handshake(number int) probe {
	return func(ctx context.Context) error {
		_, err := c.spec.Broker.Recipe.Ready(ctx, c.Server(), number)
		return err
	}
}

func (c *cluster) reaches(from, to int) probe {
	return func(ctx context.Context) error {
		return c.spec.Broker.Recipe.Clustering.Reaches(ctx, c.Server(), from, to)
	}
}

// timed repeats a probe until it succeeds, and returns how long the last try took.
func timed(ctx context.Context, p probe) (took time.Duration, err error) {
	err = repeat(ctx, formLimit, func(ctx context.Context) error {
		defer func(began time.Time) { took = time.Since(began) }(time.Now())
		return p(ctx)
	})
	return took, err
}

// silent returns an error if a probe, which took so long when it worked, still succeeds.
func silent(ctx context.Context, took time.Duration, p probe) error {
	attempt, cancel := context.WithTimeout(ctx, max(minSilence, silenceFactor*took))
	defer cancel()
	if p(attempt) == nil {
		return errors.New("it still answers")
	}
	return ctx.Err()
}
