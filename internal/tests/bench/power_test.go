package bench

import (
	"testing"
	"time"
)

// BenchmarkPowerCut times the scenario power-cut on all of its targets, over RabbitMQ's boot alone.
func BenchmarkPowerCut(b *testing.B) {
	bootAlone(b) // fills the caches
	var boots, runs time.Duration
	for b.Loop() {
		boots += bootAlone(b)
		runs += compare(b, today, "power-cut", "--out", b.TempDir()).whole
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(runs.Seconds()/boots.Seconds(), "run/boot")
	b.ReportMetric(boots.Seconds()/float64(b.N), "boot-alone-s")
}
