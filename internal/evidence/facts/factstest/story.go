// Package factstest builds small histories for tests.
package factstest

import (
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Story builds a history as the runner would, a millisecond to an event.
type Story struct {
	Log  *facts.Log
	Now  time.Duration
	Last int32 // the number of the latest message

	Queues, Consumers, Labels []string // the names used so far
	Facts                     map[string]facts.Value

	queues map[string]string // by consumer
}

// New begins a story.
func New() *Story { return &Story{Log: facts.NewLog(nil), queues: map[string]string{}} }

// Add records an event of an actor.
func (s *Story) Add(actor string, event facts.Event) *Story {
	s.Now += time.Millisecond
	event.Actor = s.Log.Name(actor)
	s.Log.AddAt(s.Now, event)
	return s
}

// Wait lets time pass.
func (s *Story) Wait(d time.Duration) *Story {
	s.Now += d
	s.Log.AddAt(s.Now)
	return s
}

// Queue declares a queue.
func (s *Story) Queue(name string, limits drivers.Limits) *Story {
	s.Queues = append(s.Queues, name)
	return s.Add("", facts.Event{Kind: facts.Declared, Queue: s.Log.Name(name), Detail: s.Log.Detail(facts.Detail{Limits: limits})})
}

// JoinAs attaches consumers, with or without a cursor of their own.
func (s *Story) JoinAs(cursor bool, queue string, names ...string) *Story {
	for _, name := range names {
		bare, _, _ := strings.Cut(name, "-")
		s.Consumers, s.queues[name] = append(s.Consumers, name, bare), queue
		s.Add(name, facts.Event{Kind: facts.Joined, Queue: s.Log.Name(queue), Flag: cursor, Detail: s.Log.Detail(facts.Detail{Text: bare})})
	}
	return s
}

// Join attaches consumers that share the queue's work.
func (s *Story) Join(queue string, names ...string) *Story { return s.JoinAs(false, queue, names...) }

// PublishAs sends the next messages to the queues, and records the answer.
func (s *Story) PublishAs(label string, detail facts.Detail, result drivers.Result, count int32, queues ...string) *Story {
	if !slices.Contains(s.Labels, label) {
		s.Labels = append(s.Labels, label)
	}
	n := s.Last + 1
	s.Last += count
	s.Add(label, facts.Event{Kind: facts.Published, N: n, Count: count, Value: int64(s.Now + time.Millisecond), Detail: s.Log.Detail(detail)})
	for _, queue := range queues {
		s.Add("", facts.Event{Kind: facts.Routed, N: n, Count: count, Queue: s.Log.Name(queue)})
	}
	return s.Add(label, facts.Event{Kind: facts.Answered, N: n, Count: count, Result: result})
}

// Publish sends confirmed messages.
func (s *Story) Publish(count int32, queues ...string) *Story {
	return s.PublishAs("load", facts.Detail{}, drivers.Confirmed, count, queues...)
}

// Did records one event of a consumer for each message.
func (s *Story) Did(kind facts.Kind, consumer string, numbers ...int32) *Story {
	for _, n := range numbers {
		s.Add(consumer, facts.Event{Kind: kind, Queue: s.Log.Name(s.queues[consumer]), N: n, Value: drivers.None, Shard: drivers.None})
	}
	return s
}

// Handles delivers each message, and has the consumer answer it.
func (s *Story) Handles(kind facts.Kind, consumer string, numbers ...int32) *Story {
	for _, n := range numbers {
		s.Did(facts.Delivered, consumer, n).Did(kind, consumer, n)
	}
	return s
}

// Republish delivers a message, and has the consumer send it on to a queue.
func (s *Story) Republish(consumer string, n int32, result drivers.Result, to string) *Story {
	s.Did(facts.Delivered, consumer, n).Add(consumer, facts.Event{Kind: facts.Republished, Queue: s.Log.Name(s.queues[consumer]), N: n, Result: result})
	s.Add("", facts.Event{Kind: facts.Routed, N: n, Count: 1, Queue: s.Log.Name(to), Flag: true})
	if result == drivers.Refused {
		return s
	}
	return s.Did(facts.Acked, consumer, n)
}

// Found has the last read find messages.
func (s *Story) Found(queue, diedIn string, numbers ...int32) *Story {
	for _, n := range numbers {
		s.Add("", facts.Event{Kind: facts.Found, Queue: s.Log.Name(queue), N: n, Detail: s.Log.Detail(facts.Detail{DiedIn: diedIn})})
	}
	return s
}
