package rabbitmq

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

// The barrier cannot reach a consumer that is a user's program, or one whose connection is suspended. So it asks
// less of a part that has one, and counts of such a part go by what the relay has seen.

// appClient is what the driver knows of a user's program that consumes from a queue.
type appClient struct {
	part string
	held func() (held int64, silent bool)
	left atomic.Bool

	mu     sync.Mutex
	broken map[int]int64 // by node, the consumers that it had when the broker's side broke a connection
}

func (r *subscriptions) addApp(app worker.App) *appClient {
	g := &appClient{part: app.Queue, held: app.Held, broken: map[int]int64{}}
	r.consumed.Store(app.Queue, true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.appClients = append(r.appClients, g)
	return g
}

func (g *appClient) broke(node, consumers int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.broken[node] += int64(consumers)
}

func (r *subscriptions) appsOf(part string) []*appClient {
	return slices.DeleteFunc(snapshot(&r.mu, &r.appClients), func(g *appClient) bool { return g.part != part })
}

// outOfReach reports whether a part has a consumer that the barrier cannot reach.
func (r *subscriptions) outOfReach(part string) bool {
	return slices.ContainsFunc(r.appsOf(part), func(g *appClient) bool { return !g.left.Load() }) ||
		slices.ContainsFunc(r.consumersOf(part), func(c *consumer) bool { return c.conn.Hushed() })
}

// heldByApps counts a part's messages that programs have yet to answer.
func (r *subscriptions) heldByApps(part string) (sum int64) {
	for _, g := range r.appsOf(part) {
		if !g.left.Load() {
			held, _ := g.held()
			sum += held
		}
	}
	return sum
}

// appConsumersDown counts, by node, the programs' consumers of a part that went down with that node.
func (r *subscriptions) appConsumersDown(part string) map[int]int64 {
	down := map[int]int64{}
	for _, g := range r.appsOf(part) {
		g.mu.Lock()
		for node, consumers := range g.broken {
			if consumers > 0 && !r.isUp(node) {
				down[node] += consumers
			}
		}
		g.mu.Unlock()
	}
	return down
}

func (c *consumer) Suspend(ctx context.Context) error {
	err := c.landAcks(ctx)
	if c.conn.Hush(); c.channel.IsClosed() {
		return nil // Lost reports it
	}
	return err
}

func (c *consumer) Heal() {
	c.conn.Heal()
	c.subscriptions.disturbances.Add(1)
}
