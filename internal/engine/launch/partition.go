package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// partition shows that messages cross before the cut and not after it, and that clients still get in.
// Nodes that other faults have silenced can show only that nothing crosses.
func (c *cluster) partition(ctx context.Context, o Order) error {
	number := o.Nodes[0]
	peers := c.where(func(n node) bool { return linked(n) && n.number != number })
	if len(peers) == 0 && !c.lostNodes() {
		return errors.New("no other node is up to cut it off from")
	}
	wasWhole := c.whole()
	var slowest time.Duration
	var probes []probe
	for _, peer := range peers {
		both := []probe{c.reaches(number, peer), c.reaches(peer, number)}
		probes = append(probes, both...)
		if !c.node(number).sound() || !c.node(peer).sound() {
			continue
		}
		for _, p := range both {
			took, err := timed(ctx, p)
			if err != nil {
				return fmt.Errorf("%s did not reach its peers before the cut: %w", c.name(number), err)
			}
			slowest = max(slowest, took)
		}
	}
	c.update(number, func(n *node) { n.cut = true })
	if err := c.host.link(ctx, number, false); err != nil {
		return err
	}
	var group errgroup.Group
	for _, p := range probes {
		group.Go(func() error { return silent(ctx, slowest, p) })
	}
	if wasWhole {
		group.Go(func() error { return repeat(ctx, formLimit, c.reaches(number, number)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.host.link(ctx, number, false) // for a connection that was being made at that instant
}

func (c *cluster) heal(ctx context.Context, o Order) error {
	if err := c.healDisks(o.Nodes); err != nil {
		return err
	}
	numbers := slices.DeleteFunc(slices.Clone(o.Nodes), func(number int) bool { return !c.node(number).cut })
	for _, number := range numbers {
		if err := c.host.link(ctx, number, true); err != nil {
			return err
		}
		c.update(number, func(n *node) { n.cut = false })
	}
	for _, number := range numbers {
		for _, peer := range c.Up() {
			err := repeat(ctx, bootLimit, func(ctx context.Context) error {
				// A node that cannot answer, or that is the only way to another, leaves nothing to show.
				if !c.whole() {
					return nil
				}
				return c.reaches(number, peer)(ctx)
			})
			if err != nil {
				return fmt.Errorf("%s does not reach node %d: %w", c.name(number), peer, err)
			}
		}
	}
	return nil
}
