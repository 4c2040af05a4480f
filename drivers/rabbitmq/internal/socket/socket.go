// Package socket dials connections that can be reset.
package socket

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
)

// Socket is a TCP connection, with or without TLS.
type Socket struct {
	net.Conn
	tcp   *net.TCPConn
	reset atomic.Bool
}

// Dial connects to host:port. A nil config means no TLS.
func Dial(ctx context.Context, addr string, config *tls.Config) (*Socket, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	s := &Socket{Conn: conn, tcp: conn.(*net.TCPConn)}
	if config != nil {
		if config = config.Clone(); config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(addr) // the dial has vetted it
		}
		s.Conn = tls.Client(conn, config)
	}
	return s, nil
}

// Reset drops what is unsent and sends a TCP reset. It may be repeated.
func (s *Socket) Reset() {
	s.reset.Store(true)
	// Either fails only on a socket that is already closed.
	_ = s.tcp.SetLinger(0)
	_ = s.tcp.Close()
}

// WasReset reports whether Reset was called.
func (s *Socket) WasReset() bool { return s.reset.Load() }
