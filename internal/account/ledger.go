package account

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/facts"
)

// mark is something known about one message in one queue.
type mark uint16

const (
	routed      mark = 1 << iota // by its publish
	republished                  // routed by a republish
	accepted                     // by some route that the broker did not refuse or leave unanswered
	doubtful                     // by some route that got no answer
	delivered
	found
	died      // it came with word of having died in one of the ledger's queues
	strayed   // it came with word of having died in another queue
	read      // finished by a consumer with a cursor of its own
	inHand    // of a live consumer
	rejected  // by a consumer
	detouring // republished to a queue whose dead letters come back, and not seen since
)

// stay is what is known about one message in one queue.
type stay struct {
	deliveries, finishes int32 // by consumers that share the queue's work
	marks                mark
}

func (s *stay) has(marks mark) bool { return s.marks&marks != 0 }

// book is the record of one queue.
type book struct {
	name    facts.Name
	limits  drivers.Limits
	next    *book // of its dead-letter queue
	asked   bool  // fate was asked about it
	kept    bool  // it was asked about, or can get dead letters from one that was
	workers bool  // it has had a consumer with no cursor of its own
	stays   facts.Table[stay]
}

// chain lists the books that its dead letters can pass through, in order.
func (b *book) chain() (chain []*book) {
	for next := b.next; next != nil && next != b && !slices.Contains(chain, next); next = next.next {
		chain = append(chain, next)
	}
	return chain
}

// worker is what a ledger knows of a consumer.
type worker struct {
	cursor, gone bool
	holds        map[holding]int
	passed       map[holding]mark // republished in a way that makes the next ack no finish
}

type holding struct {
	book *book
	n    int32
}

// ledger follows the messages of some queues through a history.
type ledger struct {
	facts.History
	books     map[facts.Name]*book
	asked     []*book
	workers   map[facts.Name]*worker
	published *facts.Table[*facts.Event]
	results   facts.Table[drivers.Result]
	republish *facts.Event // the latest; its Routed events follow it at once
}

func newLedger(h facts.History, queues []string) *ledger {
	l := &ledger{History: h, books: map[facts.Name]*book{}, workers: map[facts.Name]*worker{}, published: facts.Publishes(h)}
	byName := l.open(queues)
	for event := range h.All() {
		l.enter(event, byName)
	}
	for _, w := range l.workers {
		for held := range w.holds {
			if !w.cursor || !held.book.workers {
				held.book.stays.At(held.n).marks |= inHand
			}
		}
	}
	return l
}

// open makes a book for every queue, and notes the answer to every publish.
func (l *ledger) open(queues []string) map[string]*book {
	byName := map[string]*book{}
	for event := range l.All() {
		switch event.Kind {
		case facts.Answered:
			for n := range event.Messages() {
				*l.results.At(n) = event.Result
			}
		case facts.Declared, facts.Joined, facts.Routed, facts.Found:
			b := l.books[event.Queue]
			if b == nil {
				b = &book{name: event.Queue}
				l.books[event.Queue], byName[l.Text(event.Queue)] = b, b
			}
			if event.Kind == facts.Declared {
				b.limits = l.Detail(event).Limits
			}
		}
	}
	for _, b := range l.books {
		b.next = byName[b.limits.DeadLetter]
	}
	for _, queue := range queues {
		if b := byName[queue]; b != nil && !b.asked {
			b.asked, b.kept, l.asked = true, true, append(l.asked, b)
			for _, next := range b.chain() {
				next.kept = true
			}
		}
	}
	return byName
}

func (l *ledger) enter(event *facts.Event, byName map[string]*book) {
	b, w := l.books[event.Queue], l.workers[event.Actor]
	switch event.Kind {
	case facts.Joined:
		if w == nil {
			w = &worker{holds: map[holding]int{}, passed: map[holding]mark{}}
			l.workers[event.Actor] = w
		}
		w.cursor, w.gone, b.workers = event.Flag, false, b.workers || !event.Flag
	case facts.Left, facts.Crashed, facts.Disconnected, facts.Reconnected:
		if w != nil {
			if w.gone = event.Kind != facts.Reconnected; w.gone {
				clear(w.holds)
			}
		}
	case facts.Republished:
		l.republish = event
	case facts.Routed:
		l.route(event, b)
	case facts.Found, facts.Delivered:
		if b != nil && b.kept {
			b.arrive(event, byName[l.Detail(event).DiedIn], l.Detail(event).DiedIn != "")
			if event.Kind == facts.Delivered && w != nil {
				w.take(holding{b, event.N})
			}
		}
	case facts.Acked, facts.Requeued, facts.Rejected:
		if b != nil && b.kept && w != nil {
			w.release(holding{b, event.N}, event.Kind)
		}
	}
}

func (l *ledger) route(event *facts.Event, to *book) {
	if !event.Flag {
		if to.kept {
			for n := range event.Messages() {
				to.stays.At(n).marks |= routed | markOf(*l.results.At(n))
			}
		}
		return
	}
	cause := l.republish
	if cause == nil {
		return
	}
	if to.kept {
		to.stays.At(event.N).marks |= republished | markOf(cause.Result)
	}
	from, w := l.books[cause.Queue], l.workers[cause.Actor]
	if from == nil || !from.asked || w == nil || cause.Result == drivers.Refused {
		return
	}
	if to.asked {
		w.passed[holding{from, event.N}] |= republished
	} else if slices.ContainsFunc(to.chain(), func(b *book) bool { return b.asked }) {
		w.passed[holding{from, event.N}] |= detouring
	}
}

func markOf(result drivers.Result) mark {
	switch result {
	case drivers.Refused:
		return 0
	case drivers.Unknown:
		return doubtful
	}
	return accepted
}

// arrive notes a message that was seen in the queue. A broker may name a queue that the scenario does
// not know, such as a shard, as the one where it died.
func (b *book) arrive(event *facts.Event, diedIn *book, dead bool) {
	s := b.stays.At(event.N)
	s.marks &^= detouring
	if event.Kind == facts.Found {
		s.marks |= found
	} else {
		s.marks |= delivered
	}
	switch {
	case diedIn != nil && !diedIn.kept:
		s.marks |= strayed
	case dead:
		s.marks |= died
	}
}

func (w *worker) take(h holding) {
	if !w.cursor {
		h.book.stays.At(h.n).deliveries++
	}
	if !w.gone { // what it finds in its buffer afterwards has already gone back to the broker
		w.holds[h]++
	}
}

func (w *worker) release(h holding, how facts.Kind) {
	if w.holds[h]--; w.holds[h] <= 0 {
		delete(w.holds, h)
	}
	passed, s := w.passed[h], h.book.stays.At(h.n)
	delete(w.passed, h)
	switch {
	case how == facts.Rejected && !w.cursor:
		s.marks |= rejected
	case how != facts.Acked, passed&republished != 0:
	case passed != 0:
		s.marks |= detouring
	case w.cursor:
		s.marks |= read
	default:
		s.finishes++
	}
}
