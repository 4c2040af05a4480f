package account

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const forever = time.Duration(math.MaxInt64)

// window is a stretch of the cell's time in which something happened, though the lab cannot say when.
type window struct{ from, to time.Duration }

func (w window) overlaps(other window) bool { return w.from <= other.to && other.from <= w.to }

func (w window) within(other window) window {
	return window{max(w.from, other.from), min(w.to, other.to)}
}

// term is a time in which a queue's settings stood still. Terms overlap while a change is being made.
type term struct {
	window
	drivers.Limits
	deadLetters bool
	doubt       string
}

// queue is what a history says of one queue.
type queue struct {
	name     string
	listed   bool // it is a queue of the cell, and no plain subscriber
	terms    []term
	next     []*queue        // all that its dead letters could enter next, in any term
	rivals   []*queue        // that the broker may have picked in its place
	takers   []*queue        // that remove messages from it
	store    *store          // that it shares with other queues, or nil
	emptied  []window        // the surveys that found nothing in it
	swept    []window        // the raw calls that may have taken messages out of it
	withheld int             // how many it keeps that no reader can get
	unread   int             // how many it had when its last read began, that expired as the read went on
	left     []time.Duration // when its consumers left or lost their connections
	removals []*removal

	asked        bool // fate was asked about it
	downstream   bool // dead letters of an asked queue can reach it
	followed     bool // the last read has covered it for these questions
	lostConsumer bool // one has gone without the lab waiting for the broker to notice
	workers      bool // it has had a consumer with no cursor of its own
	states       facts.Table[messageState]
}

// store holds the messages of several queues, under one set of limits.
type store struct{ queues []*queue }

// ever reports whether any of the queue's terms passes a test.
func (q *queue) ever(test func(term) bool) bool { return slices.ContainsFunc(q.terms, test) }

func (q *queue) hasSizeLimit() bool {
	return q.ever(func(t term) bool { return isSet(t.MaxLength) || isSet(t.MaxBytes) || isSet(t.MaxPerTopic) })
}

// neighbours lists the other queues whose messages can push out its own.
func (q *queue) neighbours() []*queue {
	if q.store == nil || !q.hasSizeLimit() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(q.store.queues), func(other *queue) bool { return other == q })
}

func isSet(limit *int64) bool { return limit != nil && *limit >= 0 }

// reaches reports whether its dead letters can come, in any number of steps, to a queue that passes a test.
func (q *queue) reaches(test func(*queue) bool) bool {
	return slices.ContainsFunc(closure(q.next, func(q *queue) []*queue { return q.next }), test)
}

// closure lists the queues, and all that edges lead to from them. Outside a loop, a queue comes before
// those that it leads to.
func closure(start []*queue, edges func(*queue) []*queue) (order []*queue) {
	seen := map[*queue]bool{}
	var visit func(queues []*queue)
	visit = func(queues []*queue) {
		for _, q := range slices.Backward(queues) {
			if !seen[q] {
				seen[q] = true
				visit(edges(q))
				order = append(order, q)
			}
		}
	}
	visit(start)
	slices.Reverse(order)
	return order
}

// topology is the queues of a history, with the settings that they had and the ways between them.
type topology struct {
	facts.History
	queues  []*queue // in order of appearance
	byName  map[string]*queue
	byID    []*queue
	faults  bool     // the scenario harmed a node or a client
	surveys []window // each from the start of a change until the broker had said what came of it
}

func newTopology(h facts.History) *topology {
	t := &topology{History: h, byName: map[string]*queue{}, byID: make([]*queue, h.Names())}
	var declared []*facts.Event
	choices, stores := map[facts.DetailID]bool{}, map[facts.Name]*store{}
	for event := range h.All() {
		switch event.Kind {
		case facts.Declared:
			declared = append(declared, event)
			t.queueOf(event).listed = true
		case facts.Joined:
			q := t.queueOf(event)
			q.listed = q.listed || event.Actor != event.Queue
		case facts.Surveyed:
			t.surveys = append(t.surveys, window{time.Duration(event.Value), event.At})
		case facts.InForce:
			detail := h.Detail(event)
			q := t.queueOf(event)
			t.begin(q, t.latestSurvey(), term{Limits: detail.Limits, deadLetters: event.PassesDeadLetters(), doubt: detail.Text}, detail.Route)
			if event.Topic != 0 {
				q.store = cmp.Or(stores[event.Topic], &store{})
				q.store.queues, stores[event.Topic] = lists.Including(q.store.queues, q), q.store
			}
		case facts.Emptied:
			q := t.queueOf(event)
			when := window{time.Duration(event.Value), event.At}
			if q.emptied = append(q.emptied, when); event.MaybeSwept() {
				q.swept = append(q.swept, when)
			}
		case facts.Swept:
			q := t.queueOf(event)
			q.swept = append(q.swept, window{time.Duration(event.Value), event.At})
		case facts.Removed:
			q, when := t.queueOf(event), window{time.Duration(event.Value), event.At}
			q.emptied, q.removals = append(q.emptied, when), append(q.removals, &removal{window: when, event: event})
		case facts.Fault:
			t.faults = true
		case facts.ReadBack:
			q := t.queueOf(event)
			q.withheld, q.unread = int(event.Value), int(event.Count)
		case facts.Routed:
			t.queueOf(event)
			if route := h.Detail(event).Route; route != nil && !choices[event.Detail] {
				choices[event.Detail] = true
				t.compete(route.Choices)
			}
		case facts.Found, facts.Gained, facts.Onward:
			t.queueOf(event)
		}
	}
	if len(t.surveys) == 0 { // the driver cannot ask the broker, so what was declared stands for what is in force
		for _, event := range declared {
			limits := h.Detail(event).Limits
			var to *drivers.Route
			if limits.DeadLetter != "" {
				to = &drivers.Route{Maybe: []string{limits.DeadLetter}}
			}
			t.begin(t.queueOf(event), window{event.At, event.At}, term{Limits: limits, deadLetters: to != nil}, to)
		}
	}
	return t
}

func (t *topology) latestSurvey() window {
	if len(t.surveys) == 0 {
		return window{}
	}
	return t.surveys[len(t.surveys)-1]
}

// begin gives a queue new settings, which took hold at some time in change.
func (t *topology) begin(q *queue, change window, settings term, onward *drivers.Route) {
	settings.window = window{0, forever}
	if last := len(q.terms) - 1; last >= 0 {
		q.terms[last].to, settings.from = change.to, change.from
	}
	q.terms, q.listed = append(q.terms, settings), true
	if onward != nil {
		q.next, q.takers = lists.Including(q.next, t.allNamed(onward.Maybe)...), lists.Including(q.takers, t.allNamed(onward.To)...)
	}
}

func (t *topology) compete(choices []drivers.Choice) {
	for _, choice := range choices {
		rivals := t.allNamed(choice.Among)
		for _, q := range rivals {
			q.rivals = lists.Including(q.rivals, rivals...)
		}
	}
}

func (t *topology) queueOf(event *facts.Event) *queue {
	if t.byID[event.Queue] == nil {
		t.byID[event.Queue] = t.named(t.Text(event.Queue))
	}
	return t.byID[event.Queue]
}

func (t *topology) named(name string) *queue {
	if t.byName[name] == nil {
		t.byName[name] = &queue{name: name}
		t.queues = append(t.queues, t.byName[name])
	}
	return t.byName[name]
}

func (t *topology) allNamed(names []string) (queues []*queue) {
	for _, name := range names {
		queues = lists.Including(queues, t.named(name))
	}
	return queues
}

// choose returns the named queues and their takers or, with no names, all of the cell's.
func (t *topology) choose(names []string) []*queue {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(t.queues), func(q *queue) bool { return !q.listed })
	}
	return closure(t.allNamed(names), func(q *queue) []*queue { return q.takers })
}

// follow lists the queues in which the messages of the asked ones must be looked for, and those whose
// dead letters compete with them for room. A queue comes before those that take its dead letters.
func (t *topology) follow(asked []*queue) []*queue {
	feeders := map[*queue][]*queue{}
	for _, q := range t.queues {
		for _, next := range q.next {
			if next.hasSizeLimit() {
				feeders[next] = append(feeders[next], q)
			}
		}
	}
	all := closure(asked, func(q *queue) []*queue { return slices.Concat(q.next, q.rivals, feeders[q], q.neighbours()) })
	return closure(all, func(q *queue) []*queue { return q.next })
}

// ToRead lists the queues that the last read must cover before the fate of the named ones can be told, or
// with no names that of all, in the order in which to read them. It reports whether dead letters can go
// from one to another that was read before it.
func ToRead(h facts.History, names ...string) (order []string, loops bool) {
	t := newTopology(h)
	read := map[*queue]bool{}
	for _, q := range t.follow(t.choose(names)) {
		loops = loops || slices.ContainsFunc(q.next, func(next *queue) bool { return read[next] })
		order, read[q] = append(order, q.name), true
	}
	return order, loops
}

// Hazard is what the last read of a queue can set off.
type Hazard struct {
	Expires    bool     // taking its first messages can let later ones expire
	Overdue    bool     // and that is likely, as the TTL of a message that was sent there may have run out
	Limited    bool     // a dead letter that comes to it can push another out
	Downstream []string // the queues that its dead letters can come to, in the order in which to read them
}

// Hazards gives the hazard of each queue.
func Hazards(h facts.History) map[string]Hazard {
	t := newTopology(h)
	var mortal facts.Table[*time.Duration] // the TTL of each message that has its own
	shortest := map[*queue]time.Duration{}
	for event := range h.All() {
		switch {
		case event.Kind == facts.Published && h.Detail(event).Limits.TTL != nil:
			for n := range event.Messages() {
				*mortal.At(n) = h.Detail(event).Limits.TTL
			}
		case event.Kind == facts.Routed:
			q := t.queueOf(event)
			for n := range event.Messages() {
				if ttl := *mortal.At(n); ttl != nil {
					shortest[q] = min(cmp.Or(shortest[q], forever), max(*ttl, 1))
				}
			}
		}
	}
	hazards := map[string]Hazard{}
	for _, q := range t.queues {
		expires := q.ever(func(t term) bool { return t.TTLAtEntry && (t.TTL != nil || shortest[q] > 0) })
		hazards[q.name] = Hazard{
			Expires: expires, Overdue: expires && shortest[q] > 0 && shortest[q] <= h.End(), Limited: q.hasSizeLimit(),
			Downstream: namesOf(closure(q.next, func(q *queue) []*queue { return q.next })),
		}
	}
	return hazards
}

// Limited lists the queues that have had a size limit. Which of their finished messages are left shows
// how far that has reached.
func Limited(h facts.History) []string {
	return namesOf(slices.DeleteFunc(newTopology(h).queues, func(q *queue) bool { return !q.hasSizeLimit() }))
}

// Queues lists every queue of the cell.
func Queues(h facts.History) (names []string) {
	for _, q := range newTopology(h).choose(nil) {
		names = append(names, q.name)
	}
	return names
}
