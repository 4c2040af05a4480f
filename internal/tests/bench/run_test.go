package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

const today = "../../../bin/brokerlab"

// BenchmarkRun times today's program with the local launcher, from start to exit. Before each run it times
// RabbitMQ's boot alone, both on disk and where the run keeps its own data.
func BenchmarkRun(b *testing.B) {
	bootAlone(b) // fills the caches
	b.Run("core", func(b *testing.B) { benchmarkRun(b, "--tag", "core") })
	b.Run("default", func(b *testing.B) { benchmarkRun(b) })
}

func benchmarkRun(b *testing.B, args ...string) {
	var boots, quickBoots time.Duration
	var sum timing
	out := b.TempDir()
	for b.Loop() {
		boots, quickBoots = boots+bootAlone(b), quickBoots+bootOn(b, false)
		t := compare(b, today, append(args, "--out", out)...)
		sum = timing{sum.whole + t.whole, sum.booting + t.booting, sum.ownCPU + t.ownCPU, max(sum.peak, t.peak)}
	}
	each := func(d time.Duration) float64 { return d.Seconds() / float64(b.N) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(sum.whole.Seconds()/boots.Seconds(), "run/boot")
	b.ReportMetric(sum.whole.Seconds()/quickBoots.Seconds(), "run/boot-in-memory")
	b.ReportMetric(each(boots), "boot-alone-s")
	b.ReportMetric(each(sum.whole), "run-s")
	b.ReportMetric(each(sum.booting), "run-booting-s")
	b.ReportMetric(each(sum.ownCPU), "lab-cpu-s")
	b.ReportMetric(float64(sum.peak)/1e6, "lab-peak-MB")
	b.Log(whereTheTimeGoes(b, out))
}

// bootAlone is the unit of these benchmarks: the time to the first handshake of RabbitMQ as it is shipped, on disk.
func bootAlone(b *testing.B) time.Duration { return bootOn(b, true) }

func bootOn(b *testing.B, realDisk bool) time.Duration {
	broker := rabbitmq.Broker()
	configure := broker.Recipe.Configure
	broker.Recipe.Configure = func(node drivers.Node) (drivers.Setup, error) {
		setup, err := configure(node)
		setup.Env = slices.DeleteFunc(setup.Env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return name == "RABBITMQ_PLUGINS_DIR" || name == "ERL_AFLAGS" || name == "RABBITMQ_SCHEDULER_BIND_TYPE"
		})
		setup.Env = append(setup.Env, "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none")
		return setup, err
	}
	launcher, err := launch.New(launch.Options{Launcher: launch.Local})
	if err != nil {
		b.Fatal(err)
	}
	began := time.Now()
	cluster, err := launcher.Start(b.Context(), launch.Spec{Broker: broker, RealDisk: realDisk})
	took := time.Since(began)
	if err == nil {
		err = cluster.Stop()
	}
	if err != nil {
		b.Fatal(err)
	}
	return took
}

type timing struct {
	whole, booting, ownCPU time.Duration
	peak                   uint64 // resident bytes of the lab's own process
}

func compare(b *testing.B, program string, args ...string) (t timing) {
	cmd := exec.CommandContext(b.Context(), program, append([]string{"compare", "--launcher", "local"}, args...)...)
	stderr, err := cmd.StderrPipe()
	began := time.Now()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.Fatalf("%v; make bench builds the program first", err)
	}
	lab := &process.Process{Pid: int32(cmd.Process.Pid)}
	// The last line comes after the report is written, which is when memory peaks.
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), "RabbitMQ") && strings.Contains(lines.Text(), "is ready") {
			t.booting = time.Since(began)
		}
		if times, err := lab.Times(); err == nil {
			t.ownCPU = time.Duration((times.User + times.System) * float64(time.Second))
		}
		t.peak = max(t.peak, highWater(lab))
	}
	if err := cmd.Wait(); err != nil {
		b.Fatal(err)
	}
	t.whole = time.Since(began)
	return t
}

// highWater is the most that a process has had resident where Linux keeps that, and else what it has now.
func highWater(p *process.Process) uint64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	var kilobytes uint64
	if _, line, ok := strings.Cut(string(status), "VmHWM:"); ok {
		_, _ = fmt.Sscan(line, &kilobytes)
	} else if memory, err := p.MemoryInfo(); err == nil {
		return memory.RSS
	}
	return kilobytes << 10
}

// whereTheTimeGoes sums the cells' times by target, and names the slowest.
func whereTheTimeGoes(b *testing.B, out string) string {
	r, err := report.Read(filepath.Join(out, "report.json"))
	if err != nil {
		b.Fatal(err)
	}
	var text strings.Builder
	text.WriteString("seconds in cells, which overlap:")
	for _, target := range r.Targets {
		var seconds float64
		for _, result := range r.Results {
			if result.Target == target.Name {
				seconds += result.Seconds
			}
		}
		fmt.Fprintf(&text, " %s %.0f;", target.Name, seconds)
	}
	slices.SortFunc(r.Results, func(a, b report.Result) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, result := range r.Results[:5] {
		fmt.Fprintf(&text, "\n%5.1f s  %s on %s", result.Seconds, result.Scenario, result.Target)
	}
	return text.String()
}
