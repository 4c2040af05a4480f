package kit_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pair returns both ends of a connection over loopback.
func pair(t *testing.T, d *kit.Dialer) (ours, theirs net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ours = must(d.DialContext(t.Context(), "tcp", listener.Addr().String()))
	theirs = must(listener.Accept())
	t.Cleanup(func() { _, _, _ = ours.Close(), theirs.Close(), listener.Close() })
	return ours, theirs
}

func TestThePeerSeesAResetAndNoGoodbye(t *testing.T) {
	var d kit.Dialer
	_, first := pair(t, &d)
	ours, second := pair(t, &d)
	d.Reset()
	for _, theirs := range []net.Conn{first, second} {
		if _, err := theirs.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("the peer read %v", err)
		}
	}
	if _, err := d.DialContext(t.Context(), "tcp", ours.RemoteAddr().String()); !errors.Is(err, net.ErrClosed) || !ours.(*kit.Socket).WasReset() {
		t.Errorf("a dial after the reset gave %v", err)
	}
}

func TestASilentSocketPassesNothingEitherWay(t *testing.T) {
	var d kit.Dialer
	early, earlyPeer := pair(t, &d)
	d.Silence()
	late, latePeer := pair(t, &d)
	for ours, theirs := range map[net.Conn]net.Conn{early: earlyPeer, late: latePeer} {
		must(ours.Write([]byte("unsent")))
		must(theirs.Write([]byte("unread")))
		read := make(chan error)
		go func() {
			_, err := ours.Read(make([]byte, 1))
			read <- err
		}()
		_ = ours.Close()
		if err := <-read; !errors.Is(err, net.ErrClosed) {
			t.Errorf("the read gave %v", err)
		}
		if got, _ := io.ReadAll(theirs); len(got) > 0 {
			t.Errorf("the peer got %q", got)
		}
	}
}

func TestAHealedSocketCatchesUpInOrder(t *testing.T) {
	var d kit.Dialer
	ours, theirs := pair(t, &d)
	d.Silence()
	must(ours.Write([]byte("a")))
	must(theirs.Write([]byte("xy")))
	d.Heal()
	must(ours.Write([]byte("b")))
	for want, conn := range map[string]net.Conn{"ab": theirs, "xy": ours} {
		if got := must(io.ReadAll(io.LimitReader(conn, 2))); string(got) != want || d.Silent() {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTLSChecksTheHostThatWasDialled(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	config := server.Client().Transport.(*http.Transport).TLSClientConfig
	socket := must(kit.Dial(t.Context(), server.Listener.Addr().String(), config))
	defer socket.Reset()
	if _, err := socket.Write([]byte("GET")); err != nil || config.ServerName != "" {
		t.Errorf("got %v, and the caller's config names %q", err, config.ServerName)
	}
}
