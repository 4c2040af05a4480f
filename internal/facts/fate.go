package facts

// fate is how a message ended. The first that applies is the one.
type fate uint8

const (
	notRouted fate = iota
	duplicated
	done
	held
	deadLettered
	stored
	refused
	discarded
	unknown
	lost
)

// fates has a T for each fate: a count, or the numbers of the messages.
type fates[T any] struct {
	Duplicated   T `expr:"duplicated"`
	Done         T `expr:"done"`
	Held         T `expr:"held"`
	DeadLettered T `expr:"dead_lettered"`
	Stored       T `expr:"stored"`
	Refused      T `expr:"refused"`
	Discarded    T `expr:"discarded"`
	Unknown      T `expr:"unknown"`
	Lost         T `expr:"lost"`
}

func fatesBy[T any](lists [lost + 1][]int, of func([]int) T) *fates[T] {
	return &fates[T]{
		of(lists[duplicated]), of(lists[done]), of(lists[held]), of(lists[deadLettered]), of(lists[stored]),
		of(lists[refused]), of(lists[discarded]), of(lists[unknown]), of(lists[lost]),
	}
}

// Mishaps lists, in order, the messages that fate counts as lost and as duplicated in the queues.
func Mishaps(history History, queues ...string) (lostOnes, duplicatedOnes []int) {
	subjects := make([]subject, len(queues))
	for i, name := range queues {
		subjects[i] = subject{name, aQueue}
	}
	lists := account(history, subjects)
	return lists[lost], lists[duplicated]
}

// account lists, by fate, every message that was routed to the queues.
func account(h History, queues []subject) (lists [lost + 1][]int) {
	l := newLedger(h, queues)
	var chains []*book
	for _, b := range l.asked {
		chains = append(chains, b.chain()...)
	}
	var ends table[fate]
	for _, b := range l.asked {
		var missing []int32
		for n, s := range b.stays.all() {
			if !s.has(routed | republished) {
				continue
			}
			end := ends.at(n)
			if *end == notRouted {
				*end = l.fateOf(n, chains)
			}
			if *end > discarded && s.has(accepted|doubtful) {
				missing = append(missing, n)
			}
		}
		for _, n := range l.discards(b, missing) {
			*ends.at(n) = discarded
		}
	}
	for n, end := range ends.all() {
		if *end != notRouted {
			lists[*end] = append(lists[*end], int(n))
		}
	}
	return lists
}

// fateOf tells every fate but discarded, which takes all the missing messages together.
func (l *ledger) fateOf(n int32, chains []*book) fate {
	var all stay
	for _, b := range l.asked {
		s := *b.stays.at(n)
		if b.workers {
			s.marks &^= read // a reader beside the workers does none of their work
		}
		all.finishes, all.marks = all.finishes+s.finishes, all.marks|s.marks
	}
	switch {
	case all.finishes > 1:
		return duplicated
	case all.finishes == 1, all.has(read | detouring):
		return done
	case all.has(inHand):
		return held
	case isDeadLetter(n, chains):
		return deadLettered
	case all.has(found):
		return stored
	case all.has(accepted):
		return lost
	case !all.has(doubtful):
		return refused
	}
	return unknown
}

// isDeadLetter reports whether the message was seen in a dead-letter queue, and not as a copy that got
// there by its topic or from another queue.
func isDeadLetter(n int32, chains []*book) bool {
	for _, b := range chains {
		if s := b.stays.at(n); s.has(died) || s.has(delivered|found) && !s.has(routed|republished|strayed) {
			return true
		}
	}
	return false
}
