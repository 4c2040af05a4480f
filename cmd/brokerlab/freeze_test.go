//go:build unix

package main

import (
	"bufio"
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

var freezes = flag.Int("freezes", 0, "run the whole default catalogue this many times under each kind of freeze")

// victims are the ways to choose whom a freeze stops. A broker is a process group, which a negative number names.
var victims = map[string]func(lab int) []int{
	"the lab":     func(lab int) []int { return []int{lab} },
	"the brokers": brokersOf,
	"both":        func(lab int) []int { return append(brokersOf(lab), lab) },
}

func brokersOf(lab int) (groups []int) {
	all, _ := process.Processes() // none is then frozen, which the tests notice
	for _, p := range all {
		if parent, _ := p.Ppid(); int(parent) == lab {
			groups = append(groups, -int(p.Pid))
		}
	}
	return groups
}

// freeze passes over a process that has ended.
func freeze(ctx context.Context, pids []int, length time.Duration) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	_ = poll.Sleep(ctx, length)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
}

// TestAFreezeIsNeverTheBrokersAnswer freezes each try of a cell for longer than its ack wait, while a job is in hand.
func TestAFreezeIsNeverTheBrokersAnswer(t *testing.T) {
	t.Parallel()
	const text = `format: 1
id: busy
targets: [nats-jetstream]
steps:
  - queue: {name: work, topics: [jobs], ack_timeout: 500ms}
  - consumer: {name: worker, queue: work, count: 2, work: 2s, keep_alive: 50ms}
  - publish: {topic: jobs}
  - await: len(acked("work")) > 0
observe: {times: len(received("work"))}
`
	for name, choose := range victims {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, map[string]string{"busy.yaml": text})
			lab := d.command("compare", "busy.yaml", "--launcher", "local", "--verbose", "--out", "out")
			said := bufio.NewReader(testkit.Must(lab.StderrPipe())(t))
			testkit.Check(t, lab.Start())
			for try := range 5 { // the first, and four reruns
				if try > 0 {
					awaitLine(t, said, "run again")
				}
				awaitLine(t, said, "await")
				freeze(t.Context(), choose(lab.Process.Pid), 700*time.Millisecond)
			}
			rest, _ := io.ReadAll(said)
			if err := lab.Wait(); lab.ProcessState.ExitCode() != 3 {
				t.Fatalf("the lab ended with %v:\n%s", err, rest)
			}
			if r := (midRun{desk: d}).onlyResult(); r.Status != facts.Inconclusive || len(r.Facts) > 0 || !strings.Contains(r.Reason, "stood still") {
				t.Errorf("%s (%s), with the facts %v", r.Status, r.Reason, r.Facts)
			}
		})
	}
}

// TestFreezesChangeNoFact freezes a run again and again, for 0.3 to 2 s. Without -freezes it takes the NATS cells of
// three scenarios that set jobs against timers, once.
func TestFreezesChangeNoFact(t *testing.T) {
	baseline := testkit.Must(report.Read("../../reports/baseline.json"))(t)
	want := map[[2]string]report.Result{}
	for _, r := range baseline.Results {
		want[[2]string{r.Scenario, r.Target}] = r
	}
	args := []string{"compare", "--launcher", "local", "--out", "out"}
	if *freezes == 0 {
		t.Parallel()
		args = append(args, "--target", "nats", "long-job", "long-job-keep-alive", "backoff-behind-longer-backoff")
	}
	for name, choose := range victims {
		for range max(1, *freezes) {
			t.Run(name, func(t *testing.T) {
				if *freezes == 0 {
					t.Parallel()
				}
				d := newDesk(t, nil)
				frozen := d.runFrozen(args, choose)
				var told, again int
				results := testkit.Must(report.Read(filepath.Join(d.dir, "out/report.json")))(t).Results
				for _, r := range results {
					if again += min(1, len(r.Reruns)); r.Status == facts.Inconclusive || r.Status == facts.Error {
						continue
					}
					told++
					if old := want[[2]string{r.Scenario, r.Target}]; r.Status != old.Status || r.Code != old.Code || !facts.Equal(r.Facts, old.Facts) {
						t.Errorf("%s on %s is %s with %v, and in the baseline %s with %v", r.Scenario, r.Target, r.Status, r.Facts, old.Status, old.Facts)
					}
				}
				t.Logf("%d freezes; of %d cells, %d ran again and %d told something", frozen, len(results), again, told)
				if again == 0 {
					t.Error("no freeze spoiled a cell")
				}
			})
		}
	}
}

// runFrozen runs the lab to its end, and counts the freezes.
func (d desk) runFrozen(args []string, choose func(lab int) []int) (frozen int) {
	lab := d.command(args...)
	var said strings.Builder
	lab.Stderr = &said
	testkit.Check(d.t, lab.Start())
	running, ended := context.WithCancel(d.t.Context())
	go func() {
		defer ended()
		_ = lab.Wait() // the report says how it went
	}()
	between := func(least, most time.Duration) time.Duration { return least + rand.N(most-least) }
	for ; poll.Sleep(running, between(200*time.Millisecond, 2*time.Second)) == nil; frozen++ {
		freeze(running, choose(lab.Process.Pid), between(300*time.Millisecond, 2*time.Second))
	}
	d.t.Cleanup(func() {
		if d.t.Failed() {
			d.t.Logf("the lab ended with %v:\n%s", lab.ProcessState, &said)
		}
	})
	return frozen
}
