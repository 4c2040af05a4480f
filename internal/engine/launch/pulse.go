package launch

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// pulseInterval is the pause between two rounds of pings, and so the precision with which a stall is measured.
const pulseInterval = 25 * time.Millisecond

func (c *cluster) Pulse(ctx context.Context, beat func()) {
	for ctx.Err() == nil {
		if calm, end := c.untilNextFault(ctx); calm != nil {
			pingNodes(calm, c.spec.Broker.Recipe, c.Server(), c.Up(), beat)
			end()
		} else {
			beat()
		}
		_ = poll.Sleep(ctx, pulseInterval) // the loop sees the end
	}
}

// untilNextFault returns a context that ends when a fault begins, or nil while one is being done or still stands.
func (c *cluster) untilNextFault(ctx context.Context) (context.Context, context.CancelFunc) {
	if !c.working.TryLock() {
		return nil, nil
	}
	defer c.working.Unlock()
	if !c.whole() {
		return nil, nil
	}
	calm, end := context.WithCancel(ctx)
	c.endPulse = end
	return calm, end
}

func (a attached) Pulse(ctx context.Context, beat func()) {
	for ctx.Err() == nil {
		pingNodes(ctx, a.recipe, a.server, []int{0}, beat)
		_ = poll.Sleep(ctx, time.Second) // somebody's own server is not dialled in a tight loop
	}
}

// pingNodes calls beat each time that all of the nodes have answered. It returns when one fails to, or ctx ends.
func pingNodes(ctx context.Context, recipe drivers.Recipe, server drivers.Server, nodes []int, beat func()) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var pings []func() error
	for _, node := range nodes {
		ping, err := pingOf(ctx, recipe, server, node)
		if err != nil {
			return
		}
		pings = append(pings, ping)
	}
	for {
		for _, ping := range pings {
			if ping() != nil {
				return
			}
		}
		if beat(); poll.Sleep(ctx, pulseInterval) != nil {
			return
		}
	}
}

func pingOf(ctx context.Context, recipe drivers.Recipe, server drivers.Server, node int) (func() error, error) {
	if recipe.Ping != nil {
		return recipe.Ping(ctx, server, node)
	}
	return func() error {
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		_, err := recipe.Ready(ctx, server, node)
		return err
	}, nil
}
