package main

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// stuck never settles by itself, so a test decides how it ends.
const stuck = `format: 1
id: stuck
targets: [nats-jetstream]
timeout: 10m
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs}
  - await: stored("work") == 2
observe:
  lost: fate("work").lost
`

// untilStuck starts a verbose run of stuck, and returns the rest of its stderr.
func untilStuck(t *testing.T, lab *exec.Cmd) *bufio.Reader {
	t.Helper()
	stderr := bufio.NewReader(testkit.Must(lab.StderrPipe())(t))
	testkit.Check(t, lab.Start())
	awaitLine(t, stderr, "await")
	return stderr
}

func awaitLine(t *testing.T, said *bufio.Reader, words string) {
	t.Helper()
	for line := ""; !strings.Contains(line, words); {
		var err error
		if line, err = said.ReadString('\n'); err != nil {
			t.Fatalf("the lab never said %q: %v", words, err)
		}
	}
}

// keepCleanAtHome gives the desk an empty cache and an engine of its own, so that clean spares the machine's.
func (d *desk) keepCleanAtHome() {
	d.env = append(d.env, "BROKERLAB_CACHE="+d.t.TempDir(), "DOCKER_HOST="+serveEngine(d.t, "1.0"))
}

// cleanFindsNoRun goes by the desk's own runs, since clean also sweeps the shared memory that other tests use.
func (d desk) cleanFindsNoRun() {
	d.t.Helper()
	if said := d.run([]string{"clean"}, 0); strings.Contains(said, "was killed") || strings.Contains(said, d.tmp) {
		d.t.Errorf("clean found a dead run:\n%s", said)
	}
}

// killWhenStuck kills an attached run in the middle of a cell. While it lives, nothing may call it dead.
func (d desk) killWhenStuck(args ...string) {
	d.t.Helper()
	lab := d.command(append([]string{"compare", "--launcher", "attach", "--verbose"}, args...)...)
	untilStuck(d.t, lab)
	d.cleanFindsNoRun()
	testkit.Check(d.t, lab.Process.Kill())
	_ = lab.Wait() // it was killed
}

func TestWhatAKilledRunLeftOnAServerIsNamed(t *testing.T) {
	t.Parallel()
	server := testkit.Must(natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		AuthTimeout: 60, Username: "lab", Password: password,
	}))(t)
	server.Start()
	defer server.WaitForShutdown()
	defer server.Shutdown()
	if !server.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	d := newDesk(t, map[string]string{"stuck.yaml": stuck, "invoices.yaml": invoices})
	d.keepCleanAtHome()
	url := "--nats-url=" + withUser("nats", "lab", password, server.Addr().String())
	where := "NATS at " + server.Addr().String()

	d.attach([]string{"invoices.yaml", url}, 0, where, "If it is killed", "nats stream rm")
	if left := testkit.Must(os.ReadDir(d.tmp))(t); len(left) > 0 {
		t.Errorf("a run that ended well left %v", left)
	}

	d.killWhenStuck("stuck.yaml", url)
	notice := []string{"was killed", where, "nats stream rm"}
	d.attach([]string{"invoices.yaml", url}, 3, append(notice, `"work"`)...)
	doctor, _ := d.command("doctor").Output() // its exit code depends on the machine
	if !strings.Contains(string(doctor), where) {
		t.Errorf("doctor said:\n%s", doctor)
	}
	d.checkNoPassword(string(doctor) + d.run(onNATS("invoices.yaml"), 0, notice...) + d.run([]string{"clean"}, 0, notice...))
	d.cleanFindsNoRun()
	if streams := testkit.Must(server.Jsz(nil))(t).Streams; streams != 1 {
		t.Errorf("the server has %d streams, and only the user may remove the killed run's", streams)
	}
}

func TestCleanRemovesTheScenariosOfAKilledRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"stream.json": `{"name": "ORDERS", "subjects": ["orders"]}`})
	d.keepCleanAtHome()
	silent := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = silent.Close() }()
	lab := d.command("inspect", "stream.json", "--launcher", "attach", "--nats-url", "nats://"+silent.Addr().String())
	testkit.Check(t, lab.Start())
	conn := testkit.Must(silent.Accept())(t)
	defer func() { _ = conn.Close() }()
	testkit.Check(t, lab.Process.Kill())
	_ = lab.Wait() // it was killed

	if written := testkit.Must(filepath.Glob(filepath.Join(d.tmp, "*/scenarios/*.yaml")))(t); len(written) == 0 {
		t.Fatal("the run left no scenarios")
	}
	d.run([]string{"clean"}, 0, "removed folder")
	if left := testkit.Must(os.ReadDir(d.tmp))(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
