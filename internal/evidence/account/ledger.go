package account

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// mark is something known about one message in one queue.
type mark uint32

const (
	routed      mark = 1 << iota // it was sent there, by a publish or a republish
	perhaps                      // it may have been sent there, and nothing has shown that it was
	republished                  // by a republish
	gained                       // it was elsewhere first, and became this queue's by a change
	accepted                     // by some route that the broker did not refuse or leave unanswered
	confirmed                    // by some route that the broker confirmed
	doubtful                     // by some route that got no answer

	delivered
	found
	deadLetter // it was seen there after some queue had dead-lettered it
	died       // one such queue is another that fate was asked about
	movedOn    // it was seen elsewhere, with word of having died here
	pushedOut  // that word was of an overflow
	timedOut   // or of a TTL
	handedOn   // a consumer republished it to an asked queue, and acked it
	detouring  // a consumer republished it to a queue whose dead letters come back, and it was not seen since
	read       // finished by a consumer with a cursor of its own
	inHand     // of a live consumer
	rejected   // by a consumer
	ackedLate  // after another answer to the same delivery, so the broker may or may not have heeded it
	claimed    // acked since its last delivery by a program whose acks prove no work

	// What the queue will still do with it; see [drivers.Prospect].
	due
	exhausted
	ended
	passed
	unclear

	spent = exhausted | ended | passed | unclear
)

// messageState is what is known about one message in one queue.
type messageState struct {
	sent                 window        // by its latest publish or republish
	last                 time.Duration // when a consumer last got it, answered it or left with it
	deliveries, finishes int32         // by consumers that share the queue's work; deliveries since it last entered
	copies               int32         // that the last read found
	marks                mark
	shard                int16 // whose size limits it counts towards
}

func (s *messageState) has(marks mark) bool { return s.marks&marks != 0 }

// settled reports whether the message is known to have ended in this queue.
func (s *messageState) settled() bool {
	return s.finishes > 0 || s.has(inHand|handedOn|detouring|claimed)
}

// publish is how a message was first sent.
type publish struct {
	event, answer *facts.Event // answer is nil if the cell ended first
}

func (p *publish) marks() mark {
	if p.answer == nil {
		return doubtful
	}
	return marksOf(p.answer.Result)
}

// abandoned reports whether its publisher took it back, and the broker never said that it had it.
func (p *publish) abandoned() bool {
	return p.event != nil && p.event.ToBeAbandoned() && p.answer != nil && p.answer.Result == drivers.Unconfirmed
}

func (p *publish) window() window {
	if p.answer == nil || p.answer.Result == drivers.Unknown {
		return window{p.event.At, forever}
	}
	return window{p.event.At, p.answer.At}
}

func marksOf(result drivers.Result) mark {
	return [...]mark{drivers.Unknown: doubtful, drivers.Confirmed: accepted | confirmed, drivers.Refused: 0, drivers.Unconfirmed: accepted}[result]
}

// worker is what a ledger knows of a consumer.
type worker struct {
	queue        *queue
	cursor, gone bool
	reports      bool // it is a program that says which messages it has finished
	holds        map[place]int
	passed       map[place]mark // republished in a way that makes the next ack no finish
}

// place is one message in one queue.
type place struct {
	queue *queue
	n     int32
}

func (p place) state() *messageState { return p.queue.states.At(p.n) }

// ledger follows the messages of some queues through a history.
type ledger struct {
	*topology
	asked, followed []*queue
	published       facts.Table[publish]
	uncertain       map[place]*facts.Event // the Routed event behind each mark perhaps
	onward          map[*queue]*facts.Table[[]*facts.Event]
	workers         map[facts.Name]*worker
	leftWith        map[place]int32    // how many consumers are known to have left with the message
	loans           map[place][]window // when consumers are known to have had it, in queues with a size limit
	requeues        map[place]int32    // since it last entered
	lineage         lineage
}

func newLedger(h facts.History, names []string) *ledger {
	l := &ledger{
		topology: newTopology(h), workers: map[facts.Name]*worker{},
		uncertain: map[place]*facts.Event{}, onward: map[*queue]*facts.Table[[]*facts.Event]{},
		loans: map[place][]window{}, leftWith: map[place]int32{}, requeues: map[place]int32{},
	}
	l.asked = l.choose(names)
	l.followed = l.follow(l.asked)
	for _, q := range l.followed {
		q.followed = true
	}
	for _, q := range l.asked {
		q.asked = true
		for _, next := range closure(q.next, func(q *queue) []*queue { return q.next }) {
			next.downstream = next.downstream || next != q
		}
	}
	// A delivery can be on record before the answer to its publish, so routes have a pass of their own.
	l.enterRoutes()
	l.enterSightings()
	l.inferSpent()
	l.resolveChoices()
	return l
}

func (l *ledger) enterRoutes() {
	var routes []*facts.Event
	for event := range l.All() {
		switch event.Kind {
		case facts.Published:
			for n := range event.Messages() {
				l.published.At(n).event = event
			}
		case facts.Answered:
			for n := range event.Messages() {
				l.published.At(n).answer = event
			}
		case facts.Routed, facts.Republished, facts.Gained:
			routes = append(routes, event)
		case facts.Onward:
			q := l.queueOf(event)
			if l.onward[q] == nil {
				l.onward[q] = &facts.Table[[]*facts.Event]{}
			}
			for n := range event.Messages() {
				*l.onward[q].At(n) = append(*l.onward[q].At(n), event)
			}
		}
	}
	republishes := map[int32]*facts.Event{} // the latest of each message
	for _, event := range routes {
		if event.Kind == facts.Republished {
			republishes[event.N] = event
		} else if q := l.queueOf(event); q.followed {
			for n := range event.Messages() {
				l.route(event, place{q, n}, republishes[n])
			}
		}
	}
}

func (l *ledger) route(event *facts.Event, at place, republish *facts.Event) {
	s, origin := at.state(), l.published.At(at.n)
	switch {
	case event.Kind == facts.Gained && (s.has(routed) || origin.event == nil):
		return
	case event.Kind == facts.Gained:
		s.marks, s.sent = s.marks|gained|accepted, window{origin.event.At, event.At}
	case event.ByRepublish() && republish != nil:
		s.marks, s.sent = s.marks|republished|marksOf(republish.Result), window{republish.At, republish.At}
	case event.ByRepublish() || origin.event == nil:
		return
	default:
		s.marks, s.sent = s.marks|origin.marks(), origin.window()
	}
	s.shard = event.Shard
	if event.Detail == 0 {
		s.marks = s.marks&^perhaps | routed
	} else if !event.ByRepublish() || !s.has(routed) { // a publish that raced with a change is called uncertain afterwards
		s.marks, l.uncertain[at] = s.marks&^routed|perhaps, event
	}
}

func (l *ledger) enterSightings() {
	var republish *facts.Event // the latest; its Routed events follow it at once
	for event := range l.All() {
		w := l.workers[event.Actor]
		switch event.Kind {
		case facts.Joined:
			if w == nil {
				w = &worker{holds: map[place]int{}, passed: map[place]mark{}}
				l.workers[event.Actor] = w
			}
			q := l.queueOf(event)
			w.cursor, w.gone, q.workers = event.HasCursor(), false, q.workers || !event.HasCursor()
			w.queue, w.reports = q, event.Value == facts.ReportsWork
		case facts.Finished:
			if at := (place{l.queueOf(event), event.N}); at.queue.followed {
				at.state().finishes++
			}
		case facts.Left, facts.Crashed, facts.Disconnected, facts.Reconnected:
			if w != nil && !w.gone && event.Kind != facts.Reconnected {
				l.depart(w, event)
			}
			if w != nil {
				w.gone = event.Kind != facts.Reconnected
			}
		case facts.Unanswered:
			for n := range event.Messages() {
				if at := (place{l.queueOf(event), n}); at.queue.followed && w != nil && w.holds[at] == 0 {
					l.buffer(w, at, event)
				}
			}
		case facts.Republished:
			republish = event
			l.lineage.republished(event)
		case facts.Routed:
			if event.ByRepublish() && republish != nil && republish.N == event.N {
				l.passOn(republish, l.queueOf(event))
			}
		case facts.Found, facts.Delivered:
			if at := (place{l.queueOf(event), event.N}); at.queue.followed {
				l.arrive(event, at)
				if event.Kind == facts.Delivered && w != nil {
					l.take(w, at, event)
				} else if event.WithConsumer() {
					l.lend(at, event.At)
				}
			}
		case facts.Acked, facts.Requeued, facts.Rejected:
			switch at := (place{l.queueOf(event), event.N}); {
			case !at.queue.followed || w == nil:
			case !event.AnsweredBefore():
				w.release(at, event)
				if event.Kind == facts.Requeued {
					l.requeues[at]++
					l.takeBack(at, event.At)
				}
			case event.Kind == facts.Acked:
				at.state().marks |= ackedLate
			case event.Kind == facts.Rejected:
				at.state().marks |= rejected
			}
		case facts.Revoked:
			if w != nil {
				w.letGo(place{l.queueOf(event), event.N})
			}
		case facts.Spent:
			l.queueOf(event).states.At(event.N).marks |= prospectOf(event)
		case facts.Removed:
			l.noteHeld(event)
		}
	}
	for _, w := range l.workers {
		for at := range w.holds {
			if !w.cursor || !at.queue.workers {
				at.state().marks |= inHand
			}
		}
	}
}

// passOn notes a republish after which the consumer's ack does not end the message.
func (l *ledger) passOn(republish *facts.Event, to *queue) {
	w, from := l.workers[republish.Actor], place{l.queueOf(republish), republish.N}
	if w == nil || republish.Result == drivers.Refused {
		return
	}
	to.states.At(from.n).marks &^= movedOn | handedOn
	if to.asked {
		w.passed[from] |= handedOn
	} else if to.reaches(func(q *queue) bool { return q.asked }) {
		w.passed[from] |= detouring
	}
}

// arrive notes a message that was seen in a queue, and what that shows of the way that it came.
func (l *ledger) arrive(event *facts.Event, at place) {
	s := at.state()
	if event.Kind != facts.Found || prospectOf(event)&spent == 0 { // what a log keeps of a message has not come back
		s.marks &^= detouring | handedOn | movedOn
	}
	if event.Kind == facts.Found {
		s.marks, s.copies = s.marks|found|prospectOf(event), s.copies+1
	} else {
		s.marks, s.last = s.marks&^claimed|delivered, event.At
	}
	deaths := l.lineage.deaths(l.History, event, func(name string) bool {
		q := l.byName[name]
		return q != nil && q.states.At(at.n).has(republished)
	})
	switch {
	case len(deaths) > 0:
		s.marks |= deadLetter
		l.retrace(deaths, at)
	case s.has(routed):
	case !s.has(perhaps) && at.queue.downstream: // not every driver or protocol can tell a dead letter
		s.marks |= deadLetter | died
	default:
		l.observe(at)
	}
}

var causeMarks = map[drivers.Cause]mark{drivers.CauseOverflow: pushedOut, drivers.CauseExpired: timedOut}

// retrace notes the queues that a dead letter has come through.
func (l *ledger) retrace(deaths []drivers.Death, at place) {
	for i, death := range deaths {
		from := place{l.byName[death.Queue], at.n}
		if from.queue == nil { // a broker may name a queue that the scenario does not know, such as a shard
			at.state().marks |= died
			continue
		}
		// Where a message tells only of its last death, it may have come to that queue as a dead letter.
		upstream := i == 0 && from.queue.downstream && !from.state().has(routed|perhaps)
		if i == 0 && !upstream && !from.state().has(deadLetter) {
			l.observe(from)
		}
		from.state().marks |= causeMarks[death.Cause]
		if from.queue != at.queue {
			from.state().marks |= movedOn
			if from.queue.asked || upstream && at.queue.downstream {
				at.state().marks |= died
			}
		}
	}
}

// observe notes that a message was sent to a queue, whatever the routes said.
func (l *ledger) observe(at place) {
	switch s, origin := at.state(), l.published.At(at.n); {
	case s.has(perhaps):
		s.marks = s.marks&^perhaps | routed
	case origin.event != nil && !s.has(routed):
		s.marks, s.sent = s.marks|routed|origin.marks(), origin.window()
	}
}

// resolveChoices settles where the broker picked one queue of several, if it was seen to pick one for
// this message or for another of the same key.
func (l *ledger) resolveChoices() {
	choiceAt := func(at place) *drivers.Choice {
		if route := l.Detail(l.uncertain[at]).Route; route != nil && len(route.Choices) == 1 {
			return &route.Choices[0]
		}
		return nil
	}
	picks := map[string]*queue{}
	for at := range l.uncertain {
		if choice := choiceAt(at); choice != nil && choice.Key != "" && at.state().has(routed) {
			picks[choice.Key] = at.queue
		}
	}
	for at := range l.uncertain {
		choice, s := choiceAt(at), at.state()
		if choice == nil || !s.has(perhaps) {
			continue
		}
		switch pick := picks[choice.Key]; {
		case pick == at.queue:
			s.marks = s.marks&^perhaps | routed
		case pick != nil, slices.ContainsFunc(l.allNamed(choice.Among), func(q *queue) bool { return q.states.At(at.n).has(routed) }):
			s.marks &^= perhaps | accepted | confirmed | doubtful
		}
	}
}

// buffer notes a delivery that reached a client, and never its handler.
func (l *ledger) buffer(w *worker, at place, event *facts.Event) {
	s := at.state()
	if s.has(perhaps) && !at.queue.downstream {
		l.observe(at)
	}
	s.marks, s.last = s.marks|delivered, event.At
	l.take(w, at, event)
}

// depart gives back what a consumer holds.
func (l *ledger) depart(w *worker, event *facts.Event) {
	if !w.cursor {
		w.queue.left = append(w.queue.left, event.At)
		w.queue.lostConsumer = w.queue.lostConsumer || event.Kind == facts.Disconnected || event.WentSilent()
		for at := range w.holds {
			l.leftWith[at]++
			l.takeBack(at, event.At)
			at.state().last = event.At
		}
	}
	clear(w.holds)
}

func (l *ledger) take(w *worker, at place, event *facts.Event) {
	if s := at.state(); !w.cursor {
		if event.Attempt == 1 && s.has(republished|deadLetter) { // to the broker it is a new message
			s.deliveries = 0
			delete(l.requeues, at)
		}
		s.deliveries = max(s.deliveries+1, event.Attempt)
	}
	if !w.gone { // what it finds in its buffer afterwards has already gone back to the broker
		w.holds[at]++
		l.lend(at, event.At)
	}
}

func (w *worker) letGo(at place) {
	w.holds[at]--
	if w.holds[at] <= 0 {
		delete(w.holds, at)
	}
}

func (w *worker) release(at place, answer *facts.Event) {
	w.letGo(at)
	passed, s := w.passed[at], at.state()
	delete(w.passed, at)
	s.last = answer.At
	switch {
	case answer.Kind == facts.Rejected && !w.cursor:
		s.marks |= rejected
	case answer.Kind != facts.Acked:
	case passed&handedOn != 0:
		if !s.has(republished) { // else the copy may be in this very queue
			s.marks |= handedOn
		}
	case passed != 0:
		s.marks |= detouring
	case w.cursor:
		s.marks |= read
	case w.reports:
		s.marks |= claimed
	default:
		s.finishes++
	}
}
