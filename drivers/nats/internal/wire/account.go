// Package wire holds what both NATS targets need: a cell's connections, the barriers between them,
// the form of a message and calls to the server's API.
package wire

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

// Account is one cell's account and every connection to it. It is safe for concurrent use.
type Account struct {
	Plan     drivers.Plan
	Evidence drivers.Recorder
	Routes   kit.Routes
	Labels   Labels
	Lifetime context.Context // ends when the account closes, and bounds the calls that take no context

	server drivers.Server
	name   string
	end    context.CancelFunc
	shared kit.Conns[login, *Conn]

	mu      sync.Mutex
	closed  bool
	conns   map[*Conn]struct{}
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
		conns: map[*Conn]struct{}{}, streams: map[string]struct{}{},
		Routes: kit.Routes{Takes: wildcard.Takes},
		Labels: Labels{limits: map[string]sizeLimits{}, numbers: map[uint64]int{}, others: map[bodyKey]nats.Header{}},
	}
	a.Lifetime, a.end = context.WithCancel(context.WithoutCancel(ctx))
	a.shared.Dial = func(ctx context.Context, as login) (*Conn, error) { return a.Dial(ctx, "brokerlab", as.user, as.node) }
	a.shared.Ended, a.shared.Close = (*Conn).IsClosed, (*Conn).Close
	_, err := a.Shared(ctx, 0)
	if err == nil && a.Attached() {
		err = a.checkVacant(ctx)
	}
	if err != nil {
		a.end()
		a.disconnect()
		return nil, err
	}
	return a, nil
}

// Attached says whether the user named the server.
func (a *Account) Attached() bool { return a.server.Attached != nil }

// Clustered says whether two connections may be on different servers.
func (a *Account) Clustered() bool { return kit.Clustered(a.server, a.Plan) }

// Up lists the nodes that can be reached. An attached server has the one address, 0.
func (a *Account) Up() []int { return kit.Up(a.server) }

// Reachable says whether the connection is open, to a node that is neither paused nor cut off.
func (a *Account) Reachable(c *Conn) bool {
	return !c.IsClosed() && !c.sockets.Silent() && slices.Contains(a.Up(), c.node)
}

// Shared returns the connection that publishes and makes calls on a node; 0 is any node that is up.
// Since steps share it, the server takes their messages in order.
func (a *Account) Shared(ctx context.Context, node int) (*Conn, error) {
	return a.SharedAs(ctx, "", node)
}

// SharedAs is [Account.Shared] for a scenario's user.
func (a *Account) SharedAs(ctx context.Context, user string, node int) (*Conn, error) {
	node, err := kit.Node(a.server, node)
	if err != nil {
		return nil, err
	}
	return a.shared.Get(ctx, login{user, node})
}

// Publishers lists the shared connections that are reachable.
func (a *Account) Publishers() []*Conn {
	return slices.DeleteFunc(a.shared.All(), func(c *Conn) bool { return !a.Reachable(c) })
}

// Close ends every connection. If the server goes on to other work, it first deletes the cell's streams.
func (a *Account) Close(ctx context.Context) error {
	a.end()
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
