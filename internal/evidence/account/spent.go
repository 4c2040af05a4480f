package account

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

var prospectMarks = map[drivers.Prospect]mark{
	drivers.Due: due, drivers.Buffered: inHand, drivers.Exhausted: exhausted, drivers.GivenUp: ended, drivers.Passed: passed, drivers.Unclear: unclear,
}

// prospectOf reads a Found or a Spent event.
func prospectOf(event *facts.Event) mark { return prospectMarks[drivers.Prospect(event.Value)] }

// inferSpent marks the messages that a log keeps and has given up on, where its driver did not say.
func (l *ledger) inferSpent() {
	for _, q := range l.followed {
		if len(q.terms) == 0 {
			continue
		}
		last := q.terms[len(q.terms)-1]
		if !last.KeepsFinished && q.store == nil {
			continue
		}
		for _, s := range q.states.All() {
			switch limit := last.DeliveryLimit; {
			case !s.has(found), s.has(due | spent | republished):
			case s.has(rejected):
				s.marks |= ended
			case isSet(limit) && int64(s.deliveries) >= max(*limit, 1):
				s.marks |= exhausted
			}
		}
	}
}

// isSpent reports whether the queue will never deliver the message again, whether or not it has the bytes.
func (s *messageState) isSpent() bool { return s.has(spent) && !s.has(due) }

// waits reports whether the last read found the message, and the queue will still deliver it.
func (s *messageState) waits() bool { return s.has(found) && !s.isSpent() }

// waitsIn reports whether one of the queues will still deliver a message. A store that is asked about along with the
// queues that read it promises no more than they do.
func waitsIn(queues []*queue, n int32) bool {
	return slices.ContainsFunc(queues, func(q *queue) bool {
		s := q.states.At(n)
		return s.waits() && (s.has(due) || q.store == nil || !slices.ContainsFunc(queues, func(reader *queue) bool {
			return reader.store == q.store && reader.states.At(n).isSpent()
		}))
	})
}

// spent reports whether the visit ended without anybody finishing the message, as the driver or the log's history tells.
func (v *visit) spent() bool { return v.state().isSpent() && !v.state().settled() }

// givenUp reports whether it ended by a reject or the delivery limit, so that a dead-letter route applies.
func (v *visit) givenUp() bool { return v.spent() && v.state().has(ended|rejected) }

// explainSpent is for a spent message that the broker has not given up on.
func (v *visit) explainSpent() explanation {
	switch s := v.state(); {
	case s.has(unclear):
		return explanation{unsure, v.queue.name + " has its bytes, and the broker's state does not show whether it will deliver it again"}
	case s.has(exhausted):
		return explanation{ending: explained}
	}
	return explanation{ending: unexplained}
}
