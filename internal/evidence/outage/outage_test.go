package outage

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestOnlyTimeWithSomethingToGetThroughCounts(t *testing.T) {
	type story = *factstest.Story
	send := func(s story, label string, result drivers.Result) story {
		return s.PublishAs(label, facts.Detail{}, result, 1, "q")
	}
	pass := func(s story, label string) story {
		return send(s, label, drivers.Confirmed).Did(facts.Delivered, "worker", s.Last)
	}
	fail := func(s story, label string, seconds int) story {
		for range seconds {
			send(s, label, drivers.Unknown).Wait(time.Second)
		}
		return s
	}
	for name, test := range map[string]struct {
		tell    func(story)
		seconds time.Duration
	}{
		"the lab sends nothing":      {func(s story) { pass(s.Wait(time.Minute), "load") }, 0},
		"publishes fail":             {func(s story) { pass(fail(s, "load", 7), "load") }, 7},
		"another gets through":       {func(s story) { pass(fail(s, "load", 7), "after") }, 7},
		"a pause, then failures":     {func(s story) { pass(fail(s.Wait(time.Minute), "load", 7), "load") }, 7},
		"a message waits":            {func(s story) { s.Publish(1, "q").Wait(9*time.Second).Did(facts.Delivered, "worker", 2) }, 9},
		"a message comes again":      {func(s story) { s.Wait(5*time.Second).Did(facts.Delivered, "worker", 1) }, 5},
		"a finished one comes again": {func(s story) { s.Did(facts.Acked, "worker", 1).Wait(5*time.Second).Did(facts.Delivered, "worker", 1) }, 0},
		"a lost ack's message comes first": {func(s story) {
			fail(s.Did(facts.Acked, "worker", 1), "load", 7).Publish(1, "q").Did(facts.Delivered, "worker", 1, s.Last)
		}, 7},
		"the minority's last message comes first": {func(s story) {
			pass(fail(s, "load", 11), "majority")
			fail(s, "load", 1).Wait(time.Minute).Did(facts.Delivered, "worker", s.Last)
		}, 11},
		"a publisher has given up": {func(s story) {
			pass(fail(s, "load", 2).Add("load", facts.Event{Kind: facts.StepEnded}).Wait(time.Minute), "after")
		}, 0},
		"only the minority goes on trying, and its messages come after the heal": {func(s story) {
			pass(fail(s, "load", 11), "majority")
			pass(fail(s, "load", 50).Did(facts.Delivered, "worker", 2), "load")
		}, 11},
	} {
		s := pass(factstest.New().Join("q", "worker"), "load").Add("partition", facts.Event{Kind: facts.Fault})
		test.tell(s)
		history := s.Log.History()
		meter := DemandOf(history).NewMeter()
		for event := range history.All() {
			if history.Text(event.Actor) == "worker" {
				meter.Add(event)
			}
		}
		if got := meter.Longest.Length().Round(time.Second); got != test.seconds*time.Second || !meter.Recovered {
			t.Errorf("%s: the worker stood still for %v, want %d s", name, got, test.seconds)
		}
	}
}
