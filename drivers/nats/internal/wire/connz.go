package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

type connzFilter struct {
	CID           uint64 `json:"cid,omitempty"`
	Subscriptions bool   `json:"subscriptions_detail,omitempty"`
	Limit         int    `json:"limit,omitempty"`
}

// connections lists the account's open connections on one server. Any account may ask this.
func connections(ctx context.Context, witness *Conn, serverID string, filter connzFilter) ([]*natsd.ConnInfo, error) {
	answers, err := witness.SubscribeSync(barrierSubject())
	if err != nil {
		return nil, witness.Explain(err)
	}
	defer answers.Unsubscribe() //nolint:errcheck // fails only when the connection is gone
	if err := witness.PublishRequest(connzSubject, answers.Subject, JSON(filter)); err != nil {
		return nil, witness.Explain(err)
	}
	for { // every server answers
		m, err := answers.NextMsgWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("list connections: %w", err)
		}
		var answer struct {
			Server struct{ ID string }
			Data   struct{ Connections []*natsd.ConnInfo }
			Error  *struct{ Description string }
		}
		switch err := json.Unmarshal(m.Data, &answer); {
		case err != nil:
			return nil, fmt.Errorf("list connections: %w", err)
		case answer.Server.ID != serverID:
		case answer.Error != nil:
			return nil, fmt.Errorf("list connections: %s", answer.Error.Description)
		default:
			return answer.Data.Connections, nil
		}
	}
}

// HasGroup asks the servers whether a queue group has a member.
func (a *Account) HasGroup(ctx context.Context, group string) (bool, error) {
	nodes, err := a.everywhere(ctx)
	if err != nil {
		return false, err
	}
	servers := map[string]*Conn{}
	if a.Attached() { // its cluster has servers that the lab knows only by being connected to them
		a.mu.Lock()
		for conn := range a.conns {
			servers[conn.serverID] = nodes[0]
		}
		a.mu.Unlock()
	}
	for _, node := range nodes {
		servers[node.serverID] = node
	}
	for id, witness := range servers {
		conns, err := connections(ctx, witness, id, connzFilter{Subscriptions: true, Limit: math.MaxInt32})
		if err != nil {
			return false, err
		}
		for _, conn := range conns {
			for _, sub := range conn.SubsDetail {
				if sub.Queue == group {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

// Subscribers counts the subscriptions of programs that take some of the topics, once every node knows of them.
func (a *Account) Subscribers(ctx context.Context, topics []string) (n int, err error) {
	nodes, err := a.everywhere(ctx)
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		conns, err := connections(ctx, node, node.serverID, connzFilter{Subscriptions: true, Limit: math.MaxInt32})
		if err != nil {
			return 0, err
		}
		for _, conn := range conns {
			for _, sub := range conn.SubsDetail {
				if !a.owns(node.serverID, conn.Cid) && slices.ContainsFunc(topics, func(topic string) bool { return wildcard.Collide(topic, sub.Subject) }) {
					n++
				}
			}
		}
	}
	return n, a.Spread(ctx)
}

// owns reports whether a connection is one of the lab's.
func (a *Account) owns(serverID string, clientID uint64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for conn := range a.conns {
		if conn.serverID == serverID && conn.clientID == clientID {
			return true
		}
	}
	return false
}

// Now reads the time on the server's list of connections.
func (a *Account) Now(ctx context.Context) (time.Time, error) {
	conn, err := a.Shared(ctx, 0)
	if err != nil {
		return time.Time{}, err
	}
	reply, err := conn.RequestWithContext(ctx, connzSubject, []byte(`{"limit": 1}`))
	if err != nil {
		return time.Time{}, fmt.Errorf("asking the server for the time: %w", err)
	}
	var answer struct{ Data struct{ Now time.Time } }
	if err = json.Unmarshal(reply.Data, &answer); err == nil && answer.Data.Now.IsZero() {
		err = fmt.Errorf("the server did not tell the time: %s", reply.Data)
	}
	return answer.Data.Now, err
}
