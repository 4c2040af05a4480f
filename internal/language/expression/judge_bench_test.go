package expression

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

// underLoad is a run through a fault, in which one message in a thousand is lost and one finished twice.
func underLoad(events int) *factstest.Story {
	workers, dice := []string{"w-1", "w-2", "w-3"}, rand.New(rand.NewPCG(1, 2))
	s := factstest.New().Queue("q", drivers.Limits{MaxLength: new(int64(events))}).Join("q", workers...)
	for s.Log.History().Len() < events {
		s.Publish(1, "q")
		switch worker := workers[dice.IntN(len(workers))]; s.Last % 1000 {
		case 1:
			s.Add("kill", facts.Event{Kind: facts.Fault})
		case 2:
			s.Handles(facts.Acked, worker, s.Last, s.Last)
		default:
			s.Handles(facts.Acked, worker, s.Last)
		}
	}
	return s
}

// BenchmarkJudge judges a million events, and a tenth as many ten times. It reports the larger run's
// time and memory as shares of the limits, and how many times the smaller run it costs.
func BenchmarkJudge(b *testing.B) {
	const (
		events      = 1_000_000
		timeLimit   = 2 * time.Second
		memoryLimit = 500e6
	)
	judge := func(s *factstest.Story) {
		for _, source := range []string{
			`fate("q")`, `fates("q").lost`, `spread("q")`, `len(without(sent("confirmed"), acked("w")))`,
			`increasing(uniq(received("w-1")))`, `count(deliveries("w"), .attempt > 1)`,
			`latency("w")`, `throughput("w")`, `outage("load")`,
		} {
			mustEval(b, s, source)
		}
	}
	var before, after runtime.MemStats
	small := underLoad(events / 10)
	runtime.ReadMemStats(&before)
	large := underLoad(events)
	judge(large)
	runtime.ReadMemStats(&after)

	var times, growths []float64
	for b.Loop() {
		began := time.Now()
		for range 10 {
			judge(small)
		}
		between := time.Now()
		judge(large)
		took := time.Since(between).Seconds()
		times, growths = append(times, took), append(growths, 10*took/between.Sub(began).Seconds())
	}
	median := func(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
	b.ReportMetric(median(times)/timeLimit.Seconds(), "of-2s")
	// All that was allocated, the history included, is more than was ever in use at once.
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/memoryLimit, "of-500MB")
	b.ReportMetric(median(growths), "x-for-10x-events")
}
