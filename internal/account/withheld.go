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
		kept := q.missing()
		if len(kept) != more && q.withheld == 0 {
			kept = l.lastInLine(q, more)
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

func (q *queue) missing() (states []*messageState) {
	for _, s := range q.states.All() {
		if s.has(accepted|doubtful|delivered) && s.unseen() {
			states = append(states, s)
		}
	}
	return states
}

// lastInLine picks the missing messages that were the last to enter a queue. Messages expire from its head, so those
// are the ones that it still had. It returns nil if their order is not known.
func (l *ledger) lastInLine(q *queue, count int) []*messageState {
	fed := slices.ContainsFunc(l.queues, func(other *queue) bool { return slices.Contains(other.next, q) })
	if q.ever(func(t term) bool { return t.ByPriority || fed && t.TTL != nil }) { // unseen dead letters may be among them
		return nil
	}
	var line []*messageState
	for _, s := range q.states.All() {
		if s.has(routed|perhaps) && s.unseen() && !s.has(rejected) {
			line = append(line, s)
		}
	}
	if len(line) < count || slices.ContainsFunc(line, func(s *messageState) bool { return s.has(delivered) }) { // it may have gone to the back
		return nil
	}
	slices.SortStableFunc(line, func(a, b *messageState) int { return cmp.Compare(a.sent.from, b.sent.from) })
	gone, last := line[:len(line)-count], line[len(line)-count:]
	refuses := q.ever(func(t term) bool { return t.RefusesNew })
	unsure := func(s *messageState) bool { return s.has(perhaps) || !s.has(accepted) || refuses && !s.has(confirmed) }
	raced := func(s *messageState) bool { return s.sent.to > last[0].sent.from && s.sent != last[0].sent }
	if slices.ContainsFunc(last, unsure) || slices.ContainsFunc(gone, raced) {
		return nil
	}
	return last
}
