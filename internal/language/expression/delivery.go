package expression

import (
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Delivery is one delivery as expressions see it.
type Delivery struct {
	N           int            `expr:"n"`
	Consumer    string         `expr:"consumer"`
	Topic       string         `expr:"topic"`
	Attempt     int            `expr:"attempt"` // counts deliveries of N from its queue, from 1
	Redelivered bool           `expr:"redelivered"`
	Offset      facts.Value    `expr:"offset"` // an int, or nil
	Shard       facts.Value    `expr:"shard"`  // an int, or nil
	Headers     map[string]any `expr:"headers"`
	DiedIn      facts.Value    `expr:"died_in"` // a string, or nil
	Reason      facts.Value    `expr:"reason"`  // a string, or nil
	At          float64        `expr:"at"`      // milliseconds since the cell began

	BrokerAttempt facts.Value `expr:"broker_attempt" fact:"-"` // the broker's own count, from 1, or nil
}

// DeliveryOf describes a Delivered event.
func DeliveryOf(history facts.History, event *facts.Event, attempt int) Delivery {
	detail := history.Detail(event)
	delivery := Delivery{
		N: int(event.N), Consumer: history.Text(event.Actor), Topic: history.Text(event.Topic),
		Attempt: attempt, Redelivered: event.Redelivered(), At: milliseconds(event.At),
		Offset: unless(int(event.Value), drivers.None), Shard: unless(int(event.Shard), drivers.None),
		DiedIn: unless(detail.DiedIn, ""), Reason: unless(detail.Reason, ""), BrokerAttempt: unless(int(event.Attempt), 0),
	}
	if len(detail.Headers) > 0 {
		delivery.Headers = facts.Normalize(detail.Headers).(map[string]any)
	}
	return delivery
}

func unless[T comparable](value, none T) facts.Value {
	if value == none {
		return nil
	}
	return value
}

func deliveries(h facts.History, subjects []subject) any {
	// Deliveries to consumers that were not asked about count as attempts too, so two walks keep step.
	var chosen []*facts.Event
	for event := range eventsOf(h, subjects) {
		if event.Kind == facts.Delivered {
			chosen = append(chosen, event)
		}
	}
	records, list, attempts := make([]Delivery, len(chosen)), make([]any, 0, len(chosen)), facts.Tables[int32]{}
	for event := range h.All() {
		next := len(list)
		if next == len(chosen) {
			break
		}
		if event.Kind != facts.Delivered {
			continue
		}
		attempt := attempts.At(event.Queue, event.N)
		if *attempt++; event == chosen[next] {
			records[next] = DeliveryOf(h, event, int(*attempt))
			list = append(list, &records[next])
		}
	}
	return list
}

// numbers lists the messages of one kind of event.
func numbers(kind facts.Kind) func(facts.History, []subject) any {
	return func(h facts.History, subjects []subject) any {
		list := []int{}
		for event := range eventsOf(h, subjects) {
			if event.Kind == kind {
				list = append(list, int(event.N))
			}
		}
		return list
	}
}
