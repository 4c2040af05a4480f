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
)

// stuck never settles by itself, so a test decides how it ends.
const stuck = `format: 1
id: stuck
targets: [nats-jetstream]
timeout: TIMEOUT
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs}
  - await: stored("work") == 2
observe:
  lost: fate("work").lost
`

// midRun is the lab in the middle of a cell.
type midRun struct {
	desk
	lab    *exec.Cmd
	broker *process.Process
	stderr io.Reader
}

func startStuck(t *testing.T, timeout string) midRun {
	t.Helper()
	d := newDesk(t, map[string]string{"stuck.yaml": strings.Replace(stuck, "TIMEOUT", timeout, 1), "out/report.json": "earlier"})
	lab := d.command("compare", "stuck.yaml", "--launcher", "local", "--verbose", "--out", "out")
	stderr, err := lab.StderrPipe()
	if err == nil {
		err = lab.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), "await"); {
		if !lines.Scan() {
			t.Fatalf("the lab ended before the cell was stuck: %v", lab.Wait())
		}
	}
	children, err := process.Processes()
	children = slices.DeleteFunc(children, func(p *process.Process) bool {
		parent, _ := p.Ppid() // it may have ended since
		return int(parent) != lab.Process.Pid
	})
	if err != nil || len(children) != 1 {
		t.Fatalf("the lab's children are %v: %v", children, err)
	}
	return midRun{d, lab, children[0], stderr}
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
	m := startStuck(t, "10m")
	if err := m.lab.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	m.end(3)
	if kept, err := os.ReadFile(filepath.Join(m.dir, "out/report.json")); string(kept) != "earlier" {
		t.Errorf("the earlier report became %q: %v", kept, err)
	}
}

func TestBrokerInTrouble(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		signal          syscall.Signal
		timeout, status string
	}{
		"it dies":  {syscall.SIGKILL, "10m", "error"},
		"it hangs": {syscall.SIGSTOP, "3s", "inconclusive"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := startStuck(t, test.timeout)
			if err := m.broker.SendSignal(test.signal); err != nil {
				t.Fatal(err)
			}
			m.end(3)
			if cells := m.cells("out"); len(cells) != 1 || cells["stuck nats-jetstream"] != test.status {
				t.Errorf("got %v, want %s and no fact", cells, test.status)
			}
		})
	}
}
