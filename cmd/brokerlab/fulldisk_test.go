//go:build linux

package main

import (
	"io"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/disk"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// TestTheMachinesFullDiskIsNotTheBrokersRefusal has one of the lab's disks play the machine's, so that it can fail.
func TestTheMachinesFullDiskIsNotTheBrokersRefusal(t *testing.T) {
	t.Parallel()
	for _, fault := range []disk.Fault{disk.Full, disk.WriteError} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			machine := testkit.Must(disk.Mount(t.TempDir(), false))(t)
			t.Cleanup(func() { testkit.Check(t, machine.Close()) })
			d := newDesk(t, map[string]string{"cut.yaml": `format: 1
id: cut
targets: [nats-jetstream]
steps:
  - queue: {name: work, topics: [jobs]}
  - write_back
  - power_cut
  - restart
  - publish: {topic: jobs, count: 300, rate: 20, timeout: 1s, background: true, as: load}
  - await: {until: len(sent("confirmed")) + 3 < len(sent()), within: 15s}
  - stop: load
observe: {refuses: len(sent("confirmed")) < len(sent())}
`})
			d.tmp = machine.Dir()
			lab := d.command("compare", "cut.yaml", "--launcher", "local", "--verbose", "--out", "out")
			said := untilStuck(t, lab)
			machine.Fail(fault)
			rest, _ := io.ReadAll(said)
			if err := lab.Wait(); lab.ProcessState.ExitCode() != 3 {
				t.Fatalf("the lab ended with %v:\n%s", err, rest)
			}
			r := midRun{desk: d}.onlyResult()
			if r.Status != facts.Error || len(r.Facts) > 0 || !strings.Contains(strings.Join(r.Reruns, "\n"), "the machine's own disk") {
				t.Errorf("%s (%s), with the facts %v and the reruns %q", r.Status, r.Reason, r.Facts, r.Reruns)
			}
		})
	}
}
