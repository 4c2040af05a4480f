package account

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// In some queues a message takes no room while a consumer has it. That time is a loan. The history knows when a loan
// has begun at the latest, which for a message in a client's buffer may be long after it did.

func (l *ledger) lend(at place, when time.Duration) {
	loans := l.loans[at]
	if open := len(loans) > 0 && loans[len(loans)-1].to == forever; !open && at.queue.hasSizeLimit() && at.queue.ever(func(t term) bool { return t.ReadyOnly }) {
		l.loans[at] = append(loans, window{when, forever})
	}
}

func (l *ledger) takeBack(at place, when time.Duration) {
	if loans := l.loans[at]; len(loans) > 0 {
		loans[len(loans)-1].to = min(loans[len(loans)-1].to, when)
	}
}

// mixesPriorities reports whether a queue's messages can overtake each other.
func (t *visitIndex) mixesPriorities(q *queue) bool {
	return q.ever(func(t term) bool { return t.ByPriority }) &&
		slices.ContainsFunc(t.visits[q], func(v *visit) bool { return t.priority(v.place) != t.priority(t.visits[q][0].place) })
}

func (l *ledger) priority(at place) int64 { return l.Detail(l.published.At(at.n).event).Priority }

// loanChanges takes an entry out of the backlog for each of its loans. With several copies of the message in the queue
// the history does not say which was lent, so all stay. Nor does it say when a consumer that was lost gave it back.
func (b *backlog) loanChanges(e *entry, entered time.Duration, copies int) (changes []change) {
	if copies != 1 || e.queue.lostConsumer || e.state().has(republished) {
		return nil
	}
	e.loans = b.loans[e.place]
	for i, loan := range e.loans {
		changes = append(changes, change{max(entered, loan.from), e.n, func() { b.remove(e) }})
		if spent := i == len(e.loans)-1 && e.gone() && e.cause == givenUp; loan.to < forever && !spent {
			changes = append(changes, change{max(entered, loan.to), e.n, func() { b.putBack(e, loan.to) }})
		}
	}
	return changes
}

func (b *backlog) putBack(e *entry, now time.Duration) {
	e.waiting, e.returned, b.head = true, true, min(b.head, e.index)
	b.length, b.bytes = b.length+1, b.bytes+e.size
	when := window{now, b.End()}
	b.trim(overflow{when, window{now, now}})
}

// mustBeLent reports whether the entry at the head of a full queue had in fact left it for a consumer. It had if a
// consumer is known to have got it, since the queue would otherwise have dropped it.
func (b *backlog) mustBeLent(e *entry) bool {
	return b.inOrder && e.sent && len(e.loans) > 0 && !e.returned
}

// DropOnReturn lists the queues that would drop a message which one of the consumers holds, if it came back now.
func DropOnReturn(h facts.History, consumers []facts.Name) (names []string) {
	l := newLedger(h, nil)
	for _, name := range consumers {
		w := l.workers[name]
		if w == nil || len(w.queue.terms) == 0 {
			continue
		}
		now := w.queue.terms[len(w.queue.terms)-1]
		for at := range w.holds {
			if now.LimitsReturns && l.deliveriesLeft(at, now) <= 0 || now.TTLAtEntry && l.canExpire(at) {
				names = lists.Including(names, at.queue.name)
			}
		}
	}
	return names
}
