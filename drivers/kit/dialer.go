package kit

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

// Dialer makes the sockets of a client that dials for itself, so that the driver can reset or silence them all at once.
// Its zero value is ready, and it is safe for concurrent use.
type Dialer struct {
	TLS *tls.Config // nil for none, or where the client sees to TLS

	silent atomic.Bool

	mu      sync.Mutex
	sockets []*Socket
	reset   bool
}

// DialContext returns a [Socket], whatever the network. It fails after Reset, as a program that has crashed dials no
// more. While the dialer is silent, so is each new socket.
func (d *Dialer) DialContext(ctx context.Context, _, addr string) (net.Conn, error) {
	if d.WasReset() {
		return nil, net.ErrClosed
	}
	socket, err := Dial(ctx, addr, d.TLS)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reset {
		socket.Reset()
		return nil, net.ErrClosed
	}
	if d.Silent() {
		socket.Silence()
	}
	d.sockets = append(slices.DeleteFunc(d.sockets, func(s *Socket) bool { return s.wire.isClosed() }), socket)
	return socket, nil
}

// Reset resets every socket, for good. It may be repeated.
func (d *Dialer) Reset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reset = true
	for _, socket := range d.sockets {
		socket.Reset()
	}
}

// Finish is [Socket.Finish] for every socket.
func (d *Dialer) Finish(ctx context.Context) error {
	d.mu.Lock()
	sockets := slices.Clone(d.sockets)
	d.mu.Unlock()
	for _, socket := range sockets {
		if err := socket.Finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

// WasReset reports whether Reset was called.
func (d *Dialer) WasReset() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reset
}

// Silence makes every socket go silent.
func (d *Dialer) Silence() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.silent.Store(true)
	for _, socket := range d.sockets {
		socket.Silence()
	}
}

// Heal ends the silence.
func (d *Dialer) Heal() {
	d.mu.Lock()
	d.silent.Store(false)
	sockets := slices.Clone(d.sockets)
	d.mu.Unlock() // a socket's Heal writes, and so can wait for a Reset
	for _, socket := range sockets {
		socket.Heal()
	}
}

// Silent reports whether the sockets are silent.
func (d *Dialer) Silent() bool { return d.silent.Load() }
