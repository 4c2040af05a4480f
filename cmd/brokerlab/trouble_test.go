//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const earlierReport = `{ "format": 1, "run": {"command":"brokerlab compare"}, "results": []}`

// midRun is the lab in the middle of a cell.
type midRun struct {
	desk
	lab    *exec.Cmd
	broker *process.Process
	stderr *bufio.Reader
}

func startStuck(t *testing.T, text string) midRun {
	t.Helper()
	m := midRun{desk: newDesk(t, map[string]string{"stuck.yaml": text, "out/report.json": earlierReport})}
	m.lab = m.command("compare", "stuck.yaml", "--launcher", "local", "--verbose", "--out", "out")
	m.stderr = untilStuck(t, m.lab)
	m.findBroker()
	return m
}

func (m *midRun) findBroker() {
	m.t.Helper()
	children, err := process.Processes()
	children = slices.DeleteFunc(children, func(p *process.Process) bool {
		parent, _ := p.Ppid() // it may have ended since
		return int(parent) != m.lab.Process.Pid
	})
	if err != nil || len(children) != 1 {
		m.t.Fatalf("the lab's children are %v: %v", children, err)
	}
	m.broker = children[0]
}

// end waits for the lab, and checks that it took its broker and its files with it.
func (m midRun) end(code int) {
	m.t.Helper()
	said, _ := io.ReadAll(m.stderr)
	if err := m.lab.Wait(); m.lab.ProcessState.ExitCode() != code {
		m.t.Errorf("the lab ended with %v, want exit code %d:\n%s", err, code, said)
	}
	if alive, _ := process.PidExists(m.broker.Pid); alive {
		m.t.Error("the broker is still running")
	}
	if left, _ := os.ReadDir(m.tmp); len(left) > 0 {
		m.t.Errorf("left behind: %v", left)
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	m := startStuck(t, stuck)
	if err := m.lab.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	m.end(3)
	if kept, err := os.ReadFile(filepath.Join(m.dir, "out/report.json")); string(kept) != earlierReport {
		t.Errorf("the earlier report became %q: %v", kept, err)
	}
}

func TestInterruptEndsACommandThatIsStillReading(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"validate", "compare", "list", "render"} {
		d := newDesk(t, nil)
		path := filepath.Join(d.dir, "endless.yaml")
		testkit.Check(t, syscall.Mkfifo(path, 0o600))
		lab := d.command(command, path)
		var said strings.Builder
		lab.Stderr = &said
		testkit.Check(t, lab.Start())
		pipe := testkit.Must(os.OpenFile(path, os.O_WRONLY, 0))(t) // returns once the lab has opened the other end
		testkit.Check(t, lab.Process.Signal(os.Interrupt))
		if err := lab.Wait(); lab.ProcessState.ExitCode() != 3 || said.String() != "interrupted\n" {
			t.Errorf("%s ended with %v: %s", command, err, &said)
		}
		testkit.Check(t, pipe.Close())
	}
}

func (m midRun) onlyResult() report.Result {
	m.t.Helper()
	return testkit.Must(report.Read(filepath.Join(m.dir, "out/report.json")))(m.t).Results[0]
}

func TestACellRunsAgainAfterItsBrokersTrouble(t *testing.T) {
	t.Parallel()
	for why, signal := range map[string]syscall.Signal{"died unasked": syscall.SIGKILL, "stood still": syscall.SIGSTOP} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			m := startStuck(t, strings.NewReplacer("10m", "8s", `stored("work") == 2`, `{until: stored("work") == 2, within: 3s}`).Replace(stuck))
			testkit.Check(t, m.broker.SendSignal(signal))
			m.end(0)
			if r := m.onlyResult(); r.Status != facts.Observed || len(r.Reruns) != 1 || !strings.Contains(r.Reruns[0], why) {
				t.Errorf("%s (%s), with the reruns %q", r.Status, r.Reason, r.Reruns)
			}
			m.run([]string{"render", "out/report.json"}, 0, "1 cell ran again", why)
		})
	}
}

func TestABrokerThatKeepsDyingIsNamed(t *testing.T) {
	t.Parallel()
	m := startStuck(t, stuck)
	for range 2 {
		testkit.Check(t, m.broker.Kill())
		awaitLine(t, m.stderr, "run again")
		awaitLine(t, m.stderr, "await")
		m.findBroker()
	}
	testkit.Check(t, m.broker.Kill())
	m.end(3)
	if r := m.onlyResult(); r.Status != facts.Error || len(r.Facts) > 0 || !strings.Contains(r.Reason, "died unasked") {
		t.Errorf("%s (%s), with the facts %v", r.Status, r.Reason, r.Facts)
	}
}
