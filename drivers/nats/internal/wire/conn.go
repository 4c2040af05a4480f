package wire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
)

// Conn is a connection that never reconnects, and whose socket can be reset.
type Conn struct {
	*nats.Conn
	account  *Account
	node     int
	user     string     // of the scenario, or empty
	turn     sync.Mutex // held for each call of a user; see Permitted
	serverID string
	clientID uint64
	sockets  kit.Dialer
	done     chan struct{}
}

// dialer is a [kit.Dialer] as nats.go takes it, with the context of the one dial that it makes.
type dialer struct {
	ctx     context.Context
	sockets *kit.Dialer
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.sockets.DialContext(d.ctx, network, address)
}

// Dial opens a connection to a node; 0 is any node that is up. The account closes it at the latest.
func (a *Account) Dial(ctx context.Context, name, user string, node int, more ...nats.Option) (*Conn, error) {
	node, err := kit.Node(a.server, node)
	if err != nil {
		return nil, err
	}
	url, options, err := server.Endpoint(a.server, server.Login(a.name, user), node)
	if err != nil {
		return nil, err
	}
	if user == server.Restricted { // nothing that it does can be refused
		user = ""
	}
	c := &Conn{account: a, node: node, user: user, done: make(chan struct{})}
	options = append(append(options, more...),
		nats.Name(name), nats.NoReconnect(), nats.SetCustomDialer(dialer{ctx, &c.sockets}), nats.SkipHostLookup(),
		nats.Timeout(30*time.Second),
		nats.SyncQueueLen(1024), // only barriers subscribe that way
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				a.Evidence.Note("The client passes a permissions violation only to its error handler: the call itself returns no error, or times out.")
				return
			}
			a.Evidence.Note(fmt.Sprintf("The client of %s reported: %v.", name, err))
		}),
		nats.ClosedHandler(func(*nats.Conn) {
			a.mu.Lock()
			delete(a.conns, c)
			a.mu.Unlock()
			close(c.done)
		}),
	)
	if a.Plan.Faults {
		// By default a client takes minutes to notice a paused node.
		options = append(options, nats.PingInterval(2*time.Second))
		a.Evidence.Note("Clients ping every 2 s, and give up on a node after two pings without an answer.")
	}
	stop := context.AfterFunc(ctx, c.sockets.Reset)
	c.Conn, err = nats.Connect(url, options...)
	stop()
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", errors.Join(ctx.Err(), err))
	}
	c.serverID = c.ConnectedServerId()
	c.clientID, _ = c.GetClientID() // fails once closed, which the first use reports

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		c.Reset()
		return nil, nats.ErrConnectionClosed
	}
	a.conns[c] = struct{}{}
	return c, nil
}

// Done is closed when the connection is.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Reset ends the connection as the death of its process would.
func (c *Conn) Reset() {
	c.sockets.Reset()
	c.Close()
}

// Silence makes the connection go silent.
func (c *Conn) Silence() { c.sockets.Silence() }

// Heal ends the silence.
func (c *Conn) Heal() { c.sockets.Heal() }

// Flush returns when the server has read all that was sent, and the client all that came before.
func (c *Conn) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, math.MaxInt64) // the client insists on a deadline
	defer cancel()
	return c.Explain(c.FlushWithContext(ctx))
}

// Explain turns an error of the client into a [drivers.Refusal] where it stands for one.
func (c *Conn) Explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return NoResponders()
	case errors.Is(err, nats.ErrMaxPayload):
		return &drivers.Refusal{Code: "max_payload", Words: fmt.Sprintf("the server takes at most %d bytes", c.MaxPayload())}
	case errors.Is(err, nats.ErrBadSubject), errors.Is(err, nats.ErrBadQueueName), errors.Is(err, nats.ErrBadHeaderMsg):
		return &drivers.Refusal{Code: "nats.go", Words: strings.TrimPrefix(err.Error(), "nats: ")}
	case errors.Is(err, nats.ErrConnectionClosed):
		return c.Cause()
	}
	return err
}

// Cause says why the connection closed.
func (c *Conn) Cause() error {
	if refusal := c.Objection(); refusal != nil {
		return refusal
	}
	if err := c.LastError(); err != nil {
		return fmt.Errorf("%w: %w", nats.ErrConnectionClosed, err)
	}
	return nats.ErrConnectionClosed
}

// Objection returns the last -ERR that the server sent, or nil.
func (c *Conn) Objection() *drivers.Refusal {
	err := c.LastError()
	if err == nil || errors.Is(err, nats.ErrStaleConnection) || errors.Is(err, nats.ErrSlowConsumer) || errors.Is(err, nats.ErrPermissionViolation) {
		return nil
	}
	// The client has no type for these, and errors of the network lack its prefix.
	words, fromServer := strings.CutPrefix(err.Error(), "nats: ")
	if !fromServer {
		return nil
	}
	return &drivers.Refusal{Code: "-ERR", Words: words}
}

// NoResponders is the server's answer to a request that nothing subscribes to.
func NoResponders() *drivers.Refusal {
	return &drivers.Refusal{Code: "503", Words: "no responders available for request"}
}

// Status returns the status that the server sent in place of a message, or nil.
func Status(m *nats.Msg) *drivers.Refusal {
	if len(m.Data) > 0 || m.Reply != "" {
		return nil
	}
	switch code := m.Header.Get("Status"); code {
	case "":
		return nil
	case "503":
		return NoResponders()
	default:
		return &drivers.Refusal{Code: code, Words: m.Header.Get("Description")}
	}
}

// RefusalIn returns the refusal that err holds, or nil.
func RefusalIn(err error) *drivers.Refusal {
	refusal, _ := errors.AsType[*drivers.Refusal](err)
	return refusal
}
