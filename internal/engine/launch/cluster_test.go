package launch

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// everyLauncher holds the tests that processes and containers must both pass.
var everyLauncher = map[string]func(t *testing.T, launcher string){
	"data outlives faults":    testDataOutlivesFaults,
	"partition":               testPartition,
	"power cut":               testPowerCut,
	"late node":               testLateNode,
	"gateways and leaves":     testGatewaysAndLeaves,
	"unasked death":           testUnaskedDeath,
	"failed boot":             testFailedBoot,
	"stop of a hung node":     testStopHung,
	"cancelled start":         testCancelledStart,
	"clean after a lab's end": testClean,
}

func runEvery(t *testing.T, launcher string) {
	for name, test := range everyLauncher {
		t.Run(name, func(t *testing.T) { test(t, launcher) })
	}
}

func TestLocal(t *testing.T) { runEvery(t, Local) }

// store puts one message in a stream through a node, and returns the message's number.
func store(t *testing.T, c Cluster, node, replicas int) (sequence uint64) {
	t.Helper()
	js, err := jetstream.New(dial(t, c, node))
	must(t, err)
	must(t, repeat(t.Context(), bootLimit, func(ctx context.Context) error {
		if _, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: "kept", Replicas: replicas}); err != nil {
			return err
		}
		ack, err := js.Publish(ctx, "kept", nil)
		if err == nil {
			sequence = ack.Sequence
		}
		return err
	}))
	return sequence
}

func wantUp(t *testing.T, c Cluster, nodes ...int) {
	t.Helper()
	if got := c.Server().Nodes.Up(); !slices.Equal(got, nodes) {
		t.Fatalf("nodes %v are up, want %v", got, nodes)
	}
	must(t, c.Trouble())
}

func testDataOutlivesFaults(t *testing.T, launcher string) {
	spec := natsSpec(facts.Kill, facts.Restart, facts.Pause, facts.Resume, facts.Upgrade)
	version := spec.Broker.DefaultVersion
	spec.Upgrades = []string{version}
	c := start(t, launcher, spec)
	if info := c.Info(); info.Launcher != launcher || c.Server().Version != version || info.Settings["data folder"] != "" {
		t.Fatalf("got version %s and %+v", c.Server().Version, info)
	}
	if bytes, err := c.Memory(t.Context()); err != nil || bytes < 1<<20 {
		t.Fatalf("memory is %d, %v", bytes, err)
	}
	store(t, c, 1, 1)
	for i, pair := range [][2]facts.FaultKind{{facts.Kill, facts.Restart}, {facts.Pause, facts.Resume}} {
		must(t, c.Apply(t.Context(), Order{Fault: pair[0], Nodes: []int{1}}))
		wantUp(t, c)
		must(t, c.Apply(t.Context(), Order{Fault: pair[1]}))
		wantUp(t, c, 1)
		if got := store(t, c, 1, 1); got != uint64(i+2) {
			t.Fatalf("after %s the next message is number %d, want %d", pair[0], got, i+2)
		}
	}
	must(t, c.Apply(t.Context(), Order{Fault: facts.Upgrade, Nodes: []int{1}, Version: version}))
	if got := store(t, c, 1, 1); got != 4 {
		t.Fatalf("after an upgrade the next message is number %d, want 4", got)
	}
}

func testLateNode(t *testing.T, launcher string) {
	spec := natsSpec(facts.Join)
	spec.Topology = drivers.Topology{Clusters: []int{3}, Late: []int{3}}
	c := start(t, launcher, spec)
	wantUp(t, c, 1, 2)
	must(t, c.Apply(t.Context(), Order{Fault: facts.Join}))
	wantUp(t, c, 1, 2, 3)
	store(t, c, 3, 3)
}

func testGatewaysAndLeaves(t *testing.T, launcher string) {
	spec := natsSpec()
	spec.Topology = drivers.Topology{Clusters: []int{1, 1}, Leaves: []int{1, 2}}
	c := start(t, launcher, spec)
	near, far := dial(t, c, 3), dial(t, c, 4)
	if cluster := dial(t, c, 2).ConnectedClusterName(); cluster == dial(t, c, 1).ConnectedClusterName() {
		t.Fatalf("both hubs are in %q", cluster)
	}
	sub, err := far.SubscribeSync("across")
	must(t, err)
	must(t, repeat(t.Context(), bootLimit, func(context.Context) error {
		must(t, near.Publish("across", nil))
		_, err := sub.NextMsg(minSilence / 10)
		return err
	}))
	store(t, c, 3, 1)
}

func testUnaskedDeath(t *testing.T, launcher string) {
	c := start(t, launcher, natsSpec(facts.Restart))
	behindTheLab := c.node(1).instance
	must(t, behindTheLab.signal(t.Context(), sigKill))
	<-behindTheLab.exited()
	wantError(t, c.Trouble(), "died unasked", "Server is ready")
	wantError(t, c.Apply(t.Context(), Order{Fault: facts.Restart, Nodes: []int{1}}), "died unasked")
}

func testFailedBoot(t *testing.T, launcher string) {
	spec := natsSpec()
	spec.Settings = drivers.Native{"no_such_setting": true}
	_, err := tryStart(t, Options{Launcher: launcher}, spec)
	wantError(t, err, "exit status 1", `unknown field "no_such_setting"`)
	if Tried(err) != launcher {
		t.Errorf("the error names the launcher %q", Tried(err))
	}
}

func testStopHung(t *testing.T, launcher string) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	c := start(t, launcher, natsSpec(facts.Kill, facts.PowerCut))
	addr := c.Addr(1, "client")
	must(t, c.node(1).instance.signal(t.Context(), sigPause))
	must(t, c.Stop())
	if listening(addr) {
		t.Error("the node still listens")
	}
	wantNothingLeft(t, dir)
}

func testCancelledStart(t *testing.T, launcher string) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spec := natsSpec(facts.Kill, facts.PowerCut)
	spec.Topology.Clusters = []int{2}
	var addr string
	spec.Broker.Recipe.Clustering.Formed = func(ctx context.Context, s drivers.Server, _ drivers.Topology) error {
		addr = s.Nodes.Addr(1, "client")
		cancel()
		return ctx.Err()
	}
	l, err := New(Options{Launcher: launcher})
	must(t, err)
	if _, err := l.Start(ctx, spec); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	if listening(addr) {
		t.Error("a node still listens")
	}
	wantNothingLeft(t, dir)
}

// cleanUnder cleans only the runs that had dir as their temporary folder.
func cleanUnder(t *testing.T, dir string) (removed []string) {
	t.Helper()
	inScope := func(workspace string) bool { return strings.HasPrefix(workspace, dir) }
	must(t, clean(t.Context(), nil, []string{dir}, inScope, func(thing string) { removed = append(removed, thing) }))
	return removed
}

func wantNothingLeft(t *testing.T, dir string) {
	t.Helper()
	if left := append(subfolders(dir), cleanUnder(t, dir)...); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func testClean(t *testing.T, launcher string) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	live := start(t, launcher, natsSpec(facts.Kill))
	bystander := filepath.Join(dir, workspacePrefix+"of-the-user")
	must(t, os.Mkdir(bystander, 0o755))

	lab := exec.CommandContext(t.Context(), os.Args[0])
	lab.Env, lab.Stderr = append(os.Environ(), labEnv+"="+launcher), os.Stderr
	_, err := lab.StdinPipe()
	must(t, err)
	out, err := lab.StdoutPipe()
	must(t, err)
	must(t, lab.Start())
	addr, _, err := bufio.NewReader(out).ReadLine()
	must(t, err)
	if removed := cleanUnder(t, dir); len(removed) > 0 {
		t.Fatalf("removed %v of live runs", removed)
	}
	must(t, lab.Process.Kill())
	wantError(t, lab.Wait(), "killed")

	gone := func(context.Context) error {
		if listening(string(addr)) {
			return errors.New("the dead lab's broker still listens")
		}
		return nil
	}
	want := []string{"folder", "mount"}
	if launcher == Docker {
		want = append(want, "container", "network", "volume")
	} else if runtime.GOOS == "linux" {
		must(t, repeat(t.Context(), formLimit, gone))
	}
	removed := strings.Join(cleanUnder(t, dir), "\n")
	for _, kind := range want {
		if !strings.Contains(removed, kind) {
			t.Errorf("no %s among what was removed:\n%s", kind, removed)
		}
	}
	must(t, repeat(t.Context(), formLimit, gone))

	store(t, live, 1, 1)
	must(t, live.Stop())
	must(t, os.Remove(bystander))
	wantNothingLeft(t, dir)
}
