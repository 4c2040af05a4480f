package account

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Phantoms lists the messages that the named queues delivered or keep, although they were never sent, or were refused.
// A publish has one answer for all the queues on its route, so a refusal that can be another queue's does not count.
func Phantoms(h facts.History, names ...string) []int {
	l := newLedger(h, nil)
	list := []int{}
	for event := range h.All() {
		if event.Kind != facts.Delivered && event.Kind != facts.Found || !slices.Contains(names, h.Text(event.Queue)) {
			continue
		}
		origin, at := l.published.At(event.N), place{l.queueOf(event), event.N}
		if origin.event == nil || origin.answer != nil && origin.answer.Result == drivers.Refused && !l.refusedElsewhere(at) {
			list = append(list, int(event.N))
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// refusedElsewhere reports whether another queue on a message's route can be the one that refused it.
func (l *ledger) refusedElsewhere(at place) bool {
	return slices.ContainsFunc(l.followed, func(q *queue) bool {
		s := q.states.At(at.n)
		if q == at.queue || q.store != nil && q.store == at.queue.store || !s.has(routed|perhaps) {
			return false
		}
		tookIt := s.has(movedOn) || s.has(delivered|found) && !s.has(deadLetter)
		return l.faults && !tookIt || q.ever(func(t term) bool { return t.overlaps(s.sent) && (t.DeadLettersRefused || t.RefusesNew && !tookIt) })
	})
}
