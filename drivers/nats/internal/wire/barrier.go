package wire

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	barrierPrefix = "_INBOX.brokerlab."
	// connzSubject lists an account's connections.
	connzSubject = "$SYS.REQ.ACCOUNT.PING.CONNZ"
)

// OwnSubjects are those of the lab's barriers, which a wildcard of a scenario can take too.
var OwnSubjects = []string{barrierPrefix + "*", connzSubject}

func barrierSubject() string {
	return barrierPrefix + strings.TrimPrefix(nats.NewInbox(), nats.InboxPrefix)
}

// IsBarrier says whether a message is the lab's own, as a subscriber to ">" gets those too.
func IsBarrier(m *nats.Msg) bool {
	return strings.HasPrefix(m.Subject, barrierPrefix) || strings.HasPrefix(m.Reply, barrierPrefix)
}

// SendMarkers sends markers from each sender to a new subscription on to, until one from each has arrived.
// Links between servers keep order. So by then to has all that the senders sent it before, and the
// senders' servers know of every earlier change of interest on its server.
func SendMarkers(ctx context.Context, senders []*Conn, to *Conn) error {
	markers, err := to.SubscribeSync(barrierSubject())
	if err != nil {
		return to.Explain(err)
	}
	defer markers.Unsubscribe() //nolint:errcheck // fails only when the connection is gone
	if err := to.Flush(ctx); err != nil {
		return err
	}
	missing := map[string]*Conn{}
	for i, sender := range senders {
		missing[strconv.Itoa(i)] = sender
	}
	for patience := 2 * time.Millisecond; len(missing) > 0; patience = min(2*patience, 100*time.Millisecond) {
		for id, sender := range missing {
			if err := sender.Publish(markers.Subject, []byte(id)); err != nil {
				return sender.Explain(err)
			}
		}
		for len(missing) > 0 && ctx.Err() == nil {
			marker, err := markers.NextMsg(patience)
			if errors.Is(err, nats.ErrTimeout) {
				break
			} else if err != nil {
				return to.Explain(err)
			}
			delete(missing, string(marker.Data))
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("wait for a marker to cross between servers: %w", err)
		}
	}
	return nil
}

// OnSameServer returns a connection that can take markers on behalf of c, which may not be allowed to see them. It is on
// the same server, so what came there before a marker is ahead of c's next flush.
func (a *Account) OnSameServer(ctx context.Context, c *Conn) (*Conn, error) {
	if a.Attached() { // its one address may lead to any server
		return c, nil
	}
	return a.Shared(ctx, c.node)
}

// everywhere returns a connection to each node that is up.
func (a *Account) everywhere(ctx context.Context) ([]*Conn, error) {
	var conns []*Conn
	for _, node := range a.Up() {
		conn, err := a.Shared(ctx, node)
		if err != nil {
			return nil, err
		}
		conns = append(conns, conn)
	}
	return conns, nil
}

// Spread returns when every node knows of the subscriptions that any node has gained or lost.
func (a *Account) Spread(ctx context.Context, also ...*Conn) error {
	if !a.Clustered() {
		return nil
	}
	nodes, err := a.everywhere(ctx)
	if err != nil {
		return err
	}
	for _, to := range append(also, nodes...) {
		if !a.Reachable(to) {
			continue
		}
		if err := SendMarkers(ctx, nodes, to); err != nil {
			return err
		}
	}
	return nil
}

// Exit is how a client goes.
type Exit uint8

// The ways to go.
const (
	Goodbye Exit = iota
	Reset
	Silence // the connection stays, until the server gives up on it
)

// Leave returns when the servers have dropped a connection's subscriptions, unless it only goes silent.
func (a *Account) Leave(ctx context.Context, c *Conn, how Exit) error {
	if how == Silence {
		c.Silence()
		return nil
	}
	reachable := a.Reachable(c)
	if how == Reset || !reachable {
		c.Reset()
	} else {
		c.Close()
	}
	if !reachable {
		return nil
	}
	witness, err := a.Shared(ctx, c.node)
	if err != nil {
		return err
	}
	err = Poll(ctx, func() (bool, error) {
		conns, err := connections(ctx, witness, c.serverID, connzFilter{CID: c.clientID})
		return len(conns) == 0, err
	})
	if err != nil {
		return fmt.Errorf("wait for the server to drop a connection: %w", err)
	}
	return a.Spread(ctx)
}
