package relay_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// redirect reads lines that hold the address of a node, and puts the relay's address for that node in their place.
type redirect struct {
	relay.Blind
	relay *relay.Relay
	nodes []string
}

func (r redirect) FromBroker(_ context.Context, from io.Reader, to io.Writer) error {
	lines := bufio.NewScanner(from)
	for lines.Scan() {
		addr, err := r.relay.AddrOf(slices.Index(r.nodes, lines.Text()) + 1)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(to, addr); err != nil {
			return err
		}
	}
	return errors.Join(lines.Err(), io.EOF)
}

func TestATapCanKeepAClientThatIsSentToAnotherNode(t *testing.T) {
	var nodes []net.Listener
	var addrs []string
	for range 2 {
		node := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
		t.Cleanup(func() { testkit.Check(t, node.Close()) })
		nodes, addrs = append(nodes, node), append(addrs, node.Addr().String())
	}
	made, observed := make(chan *relay.Relay, 1), make(chan int, 2)
	r := testkit.Must(relay.Listen(func(_ context.Context, node int) (net.Conn, int, error) {
		node = max(node, 1)
		conn, err := net.Dial("tcp", addrs[node-1])
		return conn, node, err
	}, func(node int) relay.Observer {
		observed <- node
		return redirect{relay: <-made, nodes: addrs}
	}))(t)
	t.Cleanup(r.Close)

	// Each node says that the second leads, and the client goes where it is told.
	var clients []net.Conn
	told := []string{r.Addr().String()}
	for i, node := range nodes {
		made <- r
		client := testkit.Must(net.Dial("tcp", told[i]))(t)
		server := testkit.Must(node.Accept())(t)
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		testkit.Check(t, client.SetDeadline(time.Now().Add(time.Minute)))
		testkit.Must(fmt.Fprintln(server, addrs[1]))(t)
		line := testkit.Must(bufio.NewReader(client).ReadString('\n'))(t)
		clients, told = append(clients, client), append(told, strings.TrimSpace(line))
		if told[i+1] == addrs[1] {
			t.Fatal("the client has learnt the node's own address")
		}
		if got := <-observed; got != i+1 {
			t.Errorf("connection %d is taken to lead to node %d", i+1, got)
		}
	}
	if told[1] != told[2] {
		t.Errorf("one node has the addresses %s and %s", told[1], told[2])
	}

	if n := r.Cut(); n != 2 {
		t.Errorf("it cut %d connections, want both", n)
	}
	for i, client := range clients {
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("after the cut, a read from node %d gave %v", i+1, err)
		}
	}
	r.Close()
	if _, err := r.AddrOf(3); !errors.Is(err, net.ErrClosed) {
		t.Errorf("asking a closed relay for another port gave %v", err)
	}
}
