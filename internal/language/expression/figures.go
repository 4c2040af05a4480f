package expression

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/outage"
)

// latency is in milliseconds, and nil where nothing was delivered.
type latency struct {
	P50   facts.Value `expr:"p50"`
	P99   facts.Value `expr:"p99"`
	P999  facts.Value `expr:"p999"`
	Max   facts.Value `expr:"max"`
	Count int         `expr:"count"`
}

// latencyOf counts from when each message was due, not from when it was sent, so that a stalled
// publisher does not hide the stall.
func latencyOf(h facts.History, subjects []subject) any {
	const digits = 3
	histogram := hdrhistogram.New(1, max(h.End(), time.Second).Microseconds(), digits)
	published, seen := facts.Publishes(h), facts.Tables[bool]{}
	var longest time.Duration
	for event := range eventsOf(h, subjects) {
		if event.Kind != facts.Delivered {
			continue
		}
		if origin, again := *published.At(event.N), seen.At(event.Actor, event.N); origin != nil && !*again {
			*again = true
			took := max(0, event.At-time.Duration(origin.Value))
			longest = max(longest, took)
			_ = histogram.RecordValue(took.Microseconds()) // nothing takes longer than the history
		}
	}
	if histogram.TotalCount() == 0 {
		return &latency{}
	}
	percentile := func(p float64) facts.Value {
		return milliseconds(min(longest, time.Duration(histogram.ValueAtPercentile(p))*time.Microsecond))
	}
	return &latency{percentile(50), percentile(99), percentile(99.9), milliseconds(longest), int(histogram.TotalCount())}
}

// span counts things from a start to the last of them.
type span struct {
	from, to time.Duration
	count    int
}

func newSpan() span { return span{from: math.MaxInt64} }

func (s *span) add(event *facts.Event) { s.to, s.count = event.At, s.count+int(max(event.Count, 1)) }

func (s *span) perSecond() facts.Value {
	if s.count == 0 || s.to <= s.from {
		return nil
	}
	return math.Round(float64(s.count)/(s.to-s.from).Seconds()*100) / 100
}

func isConfirm(event *facts.Event) bool {
	return event.Kind == facts.Answered && event.Result == drivers.Confirmed
}

func throughput(h facts.History, subjects []subject) any {
	published, work := facts.Publishes(h), newSpan()
	for event := range eventsOf(h, subjects) {
		switch {
		case event.Kind == facts.Published || event.Kind == facts.Delivered:
			if origin := *published.At(event.N); origin != nil {
				work.from = min(work.from, origin.At)
			}
		case event.Kind == facts.Acked || isConfirm(event):
			work.add(event)
		}
	}
	return work.perSecond()
}

func drainRate(h facts.History, subjects []subject) any {
	work := newSpan()
	for event := range eventsOf(h, subjects) {
		switch event.Kind {
		case facts.Joined:
			work.from = min(work.from, event.At)
		case facts.Acked:
			work.add(event)
		}
	}
	return work.perSecond()
}

// outageOf is nil unless service came back. A few messages can pass between the Fault event and its
// effect, and the gaps between those are no time to recover.
func outageOf(h facts.History, subjects []subject) any {
	demand := outage.DemandOf(h)
	if demand == nil {
		return nil
	}
	meter := demand.NewMeter()
	for event := range eventsOf(h, subjects) {
		meter.Add(event)
	}
	if !meter.Recovered {
		return nil
	}
	return milliseconds(meter.Longest.Length())
}
