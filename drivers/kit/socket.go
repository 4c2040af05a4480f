package kit

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Socket is a TCP connection, with or without TLS, that can end as a crashed program's does, or go silent as a frozen
// program's does. It is safe for concurrent use.
type Socket struct {
	net.Conn
	wire  *wire
	reset atomic.Bool
}

// Dial connects to host:port. A nil config means no TLS.
func Dial(ctx context.Context, addr string, config *tls.Config) (*Socket, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	w := &wire{Conn: conn, closed: make(chan struct{})}
	w.end = sync.OnceFunc(func() { close(w.closed) })
	return &Socket{Conn: Secure(w, addr, config), wire: w}, nil
}

// Secure puts TLS on a connection to addr, unless config is nil. The certificate must be for the host of addr, unless
// config names another.
func Secure(conn net.Conn, addr string, config *tls.Config) net.Conn {
	if config == nil {
		return conn
	}
	config = config.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(addr) // the dial has vetted it
	}
	return tls.Client(conn, config)
}

// Reset drops what is unsent and sends a TCP reset. It may be repeated.
func (s *Socket) Reset() {
	s.reset.Store(true)
	// Either fails only on a socket that is closed already.
	_ = s.wire.Conn.(*net.TCPConn).SetLinger(0)
	_ = s.wire.Close()
}

// Finish tells the peer that nothing more will come, and waits for it to close its side. A server that takes requests in
// order has then taken them all. What it sends meanwhile is thrown away.
func (s *Socket) Finish(ctx context.Context) error {
	conn := s.wire.Conn.(*net.TCPConn)
	defer context.AfterFunc(ctx, s.Reset)()
	if conn.CloseWrite() == nil { // else it has ended already
		_ = conn.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, conn) // any error is the connection's end
	}
	return context.Cause(ctx)
}

// WasReset reports whether Reset was called.
func (s *Socket) WasReset() bool { return s.reset.Load() }

// Silence makes reads wait and keeps writes back, until Heal, Reset or Close. The socket stays open.
func (s *Socket) Silence() { s.wire.healed.CompareAndSwap(nil, new(make(chan struct{}))) }

// Heal sends what was kept back, and lets reads go on.
func (s *Socket) Heal() { s.wire.heal() }

// Silent reports whether the socket is silent.
func (s *Socket) Silent() bool { return s.wire.silent() }

// wire is the part of a socket below TLS.
type wire struct {
	net.Conn
	healed atomic.Pointer[chan struct{}] // set while it is silent, and closed by heal
	closed chan struct{}
	end    func()

	mu     sync.Mutex // guards unsent, and is held while that is sent
	unsent []byte
}

func (w *wire) silent() bool { return w.healed.Load() != nil }

func (w *wire) heal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if healed := w.healed.Load(); healed != nil {
		_, _ = w.Conn.Write(w.unsent) // the next read reports a connection that has ended
		w.unsent = nil
		w.healed.Store(nil)
		close(*healed)
	}
}

func (w *wire) Read(p []byte) (int, error) {
	if !w.awaitHeal() {
		return 0, net.ErrClosed
	}
	n, err := w.Conn.Read(p)
	if !w.awaitHeal() {
		return 0, net.ErrClosed
	}
	return n, err
}

// awaitHeal returns false if the connection is closed while it is silent.
func (w *wire) awaitHeal() bool {
	if healed := w.healed.Load(); healed != nil {
		select {
		case <-*healed:
		case <-w.closed:
			return false
		}
	}
	return true
}

func (w *wire) Write(p []byte) (int, error) {
	if w.silent() && w.keepBack(p) {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

// keepBack returns false if the connection has healed meanwhile.
func (w *wire) keepBack(p []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.silent() {
		w.unsent = append(w.unsent, p...)
	}
	return w.silent()
}

func (w *wire) Close() error {
	w.end()
	return w.Conn.Close()
}

func (w *wire) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}
