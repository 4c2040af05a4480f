package vhost

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
)

// Conns owns a cell's connections. It is safe for concurrent use.
type Conns struct {
	vhost        *Vhost
	disturbances amqpconn.Disturbances
	admins       kit.Conns[int, *amqpconn.Conn] // by node
	streamAdmins kit.Conns[int, *streamconn.Conn]

	mu          sync.Mutex // never held over a request
	amqpConns   []*amqpconn.Conn
	streamConns []*streamconn.Conn
}

var errClosed = errors.New("the session is closed")

// NewConns returns a vhost's connections, of which there are none yet.
func NewConns(v *Vhost) *Conns {
	c := &Conns{vhost: v}
	c.admins.Dial = func(ctx context.Context, node int) (*amqpconn.Conn, error) { return c.Dial(ctx, "", node) }
	c.admins.Ended, c.admins.Close = (*amqpconn.Conn).Closed, (*amqpconn.Conn).Reset
	c.streamAdmins.Dial = func(ctx context.Context, node int) (*streamconn.Conn, error) { return c.DialStream(ctx, "", node) }
	c.streamAdmins.Ended, c.streamAdmins.Close = (*streamconn.Conn).Closed, (*streamconn.Conn).Cut
	return c
}

// Disturbances counts what the cell's AMQP connections have sent that no count of a queue foretells.
func (c *Conns) Disturbances() int64 { return c.disturbances.Count() }

// HangUp ends every connection, politely until ctx ends. The vhost's life must have ended, so that no more are made.
func (c *Conns) HangUp(ctx context.Context) {
	c.mu.Lock()
	amqpConns, streamConns := c.amqpConns, c.streamConns
	c.mu.Unlock()
	var closing sync.WaitGroup
	for _, conn := range amqpConns {
		closing.Go(func() { conn.Close(ctx) })
	}
	for _, conn := range streamConns {
		conn.Cut()
	}
	closing.Wait()
}

// Dial opens an AMQP connection that ends with the session at the latest. The empty user is the lab's administrator.
func (c *Conns) Dial(ctx context.Context, user string, node int) (*amqpconn.Conn, error) {
	to, err := c.vhost.Endpoint(user, node)
	if err != nil {
		return nil, err
	}
	conn, err := amqpconn.Dial(ctx, to, c.vhost.Name, "brokerlab", &c.disturbances)
	if err != nil {
		return nil, connectionError("the AMQP port", to.AMQP, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.vhost.Life.Err() != nil {
		conn.Reset()
		return nil, errClosed
	}
	c.amqpConns = append(slices.DeleteFunc(c.amqpConns, (*amqpconn.Conn).Closed), conn)
	return conn, nil
}

// DialStream is Dial for the stream protocol.
func (c *Conns) DialStream(ctx context.Context, user string, node int) (*streamconn.Conn, error) {
	to, err := c.vhost.Endpoint(user, node)
	if err != nil {
		return nil, err
	}
	conn, err := streamconn.Dial(ctx, to, c.vhost.Name)
	if err != nil {
		return nil, connectionError("the stream plugin's port", to.Stream, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.vhost.Life.Err() != nil {
		conn.Cut()
		return nil, errClosed
	}
	c.streamConns = append(slices.DeleteFunc(c.streamConns, (*streamconn.Conn).Closed), conn)
	return conn, nil
}

// connectionError hides the error's type: a broker that turns the lab away has refused nothing that a
// scenario asked.
func connectionError(port, addr string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("connecting to %s, %s: %s", port, addr, err.Error())
}

// Admin returns the connection for declares and counts on a node.
func (c *Conns) Admin(ctx context.Context, node int) (*amqpconn.Conn, error) {
	return c.admins.Get(ctx, c.vhost.Pick(node))
}

// StreamAdmin returns the stream connection for the lab's own reads on a node.
func (c *Conns) StreamAdmin(ctx context.Context, node int) (*streamconn.Conn, error) {
	return c.streamAdmins.Get(ctx, c.vhost.Pick(node))
}

// Ask makes a request on a given connection, or if that is nil on the node's admin connection.
func Ask[T any](ctx context.Context, c *Conns, on *amqpconn.Conn, node int, request func(*amqp.Channel) (T, error)) (result T, err error) {
	if on == nil {
		if on, err = c.Admin(ctx, node); err != nil {
			return result, err
		}
		defer func() {
			if ctx.Err() != nil && err != nil {
				on.Reset() // or the next request would wait behind this one
			}
		}()
	}
	result, err = amqpconn.Try(ctx, on, request)
	return result, c.vhost.Explain(err)
}

// Tell is Ask for requests without a result.
func (c *Conns) Tell(ctx context.Context, on *amqpconn.Conn, node int, request func(*amqp.Channel) error) error {
	_, err := Ask(ctx, c, on, node, func(ch *amqp.Channel) (struct{}, error) { return struct{}{}, request(ch) })
	return err
}

// Now opens a connection, and asks when that was. The broker gives no other time to the millisecond, and
// lists a connection only when it next gathers its statistics, up to 5 s later.
func (c *Conns) Now(ctx context.Context) (now time.Time, err error) {
	if c.vhost.Server.Local {
		return time.Now(), nil
	}
	to, err := server.EndpointOf(c.vhost.Server, 0)
	if err != nil {
		return now, err
	}
	name := "brokerlab-clock-" + rand.Text()
	conn, err := amqpconn.Dial(ctx, to, c.vhost.Name, name, &c.disturbances)
	if err != nil {
		return now, connectionError("the AMQP port", to.AMQP, err)
	}
	defer conn.Close(ctx)
	err = kit.Until(ctx, func() (_ bool, err error) {
		now, err = c.vhost.API.ConnectedAt(ctx, name)
		return !now.IsZero(), err
	})
	return now, kit.OwnTrouble("asking for the time", err)
}
