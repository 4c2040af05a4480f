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
	unsure             // the history cannot tell which of the other endings applies
	stranded           // it was dead-lettered and no queue took it, or a raw call emptied the queue that did
	unexplained        // some queue should still have it
)

// explanation is an ending, with the reason for one that is unsure.
type explanation struct {
	ending
	why string
}

// all explains a message that went to several queues, by the copy that fared worst.
func all(copies []explanation) explanation {
	return slices.MaxFunc(copies, func(a, b explanation) int { return int(a.ending) - int(b.ending) })
}

// either explains a missing message that took one of several ways, though the lab does not know which. Since the
// message is missing, a way that would have dropped it is preferred to one that would have kept it.
func either(ways []explanation, why string) explanation {
	first := func(e ending) int { return slices.IndexFunc(ways, func(o explanation) bool { return o.ending == e }) }
	switch {
	case first(unsure) >= 0:
		return ways[first(unsure)]
	case first(explained) >= 0 && first(stranded) >= 0:
		return explanation{unsure, why}
	case first(explained) >= 0:
		return explanation{ending: explained}
	case first(stranded) >= 0:
		return explanation{ending: stranded}
	}
	return explanation{ending: unexplained}
}

// explain follows a missing message from one visit on. path is the visits that led there.
func (t *visitIndex) explain(v *visit, path []*visit) explanation {
	if v.ending != undecided {
		return explanation{v.ending, v.why}
	}
	result := t.decide(v, append(path, v))
	v.ending, v.why = result.ending, result.why
	return result
}

func (t *visitIndex) decide(v *visit, path []*visit) explanation {
	q := v.queue
	if v.spent() && !v.givenUp() {
		return v.explainSpent()
	}
	if more := q.withheld + q.unread; more > 0 {
		return explanation{unsure, fmt.Sprintf("%s keeps %d more that no reader can get, and the broker does not say which", q.name, more)}
	}
	for _, term := range q.terms {
		if term.doubt != "" && !v.givenUp() && term.overlaps(window{v.entered.from, t.goneBy(v)}) {
			return explanation{unsure, term.doubt}
		}
	}
	race := fmt.Sprintf("messages came to %s and left it in an order that the lab cannot know, so it may have been pushed out or removed by a call", q.name)
	switch {
	case v.givenUp():
	case !v.gone():
		return explanation{ending: unexplained}
	case v.cause != noCause:
	case v.removalOf() != nil:
		return v.removalOf().explanation(q)
	case t.mayBeSpent(v):
		return explanation{unsure, fmt.Sprintf("consumers of %s that have gone may have had it unseen, often enough to reach the delivery limit", q.name)}
	case v.raced && !slices.ContainsFunc(q.terms, func(t term) bool { return t.deadLetters }):
		return explanation{unsure, race}
	case slices.ContainsFunc(q.swept, func(call window) bool { return call.to >= v.entered.from }):
		return explanation{ending: stranded}
	default:
		return explanation{ending: unexplained}
	}
	var ways []explanation
	for _, route := range t.exits(v) {
		ways = append(ways, t.alongRoute(v, route, path))
	}
	result := either(ways, fmt.Sprintf("the dead-letter route of %s changed at about the time that it left", q.name))
	if v.raced {
		return either([]explanation{result, {ending: stranded}}, race)
	}
	return result
}

func (t *visitIndex) alongRoute(v *visit, route *drivers.Route, path []*visit) explanation {
	if route == nil {
		return explanation{ending: explained}
	}
	into := func(names []string) (explanations []explanation) {
		for _, q := range t.allNamed(names) {
			explanations = append(explanations, t.into(v, q, path))
		}
		return explanations
	}
	copies := into(route.To)
	for _, choice := range route.Choices {
		copies = append(copies, either(into(choice.Among), route.Why))
	}
	if len(copies) > 0 {
		return all(copies)
	}
	return either(append(into(route.Maybe), explanation{ending: stranded}), route.Why)
}

func (t *visitIndex) into(from *visit, q *queue, path []*visit) explanation {
	next := t.dead[visitKey{place{q, from.n}, from.queue}]
	loops := from.cameThrough(q) || slices.ContainsFunc(path, func(v *visit) bool { return v.queue == q })
	switch {
	case loops && slices.ContainsFunc(path, func(v *visit) bool { return v.state().has(delivered) }):
		return explanation{ending: unexplained}
	case loops: // a broker may end a loop of dead letters, but only one in which no consumer takes part
		return explanation{ending: explained}
	case next == nil || !q.listed:
		return explanation{ending: stranded}
	}
	return t.explain(next, path)
}
