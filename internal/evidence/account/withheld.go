package account

import (
	"cmp"
	"slices"
)

// findWithheld counts as found the messages that a queue keeps and the last read could not get, if the broker's
// count leaves no doubt which they are.
func (l *ledger) findWithheld() {
	for _, q := range l.followed {
		more := q.withheld + q.unread
		if more == 0 {
			continue
		}
		var kept []*messageState
		switch {
		case q.withheld == 0:
			kept = l.lastInLine(q, more)
		case q.ever(func(t term) bool { return t.KeepsDeadLetters }):
			kept = l.dying(q)
		default:
			kept = q.missing()
		}
		if len(kept) == more {
			for _, s := range kept {
				s.marks, s.copies = s.marks|found, 1
			}
			q.withheld, q.unread = 0, 0
		}
	}
}

func (s *messageState) unseen() bool { return !s.has(found|movedOn) && !s.settled() }

func (s *messageState) missing() bool { return s.has(accepted|doubtful|delivered) && s.unseen() }

func (q *queue) missing() (states []*messageState) {
	for _, s := range q.states.All() {
		if s.missing() {
			states = append(states, s)
		}
	}
	return states
}

// mayHaveUnseen reports whether dead letters that nobody saw can have entered a queue.
func (l *ledger) mayHaveUnseen(q *queue) bool {
	return slices.ContainsFunc(l.queues, func(other *queue) bool {
		if other == q || !other.reaches(func(next *queue) bool { return next == q }) {
			return false
		}
		for _, s := range other.states.All() {
			if s.has(routed|perhaps|deadLetter) && s.unseen() {
				return true
			}
		}
		return !other.followed
	})
}

// dying lists the missing messages that a queue can be keeping as dead letters, or nil if there may be others.
func (l *ledger) dying(q *queue) (states []*messageState) {
	if l.mayHaveUnseen(q) && q.ever(l.expiresInTime) {
		return nil
	}
	for n, s := range q.states.All() {
		at := place{q, n}
		if s.missing() && (l.faults || s.has(delivered) || l.canExpire(at)) {
			states = append(states, s)
		}
	}
	return states
}

func (l *ledger) expiresInTime(t term) bool { return t.TTL != nil && *t.TTL <= l.End() }

func (l *ledger) canExpire(at place) bool {
	return l.published.At(at.n).event != nil && l.expiry(&visit{place: at, sent: true, entered: at.state().sent}) <= l.End()
}

// lastInLine picks the missing messages that were the last to enter a queue, of those that can have expired. Messages
// expire from its head, so those are the ones that it still had. It returns nil if their order is not known.
func (l *ledger) lastInLine(q *queue, count int) (states []*messageState) {
	if l.mayHaveUnseen(q) && q.ever(l.expiresInTime) { // a dead letter has no TTL of its own
		return nil
	}
	line := l.expirable(q)
	if len(line) < count {
		return nil
	}
	gone, kept := line[:len(line)-count], line[len(line)-count:]
	refuses := q.ever(func(t term) bool { return t.RefusesNew })
	for _, at := range kept {
		s := at.state()
		if len(gone) > 0 && (s.has(perhaps) || !s.has(accepted) || refuses && !s.has(confirmed) || !l.precedes(gone[0], at)) {
			return nil
		}
		states = append(states, s)
	}
	if slices.ContainsFunc(gone, func(at place) bool { return !l.precedes(at, kept[0]) }) {
		return nil
	}
	return states
}

// expirable lists, in the order of their sending, the messages that are missing from a queue and that only their TTL
// or other messages can have made leave.
func (l *ledger) expirable(q *queue) (line []place) {
	for n, s := range q.states.All() {
		at := place{q, n}
		if !s.has(routed|perhaps) || !s.unseen() || s.has(rejected) {
			continue
		}
		allowed := q.ever(func(t term) bool { return t.to >= s.last && l.deliveriesLeft(at, t) > 0 })
		if allowed && l.canExpire(at) {
			line = append(line, at)
		}
	}
	slices.SortStableFunc(line, func(a, b place) int { return cmp.Compare(a.state().sent.from, b.state().sent.from) })
	return line
}

// precedes reports whether a message that was sent no later than another is sure to have been ahead of it.
func (l *ledger) precedes(first, second place) bool {
	a, b := first.state(), second.state()
	switch {
	case b.has(delivered), l.requeues[first] > 0: // what comes back need not take its old place
		return false
	case l.priority(first) != l.priority(second) && first.queue.ever(func(t term) bool { return t.ByPriority }):
		return false
	}
	return a.sent.to <= b.sent.from || a.sent == b.sent
}
