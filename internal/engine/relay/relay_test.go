package relay_test

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// plain tells why its connection ended.
type plain struct {
	relay.Blind
	ended chan error
}

func (p plain) Ended(cause error) { p.ended <- cause }

type rig struct {
	*relay.Relay
	t      *testing.T
	server net.Listener
	ended  chan error
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, server: testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t), ended: make(chan error, 8)}
	r.Relay = testkit.Must(relay.Listen(func(context.Context, int) (net.Conn, int, error) {
		conn, err := net.Dial("tcp", r.server.Addr().String())
		return conn, 1, err
	}, func(int) relay.Observer { return plain{ended: r.ended} }))(t)
	t.Cleanup(func() {
		r.Close()
		testkit.Check(t, r.server.Close())
	})
	return r
}

// connect returns both ends of a connection that has been seen to work.
func (r *rig) connect() (client, server net.Conn) {
	client = testkit.Must(net.Dial("tcp", r.Addr().String()))(r.t)
	server = testkit.Must(r.server.Accept())(r.t)
	for _, conn := range []net.Conn{client, server} {
		testkit.Check(r.t, conn.SetDeadline(time.Now().Add(time.Minute)))
		r.t.Cleanup(func() { _ = conn.Close() })
	}
	testkit.Must(io.WriteString(client, "!"))(r.t)
	testkit.Must(io.ReadFull(server, make([]byte, 1)))(r.t)
	return client, server
}

func TestACutResetsBothSides(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	if n := r.Cut(); n != 1 || !errors.Is(<-r.ended, relay.ErrCut) {
		t.Fatalf("it cut %d connections, or gave another cause", n)
	}
	for _, conn := range []net.Conn{client, server} {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a read gave %v", err)
		}
	}
}

func TestAStallHoldsUpEvenACloseUntilItHeals(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.Stall()
	testkit.Must(io.WriteString(server, "last words"))(t)
	testkit.Check(t, server.Close())
	r.connect() // a new one works
	for _, stalled := r.Open(); stalled > 0; _, stalled = r.Open() {
		time.Sleep(time.Millisecond)
	}
	// The relay has read the close, so by now it would have passed it on.
	testkit.Check(t, client.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, err := client.Read(make([]byte, 1)); n > 0 || !err.(net.Error).Timeout() { //nolint:errorlint // it is not wrapped
		t.Fatalf("a read gave %d bytes and %v", n, err)
	}
	r.Heal()
	testkit.Check(t, client.SetReadDeadline(time.Now().Add(time.Minute)))
	if got := testkit.Must(io.ReadAll(client))(t); string(got) != "last words" || errors.Is(<-r.ended, relay.ErrClientLeft) {
		t.Errorf("after the heal it read %q, or the end was put down to the client", got)
	}
}

func TestAClientsLastWordsArrive(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	testkit.Must(io.WriteString(client, "ack"))(t)
	testkit.Check(t, client.Close())
	if got := testkit.Must(io.ReadAll(server))(t); string(got) != "ack" || !errors.Is(<-r.ended, relay.ErrClientLeft) {
		t.Errorf("the server read %q, or the end was not put down to the client", got)
	}
}
