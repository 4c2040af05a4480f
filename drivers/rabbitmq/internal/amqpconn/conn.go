// Package amqpconn is an AMQP 0-9-1 connection whose calls take a context, which counts the deliveries
// that reach it and the disturbances that it sends, and which can die as a crashed client's does.
package amqpconn

import (
	"context"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// Conn is safe for concurrent use.
type Conn struct {
	client  *amqp.Connection
	socket  *kit.Socket
	tap     *tap
	blocked atomic.Pointer[string]

	turn    chan struct{} // the client pairs answers with calls by order alone, so calls take turns
	scratch *amqp.Channel // guarded by turn
}

// Dial connects to a vhost, under the name that the broker is to list. The client's recovery stays off.
func Dial(ctx context.Context, to server.Endpoint, vhost, name string, disturbances *Disturbances) (*Conn, error) {
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)
	conn, err := kit.Dial(ctx, to.AMQP, to.TLS)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: conn, tap: newTap(conn, disturbances), turn: make(chan struct{}, 1)}
	c.client, err = kit.Await(ctx, func() (*amqp.Connection, error) {
		return amqp.Open(c.tap, amqp.Config{
			SASL:       []amqp.Authentication{&amqp.PlainAuth{Username: to.User, Password: to.Password}},
			Vhost:      vhost,
			Heartbeat:  heartbeat,
			Properties: properties,
			Locale:     "en_US",
		})
	})
	if err != nil {
		conn.Reset()
		return nil, err
	}
	go func(news <-chan amqp.Blocking) { // until the connection ends
		for blocking := range news {
			c.blocked.Store(&blocking.Reason)
		}
	}(c.client.NotifyBlocked(make(chan amqp.Blocking, 1)))
	return c, nil
}

// heartbeat is what the client's own Dial asks for.
const heartbeat = 10 * time.Second

// Call makes one request, on any of the connection's channels. The connection outlives ctx.
func Call[T any](ctx context.Context, c *Conn, request func() (T, error)) (T, error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
	return kit.Await(ctx, func() (T, error) {
		defer func() { <-c.turn }()
		return request()
	})
}

// Run is [Call] for requests without a result.
func (c *Conn) Run(ctx context.Context, request func() error) error {
	_, err := Call(ctx, c, func() (struct{}, error) { return struct{}{}, request() })
	return err
}

// Try is [Call] on a channel that nothing else depends on, since a refusal closes its channel.
func Try[T any](ctx context.Context, c *Conn, request func(*amqp.Channel) (T, error)) (T, error) {
	return Call(ctx, c, func() (result T, err error) {
		if c.scratch == nil || c.scratch.IsClosed() {
			if c.scratch, err = c.client.Channel(); err != nil {
				return result, err
			}
		}
		return request(c.scratch)
	})
}

// Channel opens a channel.
func (c *Conn) Channel(ctx context.Context) (*amqp.Channel, error) {
	return Call(ctx, c, c.client.Channel)
}

// RoundTrip returns once the broker's channel has handled all that was sent on it, and all that it
// sent before that has arrived. channel.flow(true) asks for what is already so.
func (c *Conn) RoundTrip(ctx context.Context, channel *amqp.Channel) error {
	return c.Run(ctx, func() error { return channel.Flow(true) })
}

// Arrived counts the deliveries read from the socket.
func (c *Conn) Arrived() int64 { return c.tap.deliveries.Load() }

// Closed reports whether the connection has ended.
func (c *Conn) Closed() bool { return c.client.IsClosed() || c.socket.WasReset() }

// Silence makes the connection go silent, and leaves it open.
func (c *Conn) Silence() { c.socket.Silence() }

// Heal ends the silence. What was kept back reaches the broker only now, so that is a disturbance.
func (c *Conn) Heal() {
	c.socket.Heal()
	c.tap.disturbances.count.Add(1)
}

// AcksDisturb makes each ack on the connection count as a disturbance, from now on.
func (c *Conn) AcksDisturb() { c.tap.acksDisturb.Store(true) }

// Silent reports whether the connection is silent.
func (c *Conn) Silent() bool { return c.socket.Silent() }

// Blocked returns why the broker last said that it has stopped reading from the connection, or nothing.
func (c *Conn) Blocked() string {
	if reason := c.blocked.Load(); reason != nil {
		return *reason
	}
	return ""
}

// Reset ends the connection with no goodbye.
func (c *Conn) Reset() { c.socket.Reset() }

// Close says goodbye, and resets the socket if ctx ends first.
func (c *Conn) Close(ctx context.Context) {
	if !c.socket.Silent() {
		// A failed goodbye ends the connection too.
		_, _ = kit.Await(ctx, func() (struct{}, error) { return struct{}{}, c.client.Close() })
	}
	c.Reset()
}
