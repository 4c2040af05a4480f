package facts

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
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
	name    Name
	limits  drivers.Limits
	next    *book // of its dead-letter queue
	asked   bool  // fate was asked about it
	kept    bool  // it was asked about, or can get dead letters from one that was
	workers bool  // it has had a consumer with no cursor of its own
	stays   table[stay]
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
	History
	books     map[Name]*book
	asked     []*book
	workers   map[Name]*worker
	published *table[*Event]
	results   table[drivers.Result]
	republish *Event // the latest; its Routed events follow it at once
}

func newLedger(h History, queues []subject) *ledger {
	l := &ledger{History: h, books: map[Name]*book{}, workers: map[Name]*worker{}, published: publishes(h)}
	byName := l.open(queues)
	for event := range h.All() {
		l.enter(event, byName)
	}
	for _, w := range l.workers {
		for held := range w.holds {
			if !w.cursor || !held.book.workers {
				held.book.stays.at(held.n).marks |= inHand
			}
		}
	}
	return l
}

// open makes a book for every queue, and notes the answer to every publish.
func (l *ledger) open(queues []subject) map[string]*book {
	byName := map[string]*book{}
	for event := range l.All() {
		switch event.Kind {
		case Answered:
			for n := range event.messages() {
				*l.results.at(n) = event.Result
			}
		case Declared, Joined, Routed, Found:
			b := l.books[event.Queue]
			if b == nil {
				b = &book{name: event.Queue}
				l.books[event.Queue], byName[l.Text(event.Queue)] = b, b
			}
			if event.Kind == Declared {
				b.limits = l.Detail(event).Limits
			}
		}
	}
	for _, b := range l.books {
		b.next = byName[b.limits.DeadLetter]
	}
	for _, queue := range queues {
		if b := byName[queue.name]; b != nil && !b.asked {
			b.asked, b.kept, l.asked = true, true, append(l.asked, b)
			for _, next := range b.chain() {
				next.kept = true
			}
		}
	}
	return byName
}

func (l *ledger) enter(event *Event, byName map[string]*book) {
	b, w := l.books[event.Queue], l.workers[event.Actor]
	switch event.Kind {
	case Joined:
		if w == nil {
			w = &worker{holds: map[holding]int{}, passed: map[holding]mark{}}
			l.workers[event.Actor] = w
		}
		w.cursor, w.gone, b.workers = event.Flag, false, b.workers || !event.Flag
	case Left, Crashed, Disconnected, Reconnected:
		if w != nil {
			if w.gone = event.Kind != Reconnected; w.gone {
				clear(w.holds)
			}
		}
	case Republished:
		l.republish = event
	case Routed:
		l.route(event, b)
	case Found, Delivered:
		if b != nil && b.kept {
			b.arrive(event, byName[l.Detail(event).DiedIn], l.Detail(event).DiedIn != "")
			if event.Kind == Delivered && w != nil {
				w.take(holding{b, event.N})
			}
		}
	case Acked, Requeued, Rejected:
		if b != nil && b.kept && w != nil {
			w.release(holding{b, event.N}, event.Kind)
		}
	}
}

func (l *ledger) route(event *Event, to *book) {
	if !event.Flag {
		if to.kept {
			for n := range event.messages() {
				to.stays.at(n).marks |= routed | markOf(*l.results.at(n))
			}
		}
		return
	}
	cause := l.republish
	if cause == nil {
		return
	}
	if to.kept {
		to.stays.at(event.N).marks |= republished | markOf(cause.Result)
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
func (b *book) arrive(event *Event, diedIn *book, dead bool) {
	s := b.stays.at(event.N)
	s.marks &^= detouring
	if event.Kind == Found {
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
		h.book.stays.at(h.n).deliveries++
	}
	if !w.gone { // what it finds in its buffer afterwards has already gone back to the broker
		w.holds[h]++
	}
}

func (w *worker) release(h holding, how Kind) {
	if w.holds[h]--; w.holds[h] <= 0 {
		delete(w.holds, h)
	}
	passed, s := w.passed[h], h.book.stays.at(h.n)
	delete(w.passed, h)
	switch {
	case how == Rejected && !w.cursor:
		s.marks |= rejected
	case how != Acked, passed&republished != 0:
	case passed != 0:
		s.marks |= detouring
	case w.cursor:
		s.marks |= read
	default:
		s.finishes++
	}
}
