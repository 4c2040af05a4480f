package kit_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// up lists those of three started nodes that are up.
type up []int

func (u up) Up() []int { return u }

func (up) Addr(node int, port string) string {
	if node > 3 {
		return ""
	}
	return fmt.Sprint(port, node)
}

func TestWhichNodeIsDialled(t *testing.T) {
	for _, c := range []struct {
		up    up
		asked int
		want  string
	}{
		{up{2, 3}, 0, "client2"},
		{up{2, 3}, 1, "client1"},
		{up{}, 0, "no node is up"},
		{up{1}, 4, "node 4 has not been started"},
	} {
		got, err := kit.Addr(drivers.Server{Nodes: c.up}, c.asked, "client")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if launched := (drivers.Server{Nodes: up{2}}); kit.IsUp(launched, 1) || !kit.IsUp(launched, 2) || kit.Clustered(launched, drivers.Plan{}) {
		t.Error("wrong about a launched server")
	}
	attached := drivers.Server{Attached: &drivers.Attachment{}}
	if node, err := kit.Node(attached, 2); node != 0 || err != nil || !kit.IsUp(attached, 0) || !kit.Clustered(attached, drivers.Plan{}) {
		t.Errorf("wrong about an attached server: node %d, %v", node, err)
	}
}

type conn struct{ ended atomic.Bool }

func newConns(dial func() error) *kit.Conns[int, *conn] {
	return &kit.Conns[int, *conn]{
		Dial:  func(context.Context, int) (*conn, error) { return new(conn), dial() },
		Ended: func(c *conn) bool { return c.ended.Load() },
		Close: func(c *conn) { c.ended.Store(true) },
	}
}

func TestAConnectionIsKeptUntilItEnds(t *testing.T) {
	var down error
	conns := newConns(func() error { return down })
	first, _ := conns.Get(t.Context(), 1)
	again, _ := conns.Get(t.Context(), 1)
	other, _ := conns.Get(t.Context(), 2)
	if again != first || other == first {
		t.Error("a node does not have one connection of its own")
	}
	first.ended.Store(true)
	down = errors.New("down")
	if _, err := conns.Get(t.Context(), 1); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
	down = nil
	if fresh, err := conns.Get(t.Context(), 1); err != nil || fresh.ended.Load() || len(conns.All()) != 2 {
		t.Errorf("after the node is back: %v, and %d connections", err, len(conns.All()))
	}
}

func TestCallersThatDialAtOnceShareOneConnection(t *testing.T) {
	var dialling, callers sync.WaitGroup
	dialling.Add(2)
	conns := newConns(func() error {
		dialling.Done()
		dialling.Wait()
		return nil
	})
	var spare *conn
	var got [2]*conn
	conns.Close = func(c *conn) { spare = c }
	for i := range got {
		callers.Go(func() { got[i], _ = conns.Get(t.Context(), 1) })
	}
	callers.Wait()
	if got[0] != got[1] || spare == nil || spare == got[0] {
		t.Errorf("they got %p and %p, and %p was closed", got[0], got[1], spare)
	}
}
