package expression

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// sent takes an outcome and then labels. With no outcome it lists all that was published.
func sent(h facts.History, subjects []subject) any {
	events := h.All()
	if len(subjects) > 1 {
		events = eventsOf(h, subjects[1:])
	}
	list := []int{}
	for event := range events {
		if len(subjects) == 0 && event.Kind == facts.Published ||
			len(subjects) > 0 && event.Kind == facts.Answered && event.Result.String() == subjects[0].name {
			for n := range event.Messages() {
				list = append(list, int(n))
			}
		}
	}
	slices.Sort(list) // background publishers take turns by chance
	return list
}

type reply struct {
	N        int     `expr:"n"`
	Consumer string  `expr:"consumer"`
	Body     string  `expr:"body"`
	Inbox    string  `expr:"inbox"`
	Took     float64 `expr:"took"`
}

func replies(h facts.History, labels []subject) any {
	requests, list := facts.Publishes(h), []any{}
	for event := range h.All() {
		if event.Kind != facts.GotReply {
			continue
		}
		request := *requests.At(event.N)
		if request != nil && (len(labels) == 0 || slices.Contains(labels, subject{h.Text(request.Actor), aLabel})) {
			list = append(list, &reply{
				N: int(event.N), Consumer: h.Text(event.Actor), Body: h.Detail(event).Text,
				Inbox: h.Text(event.Topic), Took: milliseconds(event.At - request.At),
			})
		}
	}
	return list
}

type step struct {
	OK    facts.Value `expr:"ok"` // nil until it has ended
	Code  string      `expr:"code"`
	Error string      `expr:"error"`
	Reply facts.Value `expr:"reply"`
	At    float64     `expr:"at"`
	Took  facts.Value `expr:"took"` // nil until it has ended
}

// stepOf gives nil for a step that has not begun.
func stepOf(h facts.History, label []subject) any {
	var began *facts.Event
	for event := range eventsOf(h, label) {
		switch {
		case event.Kind == facts.StepBegan:
			began = event
		case event.Kind == facts.StepEnded && began != nil:
			detail := h.Detail(event)
			return &step{
				OK: event.OK(), Code: detail.Code, Error: detail.Text, Reply: detail.Reply,
				At: milliseconds(began.At), Took: milliseconds(event.At - began.At),
			}
		}
	}
	if began == nil {
		return nil
	}
	return &step{At: milliseconds(began.At)}
}

type disconnect struct {
	Client string  `expr:"client"`
	Code   string  `expr:"code"`
	Error  string  `expr:"error"`
	At     float64 `expr:"at"`
}

func disconnects(h facts.History, subjects []subject) any {
	list := []any{}
	for event := range eventsOf(h, subjects) {
		if event.Kind == facts.Disconnected {
			detail := h.Detail(event)
			list = append(list, &disconnect{h.Text(event.Actor), detail.Code, detail.Text, milliseconds(event.At)})
		}
	}
	return list
}
