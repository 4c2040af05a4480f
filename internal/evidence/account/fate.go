// Package account works out from a history what became of each message.
//
// It works in three stages. A topology holds the queues, with the limits and routes that were in force. A ledger
// marks what the history shows of each message in each queue, which settles the fate of most messages. For those
// that are missing, a visitIndex follows the routes to find a limit, a reject or a removal that explains it.
package account

import (
	"cmp"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Fate is how a message ended. If several fates apply, the message has the first of them.
type Fate uint8

// The fates.
const (
	notRouted Fate = iota
	Duplicated
	Done
	Held
	DeadLettered
	Stored
	Refused
	Discarded
	Unknown
	Lost
)

// Fates lists the messages of each fate, in ascending order.
type Fates [Lost + 1][]int

// Of accounts for every message that was sent to the named queues or, with no names, to any of the cell.
// The history must have the last read of those that [ToRead] lists. The error is a [facts.Doubt].
func Of(h facts.History, names ...string) (lists Fates, err error) {
	l := newLedger(h, names)
	l.findWithheld()
	lazyTrail := sync.OnceValue(l.newVisitIndex)
	var ends facts.Table[bool]
	for _, q := range l.asked {
		for n, s := range q.states.All() {
			if s.has(routed | perhaps) {
				*ends.At(n) = true
			}
		}
	}
	var doubted []int
	var why string
	for n, sent := range ends.All() {
		if !*sent {
			continue
		}
		fate, doubt := l.fateOf(n, lazyTrail)
		if doubt != "" {
			doubted, why = append(doubted, int(n)), cmp.Or(why, doubt)
		} else if fate != notRouted {
			lists[fate] = append(lists[fate], int(n))
		}
	}
	if len(doubted) > 0 {
		return Fates{}, facts.Doubtf("message %d is missing, and the lab cannot tell its fate: %s%s", doubted[0], why, others(doubted[1:]))
	}
	return lists, nil
}

func others(numbers []int) string {
	if len(numbers) == 0 {
		return ""
	}
	return "; also in doubt: " + facts.Format(facts.Normalize(numbers))
}

// Lacking lists those of the queues from which a message has gone unseen, or whose dead letters may have.
func Lacking(h facts.History, names ...string) (lacking []string) {
	l := newLedger(h, names)
	var short []*queue
	for _, q := range l.followed {
		if len(q.missing()) > 0 {
			short = append(short, q)
		}
	}
	return namesOf(closure(short, func(q *queue) []*queue { return q.next }))
}

// Unrouted lists the messages that the broker confirmed, and that entered no queue of the cell.
func Unrouted(h facts.History) (numbers []int) {
	var entered facts.Table[bool]
	for event := range h.All() {
		switch event.Kind {
		case facts.Routed, facts.Gained, facts.Delivered, facts.Found:
			for n := range event.Messages() {
				*entered.At(n) = true
			}
		}
	}
	for event := range h.All() {
		if event.Kind == facts.Answered && event.Result == drivers.Confirmed && !event.Duplicate() {
			for n := range event.Messages() {
				if !*entered.At(n) {
					numbers = append(numbers, int(n))
				}
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

// fateOf returns a message's fate, or else why it cannot be told.
func (l *ledger) fateOf(n int32, visitIndex func() *visitIndex) (fate Fate, doubt string) {
	var all messageState
	for _, q := range l.asked {
		s := *q.states.At(n)
		if q.workers {
			s.marks &^= read // a reader beside the workers does none of their work
		}
		if !s.has(routed | perhaps) {
			s.marks &^= accepted | doubtful
		}
		all.finishes, all.marks = all.finishes+s.finishes, all.marks|s.marks
	}
	switch {
	case all.finishes > 1:
		return Duplicated, ""
	case all.finishes == 1, all.has(read | detouring):
		return Done, ""
	case all.has(inHand):
		return Held, ""
	case slices.ContainsFunc(l.asked, func(q *queue) bool { return q.gaveUp(n) }):
		return Lost, ""
	}
	var wasDead bool
	for _, q := range l.followed {
		s := q.states.At(n)
		// What became of a dead letter after it was delivered is asked only of the named queues.
		if s.has(died) && (s.waits() || !q.asked && !s.has(handedOn)) {
			return DeadLettered, ""
		}
		wasDead = wasDead || s.has(died)
	}
	switch {
	case waitsIn(l.asked, n):
		fate = Stored
	case all.has(ackedLate) && !all.has(rejected):
		fate = Done
	case all.has(accepted) && !all.has(delivered|spent) && l.published.At(n).abandoned():
		fate = Discarded
	case all.has(accepted | doubtful | spent):
		fate, doubt = visitIndex().fateOfMissing(n, all.has(accepted|spent))
	case all.has(routed):
		fate = Refused
	}
	if wasDead && fate != Lost && doubt == "" {
		return DeadLettered, ""
	}
	return fate, doubt
}

// gaveUp reports whether a program acked a message without finishing it, so that the queue will not deliver it again.
// If the last read found the message, the ack never arrived, unless the queue is a log, which keeps acked messages.
func (q *queue) gaveUp(n int32) bool {
	s := q.states.At(n)
	return s.has(claimed) && (!s.has(found) || slices.ContainsFunc(q.terms, func(t term) bool { return t.KeepsFinished }))
}

func (t *visitIndex) fateOfMissing(n int32, wasAccepted bool) (fate Fate, doubt string) {
	var sure, uncertain []explanation
	var route *facts.Detail // an uncertain one, by which it may have missed every asked queue
	for _, q := range t.asked {
		at := place{q, n}
		for _, v := range t.roots[at] {
			switch s := at.state(); {
			case s.has(movedOn | handedOn), v.sent && !s.has(accepted|doubtful|spent):
			case v.sent && s.has(perhaps):
				uncertain = append(uncertain, t.explain(v, nil))
				if detail := t.Detail(t.uncertain[at]); !t.allAsked(detail.Route) {
					route = detail
				}
			case v.sent || s.has(died) || s.has(routed):
				sure = append(sure, t.explain(v, nil))
			}
		}
	}
	// One queue that had cause to drop it is enough, as discarded comes before lost.
	result := explanation{ending: unexplained}
	switch {
	case len(sure) > 0:
		result = slices.MinFunc(sure, func(a, b explanation) int { return int(a.ending) - int(b.ending) })
	case route != nil:
		result = explanation{unsure, route.Text}
	case len(uncertain) > 0:
		result = either(uncertain, "the broker picked one of several queues, and not each would have kept it")
	}
	switch {
	case result.ending == explained:
		return Discarded, ""
	case result.ending == unsure:
		return notRouted, result.why
	case wasAccepted:
		return Lost, ""
	}
	return Unknown, ""
}

// allAsked reports whether a route is a choice among queues that were all asked about.
func (t *visitIndex) allAsked(route *drivers.Route) bool {
	return route != nil && len(route.Choices) == 1 &&
		!slices.ContainsFunc(t.allNamed(route.Choices[0].Among), func(q *queue) bool { return !q.asked })
}
