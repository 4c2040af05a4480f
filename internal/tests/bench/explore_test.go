package bench

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// BenchmarkExplore gives the schedules that a search gets through in a minute on three nodes, its boots included.
// The faults are those under which nothing should be found, so that no time goes to cutting a finding down.
func BenchmarkExplore(b *testing.B) {
	for _, target := range []string{"nats-jetstream", "rabbitmq-quorum"} {
		b.Run(target, func(b *testing.B) {
			var took time.Duration
			var schedules int
			for seed := 1; b.Loop(); seed++ {
				out, began := b.TempDir(), time.Now()
				said, err := exec.CommandContext(b.Context(), today, "explore", "--launcher", "local", "--target", target,
					"--nodes", "3", "--faults", "kill,pause", "--runs", "6", "--jobs", "2", "--seed", strconv.Itoa(seed), "--out", out).CombinedOutput()
				took += time.Since(began)
				r, readErr := report.Read(filepath.Join(out, render.JSONFile))
				if err := errors.Join(err, readErr); err != nil {
					b.Fatalf("%v; make bench builds the program first\n%s", err, said)
				}
				schedules += len(r.Results)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(schedules)/took.Minutes(), "schedules/min")
		})
	}
}
