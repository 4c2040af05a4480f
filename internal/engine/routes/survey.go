package routes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Cell is what a [Surveyor] needs of its cell.
type Cell struct {
	Context context.Context
	Plan    drivers.Plan
	Ask     func(context.Context) (drivers.Survey, error) // nil if the driver cannot ask, or nothing in the cell needs the answer
	Stored  func(ctx context.Context, queue string) (int64, error)
	HasSent func() bool // some message has been sent
}

// NewSurveyor returns the surveyor that keeps a recorder up to date.
func NewSurveyor(routes *Recorder, cell Cell) *Surveyor {
	return &Surveyor{cell: cell, log: routes.log, routes: routes, due: true, inForce: map[string]drivers.QueueState{}, mayExpire: map[string]bool{}}
}

// Surveyor asks the broker what is in force, for the goroutine that takes the steps.
type Surveyor struct {
	cell   Cell
	log    *facts.Log
	routes *Recorder

	due       bool          // a step may have changed something since the last answer
	began     time.Duration // the first such step
	inForce   map[string]drivers.QueueState
	mayExpire map[string]bool // queues that have had a TTL, or messages with one
}

// Around takes a step, which may change where messages go, with the surveys that it calls for.
// None is needed until a message is sent.
func (s *Surveyor) Around(step scenario.Step, reroutes bool, take func() error) error {
	if _, sends := step.Do.(scenario.Publish); sends {
		if err := s.CatchUp(); err != nil {
			return err
		}
	}
	if !reroutes || s.cell.Ask == nil || !s.cell.HasSent() {
		return take()
	}
	_, raw := step.Do.(scenario.API)
	if _, change := step.Do.(scenario.Change); (raw || change) && !s.cell.Plan.Faults {
		s.lookForExpired()
	}
	if !s.due {
		s.due, s.began = true, s.log.Now()
	}
	s.routes.change()
	err := take()
	if err != nil && (!step.MayFail || !calls.IsRefusal(err)) {
		return err
	}
	return cmp.Or(s.CatchUp(), err)
}

// lookForExpired precedes a change. Nothing else shows that an expired message took the old dead-letter route.
func (s *Surveyor) lookForExpired() {
	expiring := slices.ContainsFunc(s.cell.Plan.Publishings, func(p drivers.Publishing) bool { return p.TTL != nil })
	for _, name := range slices.Sorted(maps.Keys(s.inForce)) {
		q, began := s.inForce[name], s.log.Now()
		s.mayExpire[name] = s.mayExpire[name] || expiring || q.Limits.TTL != nil
		if !s.mayExpire[name] || !q.DeadLetters || q.Limits.DropsExpired {
			continue
		}
		if q.Limits.KeepsDeadLetters { // counting those can take seconds, in which more would expire
			continue
		}
		if count, err := s.cell.Stored(s.cell.Context, name); err == nil && count == 0 {
			s.log.Add(facts.Event{Kind: facts.Emptied, Queue: s.log.Name(name), Value: int64(began)})
		}
	}
}

// CatchUp makes a survey if one is due. Under faults the scenario goes on without an answer, and what
// happens to messages until the next is in doubt.
func (s *Surveyor) CatchUp() error {
	if s.cell.Ask == nil || !s.due {
		return nil
	}
	var survey drivers.Survey
	ask := func(ctx context.Context) (err error) {
		survey, err = s.cell.Ask(ctx)
		return err
	}
	var err error
	if s.cell.Plan.Faults {
		err = calls.Attempt(s.cell.Context, ask)
	} else if err = ask(s.cell.Context); err != nil {
		return fmt.Errorf("asking the broker what is in force: %s", err.Error())
	}
	event := facts.Event{Kind: facts.Surveyed, Value: int64(s.began)}
	switch {
	case err != nil:
		survey, event.Detail = s.unanswered(), s.log.Detail(facts.Detail{Text: err.Error()})
	case survey.Unchanged:
		s.due = false
		s.routes.changed(nil)
		return nil
	}
	s.log.Add(append([]facts.Event{event}, s.news(survey)...)...)
	s.routes.changed(&survey)
	s.due, s.began = err != nil, s.log.Now()
	return nil
}

// news lists what a survey adds to the history.
func (s *Surveyor) news(survey drivers.Survey) (events []facts.Event) {
	gone := maps.Clone(s.inForce)
	for _, q := range survey.Queues {
		name := s.log.Name(q.Name)
		if q.Empty && s.cell.HasSent() {
			events = append(events, facts.Event{Kind: facts.Emptied, Queue: name, Value: int64(s.began), Flag: q.Swept})
		} else if q.Swept && s.cell.HasSent() {
			events = append(events, facts.Event{Kind: facts.Swept, Queue: name, Value: int64(s.began)})
		}
		for _, n := range q.Gains {
			events = Extend(events, facts.Event{Kind: facts.Gained, Queue: name, N: int32(n), Count: 1})
		}
		q.Empty, q.Swept, q.Gains = false, false, nil
		if before, known := s.inForce[q.Name]; !known || !reflect.DeepEqual(before, q) {
			events = append(events, facts.Event{Kind: facts.InForce, Queue: name, Topic: s.log.Name(q.Store), Flag: q.DeadLetters, Detail: s.log.Detail(facts.Detail{
				Limits: q.Limits, Text: q.Doubt, Route: &drivers.Route{To: q.RemovedBy, Maybe: q.DeadLettersTo},
			})})
		}
		s.inForce[q.Name] = q
		delete(gone, q.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		events = append(events, facts.Event{Kind: facts.Emptied, Queue: s.log.Name(name), Value: int64(s.began), Flag: true})
		delete(s.inForce, name)
	}
	return events
}

const unsurveyed = "the broker did not say what was in force at the time"

// unanswered stands for a survey that failed: any message may go to any queue.
func (s *Surveyor) unanswered() (survey drivers.Survey) {
	names := slices.Collect(maps.Keys(s.inForce))
	for _, q := range s.cell.Plan.Queues {
		names = append(names, q.Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names {
		q := s.inForce[name]
		q.Name, q.Doubt = name, unsurveyed
		survey.Queues = append(survey.Queues, q)
	}
	survey.Router = anywhere{Maybe: names, Why: unsurveyed}
	return survey
}

type anywhere drivers.Route

func (a anywhere) Publish(drivers.Publishing, drivers.Message) drivers.Route { return drivers.Route(a) }

func (a anywhere) DeadLetter(_ string, m drivers.Message) (drivers.Route, string) {
	return drivers.Route(a), m.Topic
}
