package report

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// stalled has traffic, a kill, and a second in which the broker refuses three messages.
func stalled() *diary {
	d := newDiary()
	d.finish("idler", 1, drivers.None)
	d.now += 2 * time.Second
	for n := 2; n <= 40; n++ {
		d.send(n)
		d.finish("worker", n, drivers.None)
	}
	d.add(facts.Fault, "kill", 0, facts.Event{Value: 1})
	d.add(facts.Published, "publisher", 41, facts.Event{Count: 3})
	d.now += time.Second
	d.add(facts.Answered, "publisher", 41, facts.Event{Count: 3, Result: drivers.Refused})
	return d
}

func TestATimelineShowsWhoStoodStill(t *testing.T) {
	outages := func(d *diary) map[string]*Outage {
		all := map[string]*Outage{}
		for _, lane := range d.evidence().Timeline.Lanes {
			if all[lane.Name] = lane.Outage; lane.Name == "publisher" && lane.Refused != 3 {
				t.Errorf("%d were refused, want 3", lane.Refused)
			}
		}
		return all
	}
	d := stalled()
	if diff := cmp.Diff(map[string]*Outage{"idler": nil, "worker": nil, "publisher": {From: 2195, To: 3200}}, outages(d)); diff != "" {
		t.Errorf("with no recovery: %s", diff)
	}
	d.send(44)
	d.finish("worker", 44, drivers.None)
	d.finish("idler", 44, drivers.None)
	want := map[string]*Outage{"idler": nil, "worker": {From: 2196, To: 3204, Recovered: true}, "publisher": {From: 2195, To: 3203, Recovered: true}}
	if diff := cmp.Diff(want, outages(d)); diff != "" {
		t.Error(diff)
	}
}

func TestAMessageThatReachedNoConsumerIsCounted(t *testing.T) {
	d := stalled()
	d.send(44)
	if got := d.evidence().Undelivered; got != 1 {
		t.Errorf("got %d, want 1: a refused message is not awaited", got)
	}
}

func TestAResultSaysWhatQualifiesIt(t *testing.T) {
	d := newDiary()
	d.add(facts.StepEnded, "", 1, facts.Event{Flag: true})
	d.add(facts.StepEnded, "", 2, facts.Event{})
	d.add(facts.Disconnected, "load", 0, facts.Event{Detail: d.Detail(facts.Detail{Text: facts.NoAnswerWithin + "5s"})})
	d.add(facts.Disconnected, "worker", 0, facts.Event{})
	d.now += 3 * time.Second
	d.add(facts.Reconnected, "worker", 0, facts.Event{})
	outage := &expression.Expr{Source: `outage("load")`}
	s := &scenario.Scenario{
		Steps:   []scenario.Step{{Do: scenario.Await{Within: 3 * time.Second}}, {Do: scenario.Await{Within: time.Second}}, {Word: "kill", Do: scenario.Fault{Kind: facts.Kill}}},
		Measure: []scenario.Named{{Name: "long", Expr: outage}, {Name: "short", Expr: outage}, {Name: "away", Expr: &expression.Expr{Source: `outage("worker")`}}},
	}
	got := NewResult(s, "a", "1.0.0", facts.Observation{
		Status: facts.Observed, History: d.History(), Figures: map[string]facts.Value{"long": 5200, "short": 300, "away": 3100},
	})
	want := Result{
		Within: []string{"3s", "1s"}, InTime: []string{"3s"}, Untested: []string{PowerCut},
		FigureNotes: map[string]string{
			"long": "may include the lab's own 5s time-out", "away": "may include the lab's own time-outs: its client took 3s to reconnect",
		},
	}
	if diff := cmp.Diff(want, Result{Within: got.Within, InTime: got.InTime, Untested: got.Untested, FigureNotes: got.FigureNotes}); diff != "" {
		t.Error(diff)
	}
}
