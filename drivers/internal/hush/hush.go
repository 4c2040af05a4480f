// Package hush makes a connection go silent while it stays open, as when its process is frozen.
package hush

import (
	"net"
	"sync"
	"sync/atomic"
)

// Conn is a connection that can be hushed.
type Conn struct {
	net.Conn
	hushed atomic.Bool
	closed chan struct{}
	end    func()
}

// Wrap returns a connection that works as usual until [Conn.Hush].
func Wrap(conn net.Conn) *Conn {
	c := &Conn{Conn: conn, closed: make(chan struct{})}
	c.end = sync.OnceFunc(func() { close(c.closed) })
	return c
}

// Hush makes reads wait until Close, and writes go nowhere.
func (c *Conn) Hush() { c.hushed.Store(true) }

// Hushed reports whether Hush was called.
func (c *Conn) Hushed() bool { return c.hushed.Load() }

func (c *Conn) Read(p []byte) (int, error) {
	if !c.Hushed() {
		if n, err := c.Conn.Read(p); !c.Hushed() {
			return n, err
		}
	}
	<-c.closed
	return 0, net.ErrClosed
}

func (c *Conn) Write(p []byte) (int, error) {
	if c.Hushed() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// Close ends the connection, and any read that waits.
func (c *Conn) Close() error {
	c.end()
	return c.Conn.Close()
}
