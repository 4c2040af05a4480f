// Package wire holds what both NATS targets need: a cell's connections, the barriers between them,
// the form of a message and calls to the server's API.
package wire

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

// Account is one cell's account and every connection to it. It is safe for concurrent use.
type Account struct {
	Plan     drivers.Plan
	Evidence drivers.Recorder
	Routes   Routes

	server drivers.Server
	name   string
	labels labels

	mu      sync.Mutex
	closed  bool
	conns   map[*Conn]struct{}
	shared  map[login]*Conn
	streams map[string]struct{} // those that the cell made
}

// login is a user on a node.
type login struct {
	user string
	node int
}

// Open connects to the cell's account.
func Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (*Account, error) {
	a := &Account{
		Plan: cell.Plan, Evidence: evidence, server: server, name: cell.Name,
		conns: map[*Conn]struct{}{}, shared: map[login]*Conn{}, streams: map[string]struct{}{},
		labels: labels{limits: map[string]sizeLimits{}, numbers: map[uint64]int{}, others: map[parcel]nats.Header{}},
	}
	_, err := a.Shared(ctx, 0)
	if err == nil && a.Attached() {
		err = a.checkVacant(ctx)
	}
	if err != nil {
		a.disconnect()
		return nil, err
	}
	return a, nil
}

// Attached says whether the user named the server.
func (a *Account) Attached() bool { return a.server.Attached != nil }

// Clustered says whether two connections may be on different servers.
func (a *Account) Clustered() bool { return a.Attached() || a.Plan.Topology.Size() > 1 }

// Up lists the nodes that can be reached. An attached server has the one address, 0.
func (a *Account) Up() []int {
	if a.Attached() {
		return []int{0}
	}
	return a.server.Nodes.Up()
}

// Reachable says whether the connection is open, to a node that is neither paused nor cut off.
func (a *Account) Reachable(c *Conn) bool {
	return !c.IsClosed() && !c.socket.conn.Hushed() && slices.Contains(a.Up(), c.node)
}

func (a *Account) resolve(node int) (int, error) {
	if node != 0 && !a.Attached() {
		return node, nil
	}
	up := a.Up()
	if len(up) == 0 {
		return 0, errors.New("no node is up")
	}
	return up[0], nil
}

// Shared returns the connection that publishes and makes calls on a node; 0 is any node that is up.
// Since steps share it, the server takes their messages in order.
func (a *Account) Shared(ctx context.Context, node int) (*Conn, error) {
	return a.SharedAs(ctx, "", node)
}

// SharedAs is [Account.Shared] for a scenario's user.
func (a *Account) SharedAs(ctx context.Context, user string, node int) (*Conn, error) {
	node, err := a.resolve(node)
	if err != nil {
		return nil, err
	}
	key := login{user, node}
	a.mu.Lock()
	conn := a.shared[key]
	a.mu.Unlock()
	if conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	fresh, err := a.Dial(ctx, "brokerlab", user, node)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared[key] != conn {
		fresh.Close()
	} else {
		a.shared[key] = fresh
	}
	return a.shared[key], nil
}

// Publishers lists the shared connections that are reachable.
func (a *Account) Publishers() []*Conn {
	a.mu.Lock()
	conns := slices.Collect(maps.Values(a.shared))
	a.mu.Unlock()
	return slices.DeleteFunc(conns, func(c *Conn) bool { return !a.Reachable(c) })
}

// Close ends every connection. First it deletes the cell's streams, where the server has more to do.
func (a *Account) Close(ctx context.Context) error {
	defer a.disconnect()
	if a.Attached() || a.Plan.Timed {
		return a.deleteStreams(ctx)
	}
	return nil
}

func (a *Account) disconnect() {
	a.mu.Lock()
	a.closed = true
	conns := slices.Collect(maps.Keys(a.conns))
	a.mu.Unlock()
	for _, conn := range conns {
		conn.Reset() // a goodbye would wait for a paused node
		<-conn.Done()
	}
}
