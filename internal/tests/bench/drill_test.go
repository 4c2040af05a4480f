package bench

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/jobs/drill"
)

// BenchmarkDrill times all the single-node drills of a sound worker with a short heartbeat, from start to exit,
// beside RabbitMQ's boot alone.
func BenchmarkDrill(b *testing.B) {
	worker := filepath.Join(b.TempDir(), "sound")
	if said, err := exec.Command("go", "build", "-o", worker, "../../../examples/workers/rabbitmq/sound").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, said)
	}
	only, _ := drill.Setup{}.Choose(nil) // it fails only for a wrong name
	only = slices.DeleteFunc(only, func(name string) bool { return name == "leader-kill" })
	bootAlone(b) // fills the caches
	var boots, runs time.Duration
	for b.Loop() {
		boots += bootAlone(b)
		began := time.Now()
		said, err := exec.CommandContext(b.Context(), today, "drill", "--launcher", "local", "--target", "rabbitmq-quorum",
			"--only", strings.Join(only, ","), "--done", `done (\d+)`, "--", worker).CombinedOutput()
		if runs += time.Since(began); err != nil {
			b.Fatalf("%v; make bench builds the program first\n%s", err, said)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(runs.Seconds()/boots.Seconds(), "drills/boot")
	b.ReportMetric(boots.Seconds()/float64(b.N), "boot-alone-s")
	b.ReportMetric(runs.Seconds()/float64(b.N), "drills-s")
}
