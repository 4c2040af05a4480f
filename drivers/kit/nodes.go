package kit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
)

// Up lists the nodes that can be reached. An attached server has one address, which is node 0.
func Up(server drivers.Server) []int {
	if server.Attached != nil {
		return []int{0}
	}
	return server.Nodes.Up()
}

// IsUp reports whether a node runs, and is neither paused nor cut off. An attached server is always taken to be up.
func IsUp(server drivers.Server, node int) bool {
	return server.Attached != nil || slices.Contains(server.Nodes.Up(), node)
}

// Clustered reports whether two connections may be on different nodes.
func Clustered(server drivers.Server, plan drivers.Plan) bool {
	return server.Attached != nil || plan.Topology.Size() > 1
}

// Node returns the node to dial: the one asked for, even if it is down, or for 0 the first that is up. On an attached
// server it is always 0, as it is beside an error.
func Node(server drivers.Server, asked int) (int, error) {
	if asked != 0 && server.Attached == nil {
		return asked, nil
	}
	up := Up(server)
	if len(up) == 0 {
		return 0, errors.New("no node is up")
	}
	return up[0], nil
}

// Addr returns host:port for one of the recipe's named ports, on the [Node] of a launched server. A restart can move a
// port, so a driver asks before each dial.
func Addr(server drivers.Server, asked int, port string) (string, error) {
	node, err := Node(server, asked)
	if err != nil {
		return "", err
	}
	addr := server.Nodes.Addr(node, port)
	if addr == "" {
		return "", fmt.Errorf("node %d has not been started", node)
	}
	return addr, nil
}

// Conns keeps one connection for each key, such as a node, and dials again when that one has ended. It is safe for
// concurrent use once its fields are set.
type Conns[K, C comparable] struct {
	Dial  func(context.Context, K) (C, error) // called with no lock held, so a paused node holds up no other
	Ended func(C) bool
	Close func(C) // ends the spare connection, when two callers have dialled at once

	mu    sync.Mutex
	byKey map[K]C
}

// Get returns the key's connection.
func (c *Conns[K, C]) Get(ctx context.Context, key K) (C, error) {
	c.mu.Lock()
	old, known := c.byKey[key]
	c.mu.Unlock()
	if known && !c.Ended(old) {
		return old, nil
	}
	fresh, err := c.Dial(ctx, key)
	if err != nil {
		return fresh, err
	}
	kept := c.replace(key, old, fresh)
	if kept != fresh {
		c.Close(fresh)
	}
	return kept, nil
}

func (c *Conns[K, C]) replace(key K, old, fresh C) (kept C) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[K]C{}
	}
	if c.byKey[key] == old {
		c.byKey[key] = fresh
	}
	return c.byKey[key]
}

// All lists the latest connection of each key, in no order, whether or not it has ended.
func (c *Conns[K, C]) All() []C {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.byKey))
}
