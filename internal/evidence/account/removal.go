package account

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// removal is a step that emptied a queue. What it took is not lost, since the scenario asked for that.
type removal struct {
	window
	event  *facts.Event
	held   map[int32]bool // by consumers at the time
	blamed int            // how many missing messages it is the only explanation of, held ones aside
}

func (l *ledger) noteHeld(event *facts.Event) {
	q := l.queueOf(event)
	r := q.removals[slices.IndexFunc(q.removals, func(r *removal) bool { return r.event == event })]
	r.held = map[int32]bool{}
	for _, w := range l.workers {
		for at := range w.holds {
			if at.queue == q {
				r.held[at.n] = true
			}
		}
	}
}

// removalOf returns the first step that can have taken a missing message, or nil.
func (v *visit) removalOf() *removal {
	if !v.gone() || v.cause != noCause {
		return nil
	}
	for _, r := range v.queue.removals {
		if r.to >= v.entered.from && (r.event.TookHeld() || !r.held[v.n] && v.state().last <= r.to) {
			return r
		}
	}
	return nil
}

// removedInHand reports whether a step took the message while a consumer held it, or had it on its way. Neither a
// later reject nor the end of its last delivery then owes a dead letter.
func (v *visit) removedInHand() bool {
	return slices.ContainsFunc(v.queue.removals, func(r *removal) bool {
		return r.event.TookHeld() && r.to >= v.entered.from && (r.held[v.n] || v.state().last > r.from)
	})
}

// blameRemovals counts, for each removal, the missing messages that nothing else explains.
func (t *visitIndex) blameRemovals(q *queue) {
	for _, v := range t.visits[q] {
		if r := v.removalOf(); r != nil && v.sent && v.state().has(confirmed) && !v.state().has(perhaps|delivered) {
			r.blamed++
		}
	}
}

// explanation accepts the removal as the reason for a missing message, unless it is blamed for more messages than the
// broker says that it removed. Some of those must have gone before it.
func (r *removal) explanation(q *queue) explanation {
	if count := int(r.event.Count); count != drivers.None && r.blamed > count {
		return explanation{unsure, fmt.Sprintf("%d are missing from %s, and the broker says that it removed only %d", r.blamed, q.name, count)}
	}
	return explanation{ending: explained}
}
