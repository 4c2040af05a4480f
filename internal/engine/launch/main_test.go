package launch

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const (
	cell = "cell-1"
	// labEnv has the test binary play a lab: it starts NATS with this launcher, and waits to be killed.
	labEnv = "BROKERLAB_TEST_LAB"
)

func TestMain(m *testing.M) {
	if name := os.Getenv(labEnv); name != "" {
		playLab(name)
	}
	// No test may ask a registry, unless it brings its own.
	if err := os.Setenv(NoPullEnv, "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func playLab(name string) {
	l, _ := New(Options{Launcher: name})
	onDisks, err := l.Start(context.Background(), natsSpec(facts.PowerCut))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	spec := natsSpec(facts.Kill)
	if name == Docker {
		spec.Topology.Clusters = []int{2}
	}
	c, err := l.Start(context.Background(), spec)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(c.Server().Nodes.Addr(1, "client"))
	_, _ = io.Copy(io.Discard, os.Stdin)
	_, _ = c.Stop(), onDisks.Stop()
	os.Exit(0)
}

func natsSpec(faults ...facts.FaultKind) Spec {
	return Spec{Broker: nats.Broker(), Cells: []drivers.Cell{{Name: cell}}, Faults: faults}
}

func tryStart(t *testing.T, options Options, spec Spec) (Cluster, error) {
	t.Helper()
	l, err := New(options)
	must(t, err)
	c, err := l.Start(t.Context(), spec)
	if err == nil {
		t.Cleanup(func() { must(t, c.Stop()) })
	}
	return c, err
}

func start(t *testing.T, name string, spec Spec) *cluster {
	t.Helper()
	c, err := tryStart(t, Options{Launcher: name}, spec)
	must(t, err)
	return c.(*cluster)
}

// dial connects to a node in the cell's account.
func dial(t *testing.T, c Cluster, node int) *natsgo.Conn {
	t.Helper()
	s := c.Server()
	conn, err := natsgo.Connect(s.Nodes.Addr(node, "client"), natsgo.UserInfo(cell, s.Password), natsgo.NoReconnect(), natsgo.Timeout(attemptLimit))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}
