package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const shortScenario = `format: 1
id: short
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: packer, queue: packers}
  - publish: {topic: orders.created, count: %d}
observe:
  packed: acked("packer")
  lost: fate("packers").lost
`

// BenchmarkWatch times compare --watch --out from a saved edit to the tally of its five cells. Before each
// edit it times RabbitMQ's boot alone.
func BenchmarkWatch(b *testing.B) {
	path, count := filepath.Join(b.TempDir(), "short.yaml"), 4
	save := func() {
		count++
		if err := os.WriteFile(path, fmt.Appendf(nil, shortScenario, count), 0o666); err != nil {
			b.Fatal(err)
		}
	}
	save()
	cmd := exec.CommandContext(b.Context(), today, "compare", path, "--watch", "--launcher", "local", "--out", b.TempDir())
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	said, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.Fatalf("%v; make bench builds the program first", err)
	}
	b.Cleanup(func() { _ = cmd.Wait() }) // it is interrupted
	lines := bufio.NewScanner(said)
	await := func(words string) string {
		for lines.Scan() {
			if strings.Contains(lines.Text(), words) {
				return lines.Text()
			}
		}
		b.Fatalf("the lab never said %q", words)
		return ""
	}
	await("Watching")

	var boots, answers time.Duration
	for b.Loop() {
		boots += bootAlone(b)
		began := time.Now()
		save()
		tally := await("changed.")
		if answers += time.Since(began); !strings.HasSuffix(tally, "5 cells changed. 5 cells: 5 with no expectation.") {
			b.Fatal(tally)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(answers.Seconds()/boots.Seconds(), "answer/boot")
	b.ReportMetric(boots.Seconds()/float64(b.N), "boot-alone-s")
	b.ReportMetric(answers.Seconds()/float64(b.N), "answer-s")
}
