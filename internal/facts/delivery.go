package facts

import "github.com/brokerlab/brokerlab/drivers"

// Delivery is one delivery as expressions see it.
type Delivery struct {
	N           int            `expr:"n"`
	Consumer    string         `expr:"consumer"`
	Topic       string         `expr:"topic"`
	Attempt     int            `expr:"attempt"` // counts deliveries of N from its queue, from 1
	Redelivered bool           `expr:"redelivered"`
	Offset      Value          `expr:"offset"` // an int, or nil
	Shard       Value          `expr:"shard"`  // an int, or nil
	Headers     map[string]any `expr:"headers"`
	DiedIn      Value          `expr:"died_in"` // a string, or nil
	Reason      Value          `expr:"reason"`  // a string, or nil
	At          float64        `expr:"at"`      // milliseconds since the cell began
}

// DeliveryOf describes a Delivered event.
func DeliveryOf(history History, event *Event, attempt int) Delivery {
	detail := history.Detail(event)
	delivery := Delivery{
		N: int(event.N), Consumer: history.Text(event.Actor), Topic: history.Text(event.Topic),
		Attempt: attempt, Redelivered: event.Flag, At: milliseconds(event.At),
		Offset: unless(int(event.Value), drivers.None), Shard: unless(int(event.Shard), drivers.None),
		DiedIn: unless(detail.DiedIn, ""), Reason: unless(detail.Reason, ""),
	}
	if len(detail.Headers) > 0 {
		delivery.Headers = Normalize(detail.Headers).(map[string]any)
	}
	return delivery
}

func unless[T comparable](value, none T) Value {
	if value == none {
		return nil
	}
	return value
}

func deliveries(h History, subjects []subject) any {
	// Deliveries to consumers that were not asked about count as attempts too, so two walks keep step.
	var chosen []*Event
	for event := range eventsOf(h, subjects) {
		if event.Kind == Delivered {
			chosen = append(chosen, event)
		}
	}
	records, list, attempts := make([]Delivery, len(chosen)), make([]any, 0, len(chosen)), tables[int32]{}
	for event := range h.All() {
		next := len(list)
		if next == len(chosen) {
			break
		}
		if event.Kind != Delivered {
			continue
		}
		attempt := attempts.at(event.Queue, event.N)
		if *attempt++; event == chosen[next] {
			records[next] = DeliveryOf(h, event, int(*attempt))
			list = append(list, &records[next])
		}
	}
	return list
}

// numbers lists the messages of one kind of event.
func numbers(kind Kind) func(History, []subject) any {
	return func(h History, subjects []subject) any {
		list := []int{}
		for event := range eventsOf(h, subjects) {
			if event.Kind == kind {
				list = append(list, int(event.N))
			}
		}
		return list
	}
}
