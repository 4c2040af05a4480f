package account

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
)

// ending is what a history can say of a missing message.
type ending uint8

const (
	undecided   ending = iota
	explained          // a queue with no dead-letter route had cause to drop it
	unsure             // it is one of the others
	stranded           // it was dead-lettered and no queue took it, or a raw call emptied the queue that did
	unexplained        // some queue should still have it
)

// outcome is an ending, with the reason for one that is unsure.
type outcome struct {
	ending
	why string
}

// all is the outcome of a message that went to several queues: that of the copy that fared worst.
func all(copies []outcome) outcome {
	return slices.MaxFunc(copies, func(a, b outcome) int { return int(a.ending) - int(b.ending) })
}

// either is the outcome of a message that went one of several ways. That it is missing speaks for a way
// that explains that, and against one by which it would have been kept.
func either(ways []outcome, why string) outcome {
	first := func(e ending) int { return slices.IndexFunc(ways, func(o outcome) bool { return o.ending == e }) }
	switch {
	case first(unsure) >= 0:
		return ways[first(unsure)]
	case first(explained) >= 0 && first(stranded) >= 0:
		return outcome{unsure, why}
	case first(explained) >= 0:
		return outcome{ending: explained}
	case first(stranded) >= 0:
		return outcome{ending: stranded}
	}
	return outcome{ending: unexplained}
}

// outcomeOf follows a missing message from one visit on. path is the visits that led there.
func (t *trail) outcomeOf(v *visit, path []*visit) outcome {
	if v.ending != undecided {
		return outcome{v.ending, v.why}
	}
	result := t.decide(v, append(path, v))
	v.ending, v.why = result.ending, result.why
	return result
}

func (t *trail) decide(v *visit, path []*visit) outcome {
	q := v.queue
	if q.withheld > 0 {
		return outcome{unsure, fmt.Sprintf("%s keeps %d more that no reader can get, and the broker does not say which", q.name, q.withheld)}
	}
	for _, term := range q.terms {
		if term.doubt != "" && term.overlaps(window{v.entered.from, t.goneBy(v)}) {
			return outcome{unsure, term.doubt}
		}
	}
	race := fmt.Sprintf("dead letters came to %s in an order that the lab cannot know, so it may have been pushed out or removed by a call", q.name)
	switch {
	case !v.gone():
		return outcome{ending: unexplained}
	case v.cause != noCause:
	case v.removalOf() != nil:
		return v.removalOf().outcome(q)
	case v.raced && !slices.ContainsFunc(q.terms, func(t term) bool { return t.deadLetters }):
		return outcome{unsure, race}
	case slices.ContainsFunc(q.swept, func(call window) bool { return call.to >= v.entered.from }):
		return outcome{ending: stranded}
	default:
		return outcome{ending: unexplained}
	}
	var ways []outcome
	for _, route := range t.exits(v) {
		ways = append(ways, t.alongRoute(v, route, path))
	}
	result := either(ways, fmt.Sprintf("the dead-letter route of %s changed at about the time that it left", q.name))
	if v.raced {
		return either([]outcome{result, {ending: stranded}}, race)
	}
	return result
}

func (t *trail) alongRoute(v *visit, route *drivers.Route, path []*visit) outcome {
	if route == nil {
		return outcome{ending: explained}
	}
	into := func(names []string) (outcomes []outcome) {
		for _, q := range t.allNamed(names) {
			outcomes = append(outcomes, t.into(v, q, path))
		}
		return outcomes
	}
	copies := into(route.To)
	for _, choice := range route.Choices {
		copies = append(copies, either(into(choice.Among), route.Why))
	}
	if len(copies) > 0 {
		return all(copies)
	}
	return either(append(into(route.Maybe), outcome{ending: stranded}), route.Why)
}

func (t *trail) into(from *visit, q *queue, path []*visit) outcome {
	next := t.dead[visitKey{place{q, from.n}, from.queue}]
	loops := from.cameThrough(q) || slices.ContainsFunc(path, func(v *visit) bool { return v.queue == q })
	switch {
	case loops && slices.ContainsFunc(path, func(v *visit) bool { return v.stay().has(delivered) }):
		return outcome{ending: unexplained}
	case loops: // a broker may end a loop of dead letters, but only one in which no consumer takes part
		return outcome{ending: explained}
	case next == nil || !q.listed:
		return outcome{ending: stranded}
	}
	return t.outcomeOf(next, path)
}
