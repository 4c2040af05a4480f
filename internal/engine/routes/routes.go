// Package routes records where each message of a cell was sent, and what the broker had in force at the time.
package routes

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Recorder records where each message was sent. In a cell that accounts for its messages it goes by surveys
// of what the broker has in force, if the driver can make them. It is safe for concurrent use.
type Recorder struct {
	log *facts.Log

	mu       sync.Mutex
	surveys  []drivers.Survey
	changing bool      // a step is under way that may change them
	caught   []sending // what was sent meanwhile
	sendings []sending // all, for the dead-letter routes
	events   []facts.Event
	details  map[string]facts.DetailID
}

// NewRecorder returns the recorder of one cell.
func NewRecorder(log *facts.Log) *Recorder {
	return &Recorder{log: log, details: map[string]facts.DetailID{}}
}

// Manner is how a batch was sent.
type Manner struct {
	Publishing drivers.Publishing
	Since      int  // what [Recorder.Latest] gave just before
	Republish  bool // by a handler
}

// sending is a run of messages that were sent in the same way, and under the same topic and headers.
type sending struct {
	Manner
	message drivers.Message // the first, without its body
	count   int
	until   int // the latest survey when they were answered
	shard   int
}

// Latest returns the index of the latest survey, or -1.
func (r *Recorder) Latest() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.surveys) - 1
}

// Sent records the routes of a batch with the events of its answer. The routes of a republish follow its event.
func (r *Recorder) Sent(how Manner, batch []drivers.Message, outcomes []drivers.Outcome, answers ...facts.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = r.events[:0]
	for from, to := 0, 0; from < len(batch); from = to {
		for to < len(batch) && alike(&batch[from], &batch[to]) && sameWay(&outcomes[from], &outcomes[to]) {
			to++
		}
		s := sending{Manner: how}
		s.message, s.count, s.until, s.shard = batch[from], to-from, len(r.surveys)-1, outcomes[from].Shard
		s.message.Body = nil
		switch {
		case s.Since < 0:
			r.note(s, drivers.Route{To: outcomes[from].Routed})
		case !outcomes[from].Duplicate:
			route := r.across(s)
			if outcomes[from].Witnessed && route.Why != "" {
				route = drivers.Route{To: slices.Compact(slices.Sorted(slices.Values(slices.Concat(route.To, outcomes[from].Routed))))}
			}
			r.note(s, route)
			r.keep(s)
		}
	}
	if how.Republish {
		r.events = append(answers, r.events...)
	} else {
		r.events = append(r.events, answers...)
	}
	r.log.Add(r.events...)
}

func alike(a, b *drivers.Message) bool { return a.Topic == b.Topic && maps.Equal(a.Headers, b.Headers) }

func sameWay(a, b *drivers.Outcome) bool {
	return a.Duplicate == b.Duplicate && a.Witnessed == b.Witnessed && a.Shard == b.Shard && slices.Equal(a.Routed, b.Routed)
}

func (r *Recorder) keep(s sending) {
	if r.changing {
		r.caught = append(r.caught, s)
		s.until++
	}
	if last := len(r.sendings) - 1; last >= 0 {
		if l := &r.sendings[last]; l.message.N+l.count == s.message.N && l.Since == s.Since && l.until == s.until && l.shard == s.shard &&
			alike(&l.message, &s.message) && reflect.DeepEqual(l.Publishing, s.Publishing) {
			l.count += s.count
			return
		}
	}
	r.sendings = append(r.sendings, s)
}

// across returns the route of messages that were on their way while routes changed. A queue is certain only if every
// survey of that time leads there, and any other becomes a Maybe.
func (r *Recorder) across(s sending) drivers.Route {
	route := r.surveys[s.Since].Router.Publish(s.Publishing, s.message)
	for _, later := range r.surveys[s.Since+1 : s.until+1] {
		other := later.Router.Publish(s.Publishing, s.message)
		if reflect.DeepEqual(route, other) {
			continue
		}
		sure := slices.DeleteFunc(slices.Clone(route.To), func(queue string) bool { return !slices.Contains(other.To, queue) })
		maybe := slices.Compact(slices.Sorted(slices.Values(slices.Concat(queuesOf(route), queuesOf(other)))))
		maybe = slices.DeleteFunc(maybe, func(queue string) bool { return slices.Contains(sure, queue) })
		route = drivers.Route{To: sure, Maybe: maybe, Why: "it was sent while its route was being changed"}
	}
	return route
}

func queuesOf(route drivers.Route) []string {
	queues := slices.Concat(route.To, route.Maybe)
	for _, choice := range route.Choices {
		queues = append(queues, choice.Among...)
	}
	return queues
}

// note adds the events of a route to r.events.
func (r *Recorder) note(s sending, route drivers.Route) {
	add := func(queues []string, detail facts.DetailID) {
		for _, queue := range queues {
			event := facts.Event{
				Kind: facts.Routed, N: int32(s.message.N), Count: int32(s.count), Queue: r.log.Name(queue), Shard: int16(s.shard), Flag: s.Republish, Detail: detail,
			}
			r.events = Extend(r.events, event)
		}
	}
	add(route.To, 0)
	for _, choice := range route.Choices {
		add(choice.Among, r.detail(drivers.Route{Choices: []drivers.Choice{choice}, Why: route.Why}))
	}
	if len(route.Maybe) > 0 {
		add(route.Maybe, r.detail(drivers.Route{Why: route.Why}))
	}
}

// Extend appends an event, or makes it part of the last one if it continues that.
func Extend(events []facts.Event, event facts.Event) []facts.Event {
	if last := len(events) - 1; last >= 0 && continues(events[last], event) {
		events[last].Count += event.Count
		return events
	}
	return append(events, event)
}

// continues reports whether an event says of the next messages what another says of its own.
func continues(first, next facts.Event) bool {
	first.N, first.Count = first.N+first.Count, next.Count
	return first == next
}

// detail keeps each route once, however many messages take it.
func (r *Recorder) detail(route drivers.Route) facts.DetailID {
	key := fmt.Sprintf("%q", route)
	if _, known := r.details[key]; !known {
		r.details[key] = r.log.Detail(facts.Detail{Route: &route, Text: route.Why})
	}
	return r.details[key]
}

// change says that a step has begun that may change the routes.
func (r *Recorder) change() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changing = true
}

// changed ends a change of the routes. Given the survey that followed it, it records which queues are now in doubt for
// the messages that were sent during the change.
func (r *Recorder) changed(survey *drivers.Survey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = r.events[:0]
	if survey != nil {
		r.surveys = append(r.surveys, *survey)
		for _, s := range r.caught {
			s.until = len(r.surveys) - 1
			route := r.across(s)
			r.note(s, drivers.Route{Maybe: route.Maybe, Why: route.Why})
		}
		r.log.Add(r.events...)
	}
	r.changing, r.caught = false, nil
}

// RecordOnward records where each queue that a message can have entered would have dead-lettered it.
func (r *Recorder) RecordOnward() {
	r.mu.Lock()
	defer r.mu.Unlock()
	deadLetters := make([]map[string]bool, len(r.surveys))
	var some bool
	for i, survey := range r.surveys {
		deadLetters[i] = map[string]bool{}
		for _, q := range survey.Queues {
			deadLetters[i][q.Name], some = q.DeadLetters, some || q.DeadLetters
		}
	}
	if !some {
		return
	}
	var run []facts.Event // for the latest messages, which the next may join
	for _, s := range r.sendings {
		events := r.onward(s, deadLetters)
		if !slices.EqualFunc(run, events, continues) {
			r.log.Add(run...)
			run = events
			continue
		}
		for i := range run {
			run[i].Count += int32(s.count)
		}
	}
	r.log.Add(run...)
}

func (r *Recorder) onward(s sending, deadLetters []map[string]bool) (events []facts.Event) {
	type stop struct{ queue, topic string }
	var stops []stop
	reach := func(route drivers.Route, topic string) {
		for _, queue := range queuesOf(route) {
			if !slices.Contains(stops, stop{queue, topic}) {
				stops = append(stops, stop{queue, topic})
			}
		}
	}
	for _, survey := range r.surveys[s.Since:min(s.until+1, len(r.surveys))] {
		reach(survey.Router.Publish(s.Publishing, s.message), s.message.Topic)
	}
	for i := 0; i < len(stops); i++ {
		message, last := s.message, facts.DetailID(0)
		message.Topic = stops[i].topic
		for k := s.Since; k < len(r.surveys); k++ {
			if !deadLetters[k][stops[i].queue] {
				continue
			}
			route, topic := r.surveys[k].Router.DeadLetter(stops[i].queue, message)
			reach(route, topic)
			if detail := r.detail(route); detail != last {
				events, last = append(events, facts.Event{
					Kind: facts.Onward, N: int32(message.N), Count: int32(s.count), Queue: r.log.Name(stops[i].queue), Value: int64(k + 1), Detail: detail,
				}), detail
			}
		}
	}
	return events
}
