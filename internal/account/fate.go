// Package account works out from a history what became of each message.
package account

import "github.com/brokerlab/brokerlab/internal/facts"

// Fate is how a message ended. The first that applies is the one.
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

// Of lists, by fate, every message that was routed to the queues.
func Of(h facts.History, queues ...string) (lists Fates) {
	l := newLedger(h, queues)
	var chains []*book
	for _, b := range l.asked {
		chains = append(chains, b.chain()...)
	}
	var ends facts.Table[Fate]
	for _, b := range l.asked {
		var missing []int32
		for n, s := range b.stays.All() {
			if !s.has(routed | republished) {
				continue
			}
			end := ends.At(n)
			if *end == notRouted {
				*end = l.fateOf(n, chains)
			}
			if *end > Discarded && s.has(accepted|doubtful) {
				missing = append(missing, n)
			}
		}
		for _, n := range l.discards(b, missing) {
			*ends.At(n) = Discarded
		}
	}
	for n, end := range ends.All() {
		if *end != notRouted {
			lists[*end] = append(lists[*end], int(n))
		}
	}
	return lists
}

// fateOf tells every fate but discarded, which takes all the missing messages together.
func (l *ledger) fateOf(n int32, chains []*book) Fate {
	var all stay
	for _, b := range l.asked {
		s := *b.stays.At(n)
		if b.workers {
			s.marks &^= read // a reader beside the workers does none of their work
		}
		all.finishes, all.marks = all.finishes+s.finishes, all.marks|s.marks
	}
	switch {
	case all.finishes > 1:
		return Duplicated
	case all.finishes == 1, all.has(read | detouring):
		return Done
	case all.has(inHand):
		return Held
	case isDeadLetter(n, chains):
		return DeadLettered
	case all.has(found):
		return Stored
	case all.has(accepted):
		return Lost
	case !all.has(doubtful):
		return Refused
	}
	return Unknown
}

// isDeadLetter reports whether the message was seen in a dead-letter queue, and not as a copy that got
// there by its topic or from another queue.
func isDeadLetter(n int32, chains []*book) bool {
	for _, b := range chains {
		if s := b.stays.At(n); s.has(died) || s.has(delivered|found) && !s.has(routed|republished|strayed) {
			return true
		}
	}
	return false
}
