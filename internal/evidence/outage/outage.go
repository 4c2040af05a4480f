// Package outage measures how long clients stood still after a fault. Time in which the lab had nothing for them does
// not count.
package outage

import (
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Least is the shortest gap that says something of a broker. Shorter ones come from pacing.
const Least = 100 * time.Millisecond

// Gap is a stretch of a history.
type Gap struct{ From, To time.Duration }

// Length is how long the gap lasted.
func (g Gap) Length() time.Duration { return g.To - g.From }

// Demand is what the publishers of a history tried to get through, and when.
type Demand struct {
	fault     time.Duration // the first that harms something
	messages  facts.Table[message]
	struggles []Gap // in each, one publisher kept trying and had nothing taken
}

type message struct {
	sent  time.Duration
	tried time.Duration // since when its publisher had been trying with nothing taken
	taken bool          // the broker confirmed it, or was not asked to
}

// DemandOf returns nil for a history without a fault.
func DemandOf(h facts.History) *Demand {
	var d *Demand
	for event := range h.All() {
		if event.Kind == facts.Fault && !event.Harmless() {
			d = &Demand{fault: event.At}
			break
		}
	}
	if d == nil {
		return nil
	}
	trying, rested := map[facts.Name]time.Duration{}, map[facts.Name]time.Duration{}
	rest := func(publisher facts.Name, at time.Duration) {
		if since, was := trying[publisher]; was && at-since >= Least {
			d.struggles = append(d.struggles, Gap{since, at})
		}
		delete(trying, publisher)
		rested[publisher] = at
	}
	for event := range h.All() {
		switch event.Kind {
		case facts.Published:
			if _, already := trying[event.Actor]; !already { // it may have been trying to connect since the message was due
				trying[event.Actor] = min(event.At, max(time.Duration(event.Value), rested[event.Actor]))
			}
			for n := range event.Messages() {
				*d.messages.At(n) = message{sent: event.At, tried: trying[event.Actor]}
			}
		case facts.Answered:
			if event.Result == drivers.Confirmed || event.Result == drivers.Unconfirmed {
				for n := range event.Messages() {
					d.messages.At(n).taken = true
				}
				rest(event.Actor, event.At)
			}
		case facts.StepEnded:
			for publisher := range trying {
				if publisher == event.Actor || h.Text(publisher) == facts.PublisherName(int(event.N)) {
					rest(publisher, event.At)
				}
			}
		}
	}
	for publisher := range trying {
		rest(publisher, h.End())
	}
	return d
}

// Meter follows the events of some clients.
type Meter struct {
	demand *Demand
	last   time.Duration // when a message last got through
	newest time.Duration // when the newest of those was sent
	failed time.Duration // when a publish last failed
	acked  facts.Tables[bool]

	Busy      bool // a message got through in the last second before the fault
	Longest   Gap  // of those that ended after the fault
	Recovered bool // a message has got through since the fault, and since the last disconnect or failed publish
}

// NewMeter begins to measure.
func (d *Demand) NewMeter() *Meter { return &Meter{demand: d, acked: facts.Tables[bool]{}} }

// Add takes the clients' next event.
func (m *Meter) Add(event *facts.Event) {
	switch {
	case event.Kind == facts.Delivered && *m.acked.At(event.Actor, event.N): // nobody was waiting for it, so it ends no gap
		m.Recovered = event.At > m.demand.fault
	case event.Kind == facts.Delivered, event.Kind == facts.Answered && event.Result == drivers.Confirmed:
		got := *m.demand.messages.At(event.N)
		if m.Recovered = event.At > m.demand.fault; m.Recovered {
			from := m.last
			if from == 0 {
				from = m.demand.fault
			}
			if gap := (Gap{max(from, m.wantedSince(got, event.At)), event.At}); gap.Length() > m.Longest.Length() {
				m.Longest = gap
			}
		} else {
			m.Busy = m.demand.fault-event.At < time.Second
		}
		m.last, m.newest = event.At, max(m.newest, got.sent)
	case event.Kind == facts.Answered:
		m.Recovered = false
		if event.Result != drivers.Unconfirmed {
			m.failed = event.At
		}
	case event.Kind == facts.Acked:
		*m.acked.At(event.Actor, event.N) = true
	case event.Kind == facts.Disconnected:
		m.Recovered = false
	}
}

// wantedSince says since when the lab had been trying to get something through, when a message arrived. A publisher
// that was failing already when a newer message got through, such as one on the wrong side of a partition, shows nothing
// about these clients.
func (m *Meter) wantedSince(got message, now time.Duration) time.Duration {
	since := got.sent
	if !got.taken && got.sent != 0 && got.tried < m.newest {
		since = now
	}
	reach := since
	for _, struggle := range m.demand.struggles {
		if struggle.From >= m.newest && struggle.To >= reach {
			since = min(since, struggle.From)
		}
	}
	return since
}

// Failing is the time from the last message that got through to the last publish that failed after it.
func (m *Meter) Failing() Gap { return Gap{m.last, max(m.last, m.failed)} }
