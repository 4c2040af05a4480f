package report

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// The measures with which a scenario that runs a user's program names the messages whose timelines it wants.
const (
	LostMeasure    = "lost"
	SuspectMeasure = "suspects" // those that are not lost, and that its answer names
)

// The bounds on the stories of one cell.
const (
	maxStories = 40
	storyHead  = 20 // lines
	storyTail  = 10
)

// Story is one message's own timeline: its events, among what was done to the program and the broker meanwhile.
type Story struct {
	N     int    `json:"n"`
	Lines []Line `json:"lines"` // those that are not the message's own have a Kind
}

// Messages returns the numbers in a measure that is a list of them.
func (r *Result) Messages(measure string) (numbers []int) {
	list, _ := r.Figures[measure].([]any)
	for _, item := range list {
		if n, ok := facts.Number(item); ok {
			numbers = append(numbers, int(n))
		}
	}
	return numbers
}

// storiesOf tells of the messages that a result names, the lost ones first.
func storiesOf(r *Result, history facts.History) (stories []Story) {
	for _, n := range slices.Concat(r.Messages(LostMeasure), r.Messages(SuspectMeasure)) {
		if len(stories) < maxStories && !slices.ContainsFunc(stories, func(s Story) bool { return s.N == n }) {
			stories = append(stories, storyOf(history, n))
		}
	}
	return stories
}

// eventsOf runs from the message's first event to the first blow after its last, which may be what lost it.
// A message that was never delivered also has the last fault before it.
func eventsOf(history facts.History, n int) []facts.Event {
	var earlierFault, events []facts.Event
	end := 0
	for event := range history.All() {
		switch {
		case concerns(event, n):
			own := *event
			own.N, own.Count = int32(n), 1
			events = append(events, own)
			end = len(events)
		case len(events) > 0 && surrounds(event):
			events = append(events, *event)
		case event.Kind == facts.Fault:
			earlierFault = []facts.Event{*event}
		}
	}
	events = events[:min(end+1, len(events))]
	if slices.ContainsFunc(events, func(e facts.Event) bool { return e.Kind == facts.Delivered }) {
		return events
	}
	return append(earlierFault, events...)
}

func storyOf(history facts.History, n int) Story {
	events := eventsOf(history, n)
	story, leftOut := Story{N: n}, 0
	for i, event := range events {
		if i >= storyHead && i < len(events)-storyTail {
			leftOut++
			continue
		}
		line := Line{At: millis(event.At), Text: clip(Describe(history, event), maxLineText), LeftOut: leftOut}
		if !concerns(&event, n) {
			line.Kind = event.Kind.String()
		} else if event.Kind == facts.Published { // its actor is only the label of a step
			line.Text = "#" + numbers(&event) + " is sent"
		}
		story.Lines, leftOut = append(story.Lines, line), 0
	}
	return story
}

// surrounds says whether an event can befall a message without naming it. The lab's clean-up does not count.
func surrounds(event *facts.Event) bool {
	switch event.Kind {
	case facts.Fault, facts.Crashed, facts.Disconnected, facts.Reconnected, facts.Removed:
		return true
	}
	return event.Restarts()
}

// concerns says whether an event happened to a message. A fault that was only timed by it does not count,
// nor does the lab's own reading of the routes.
func concerns(event *facts.Event, n int) bool {
	switch event.Kind {
	case facts.StepBegan, facts.StepEnded, facts.Fault, facts.Routed, facts.Gained, facts.Onward:
		return false
	}
	return event.N > 0 && n >= int(event.N) && n < int(event.N+max(event.Count, 1))
}
