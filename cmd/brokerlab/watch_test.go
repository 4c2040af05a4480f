//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const billing = `format: 1
id: billing
steps:
  - queue: {name: billing, topics: [invoices.due]}
  - consumer: {name: clerk, queue: billing}
  - publish: {topic: invoices.due, count: 2}
observe:
  billed: len(received("clerk"))
`

func edited(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

// watchRun is the lab under --watch.
type watchRun struct {
	desk
	lab  *exec.Cmd
	said *bufio.Reader // stdout and stderr
}

func startWatch(t *testing.T, files map[string]string, args ...string) watchRun {
	t.Helper()
	w := watchRun{desk: newDesk(t, files)}
	w.lab = w.command(append([]string{"compare", "--launcher", "local", "--watch"}, args...)...)
	w.said = bufio.NewReader(testkit.Must(w.lab.StdoutPipe())(t))
	w.lab.Stderr = w.lab.Stdout
	testkit.Check(t, w.lab.Start())
	return w
}

// save renames, so that however slow the machine, the lab never sees half a file.
func (w watchRun) save(name, text string) {
	w.t.Helper()
	w.write(name+"~", text)
	testkit.Check(w.t, os.Rename(filepath.Join(w.dir, name+"~"), filepath.Join(w.dir, name)))
}

// until reads to the end of the first line with these words, and wants each phrase on the way.
func (w watchRun) until(words string, phrases ...string) string {
	w.t.Helper()
	var said string
	for !strings.Contains(said, words) {
		line, err := w.said.ReadString('\n')
		if said += line; err != nil {
			w.t.Fatalf("the lab never said %q: %v\n%s", words, err, said)
		}
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			w.t.Errorf("the lab did not say %q:\n%s", phrase, said)
		}
	}
	return strings.TrimSpace(said)
}

func (w watchRun) brokers() []*process.Process {
	return testkit.Must((&process.Process{Pid: int32(w.lab.Process.Pid)}).Children())(w.t)
}

// interrupt checks that Ctrl-C leaves nothing behind.
func (w watchRun) interrupt(brokers ...*process.Process) {
	w.t.Helper()
	testkit.Check(w.t, w.lab.Process.Signal(os.Interrupt))
	said, _ := io.ReadAll(w.said)
	if err := w.lab.Wait(); w.lab.ProcessState.ExitCode() != 3 {
		w.t.Errorf("the lab ended with %v:\n%s", err, said)
	}
	for _, broker := range brokers {
		if alive, _ := process.PidExists(broker.Pid); alive {
			w.t.Error("a broker is still running")
		}
	}
	if left, _ := os.ReadDir(w.tmp); len(left) > 0 {
		w.t.Errorf("left behind: %v", left)
	}
}

func TestWatchPrintsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	w := startWatch(t, map[string]string{"a.yaml": billing, "b.yaml": invoices}, "a.yaml", "b.yaml", "--target", "nats", "--out", "out", "--histories")
	w.until("Watching a.yaml, b.yaml", "│ billing", "4 cells: 2 as expected, 2 with no expectation.")
	history := filepath.Join(w.dir, "out/histories")
	untouched := testkit.Must(filepath.Glob(history + "/invoices.nats-core.*"))(t)[0]
	first := testkit.Must(os.Stat(untouched))(t)

	w.save("a.yaml", billing+"expect: [{targets: [nats-core], facts: {billed: 3}}]\n")
	got := w.until("changed.")
	_, got, _ = strings.Cut(got, ": ") // the cell's name, with the version
	if want := `[UNEXPECTED] billed: 2
    verdict: was no-expectation, now unexpected
    billed: expected 3, observed 2
a.yaml: 1 cell changed. 4 cells: 1 unexpected, 2 as expected, 1 with no expectation.`; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	more := edited(billing, "count: 2", "count: 5")
	w.save("a.yaml", more)
	w.until("a.yaml: 2 cells changed.", "billed: was 2, now 5")
	w.save("a.yaml", more+"# a comment\n")
	if got := w.until("changed."); !strings.HasPrefix(got, "a.yaml: nothing changed. 4 cells") {
		t.Errorf("got %s", got)
	}
	w.save("a.yaml", more+"targets: [nats-core]\n")
	w.until("a.yaml: 1 cell changed. 3 cells", "billing on nats-jetstream", "no longer runs")

	if cells := w.cells("out"); cells["billing nats-core billed"] != "5" || cells["invoices nats-core lost"] != "6" || len(cells) != 6 {
		t.Errorf("the report has %v", cells)
	}
	if !os.SameFile(first, testkit.Must(os.Stat(untouched))(t)) {
		t.Error("a scenario ran again though its file was not saved")
	}
	if files := testkit.Must(os.ReadDir(history))(t); len(files) != 5 {
		t.Errorf("want three histories and the logs of two brokers, got %v", files)
	}
	w.interrupt()
}

func TestWatchSurvivesMistakes(t *testing.T) {
	t.Parallel()
	bad := edited(billing, "queue: billing", "queue: biling")
	w := startWatch(t, map[string]string{"s/a.yaml": bad}, "s", "--target", "nats-core", "--out", "out")
	w.until("Watching", w.run([]string{"validate", "s"}, 2))
	w.save("s/a.yaml", billing)
	w.until("The report is at", "│ billing")

	w.save("s/a.yaml", bad)
	w.until("s/a.yaml:5:")
	w.save("s/new/b.yaml", invoices)
	if said := w.until("s/new/b.yaml: 1 cell changed. 2 cells"); strings.Contains(said, "a.yaml") {
		t.Errorf("a mistake was told twice:\n%s", said)
	}
	w.save("s/c.yaml", invoices)
	w.until(`the id "invoices" is also that of`)
	testkit.Check(t, os.Remove(filepath.Join(w.dir, "s/new/b.yaml")))
	w.until("changed. 2 cells", "s/new/b.yaml is gone", "s/c.yaml")

	testkit.Check(t, os.Remove(filepath.Join(w.dir, "s/a.yaml")))
	w.until("changed. 1 cell", "s/a.yaml is gone")
	if r := testkit.Must(report.Read(filepath.Join(w.dir, "out/report.json")))(t); len(r.Results) != 1 || len(r.Scenarios) != 1 || len(r.Servers) != 1 {
		t.Errorf("the report has %v on %v", r.Scenarios, r.Servers)
	}
	w.save("s/a.yaml", billing)
	w.until("s/a.yaml: nothing changed. 2 cells")
	w.interrupt()
}

func TestWatchFollowsTheFilesThatAScenarioLoads(t *testing.T) {
	t.Parallel()
	const stream = `{"name": "ORDERS", "subjects": ["orders"], "max_msgs": 2}`
	const loader = `format: 1
id: loader
targets: [nats-jetstream]
steps:
  - load: ../topology/stream.json
  - publish: {topic: orders, count: 9}
observe: {kept: stored("ORDERS")}
`
	w := startWatch(t, map[string]string{"s/a.yaml": loader, "s/b.yaml": billing}, "s", "--target", "nats-jetstream")
	w.until("Watching", "there is no such file")
	w.save("topology/stream.json", stream)
	w.until("s/a.yaml: 1 cell changed.", "kept: 2")
	w.save("topology/stream.json", edited(stream, "2", "5"))
	w.until("s/a.yaml: 1 cell changed.", "kept: was 2, now 5")

	w.save("topology/stream.json", "{")
	w.until("s/a.yaml:5:")
	w.save("s/b.yaml", edited(billing, "count: 2", "count: 3"))
	w.until("s/b.yaml: 1 cell changed. 2 cells")
	w.interrupt()
}

func TestWatchSeesASaveDuringARun(t *testing.T) {
	t.Parallel()
	w := startWatch(t, map[string]string{"a.yaml": edited(stuck, "10m", "3s")}, "a.yaml", "--verbose")
	w.until("await")
	w.save("a.yaml", edited(stuck, `  - await: stored("work") == 2`+"\n", ""))
	w.until("a.yaml: 1 cell changed.", "status: was inconclusive, now observed")

	w.save("a.yaml", stuck)
	w.until("await")
	w.interrupt(w.brokers()...)
}

func TestWatchKeepsRabbitMQUntilItDies(t *testing.T) {
	t.Parallel()
	w := startWatch(t, map[string]string{"a.yaml": billing}, "a.yaml")
	w.until("Watching", "RabbitMQ")
	w.save("a.yaml", edited(billing, "count: 2", "count: 3"))
	if said := w.until("changed."); strings.Contains(said, "is ready") || strings.Count(said, "billed: was 2, now 3") != 5 {
		t.Errorf("want five changes and no boot, got:\n%s", said)
	}

	for _, broker := range w.brokers() {
		testkit.Check(t, broker.Kill())
	}
	w.save("a.yaml", edited(billing, "count: 2", "count: 4"))
	if said := w.until("changed.", "Replacing RabbitMQ", "is ready"); strings.Count(said, "billed: was 3, now 4") != 5 {
		t.Errorf("want five changes, got:\n%s", said)
	}
	w.interrupt(w.brokers()...)
}

// On a kept broker the queues of the first run would count against the limit, and the second be refused.
func TestWatchDoesNotKeepABrokerWithAServerWideLimit(t *testing.T) {
	t.Parallel()
	limited := edited(billing, "  - consumer", "  - queue: {name: audit, topics: [audit]}\n  - consumer") + "settings: {rabbitmq: {cluster_queue_limit: 3}}\n"
	w := startWatch(t, map[string]string{"a.yaml": limited}, "a.yaml", "--target", "rabbitmq-classic")
	w.until("Watching", "billed: 2")
	w.save("a.yaml", limited+"# again\n")
	w.until("changed.", "nothing changed.")
	w.interrupt()
}

func TestWatchRefusesWhatMakesNoSense(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"a.yaml": billing})
	testkit.Check(t, syscall.Mkfifo(filepath.Join(d.dir, "pipe.yaml"), 0o600))
	for args, phrase := range map[string]string{
		"":                           "needs a scenario file",
		"worker-crash":               "brokerlab show worker-crash",
		"a.yaml --shard 1/2":         "--shard",
		"b.yaml":                     `no file or folder "b.yaml"`,
		"pipe.yaml":                  "not a regular file",
		"a.yaml --target nats-cor":   `"nats-core"`,
		"a.yaml --repeat 0":          "--repeat",
		"a.yaml --baseline old.json": "old.json",
		"a.yaml --out a.yaml/out":    "a.yaml/out",
	} {
		d.run(strings.Fields("compare --watch --launcher local "+args), 2, phrase)
	}
}
