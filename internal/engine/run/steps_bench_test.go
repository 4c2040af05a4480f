package run_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// BenchmarkQueuesAndPublishesInTurn gives the lab's own CPU for ten times as many steps, as a ratio. Near 10 is linear.
func BenchmarkQueuesAndPublishesInTurn(b *testing.B) {
	for _, target := range []string{"nats-core", "nats-jetstream", "rabbitmq-classic"} {
		for name, fact := range map[string]string{"sent": "len(sent())", "fate": "fate().lost"} {
			b.Run(target+"/"+name, func(b *testing.B) {
				var few, many float64
				for b.Loop() {
					few, many = few+cpuOfPairs(b, target, fact, 49), many+cpuOfPairs(b, target, fact, 490)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(many/few, "cpu-ratio")
				b.ReportMetric(many/float64(b.N), "cpu-s")
			})
		}
	}
}

func cpuOfPairs(b *testing.B, target, fact string, pairs int) (seconds float64) {
	var text strings.Builder
	fmt.Fprintf(&text, "format: 1\nid: pairs\ntimeout: 10m\nobserve: {fact: %s}\nsteps:\n", fact)
	for i := range pairs {
		fmt.Fprintf(&text, "- queue: {name: q%d, topics: [t.%[1]d]}\n- publish: {topic: t.%[1]d}\n", i)
	}
	launcher, err := launch.New(launch.Options{Launcher: launch.Local, Progress: func(string) {}})
	if err != nil {
		b.Fatal(err)
	}
	both, before := []drivers.Broker{nats.Broker(), rabbitmq.Broker()}, ownCPU(b)
	s, err := scenario.Parse("pairs.yaml", []byte(text.String()), both)
	if err != nil {
		b.Fatal(err)
	}
	runner := schedule.Runner{Launcher: launcher, Done: func(r run.Record) {
		if r.Seen.Status != facts.Observed {
			b.Errorf("%s: %s", r.Seen.Status, r.Seen.Reason)
		}
	}}
	if err := runner.Run(b.Context(), run.Matrix([]*scenario.Scenario{s}, both, []string{target}, run.DefaultVersions(both))); err != nil {
		b.Fatal(err)
	}
	return ownCPU(b) - before
}

func ownCPU(b *testing.B) float64 {
	times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if err != nil {
		b.Fatal(err)
	}
	return times.User + times.System
}
