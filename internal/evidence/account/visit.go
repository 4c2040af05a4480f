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

// visit is one time that a message entered a queue, because it was sent there or as a dead letter. If nobody saw the
// message there, the visit is inferred from the routes and limits in force.
type visit struct {
	place
	entered window
	sent    bool   // it came by a publish or a republish
	from    *visit // that it was dead-lettered from, if that is known
	kept    bool   // the last read found it
	cause   cause  // that the scenario gave it to leave
	left    window // by that cause
	under   window // when the settings that it left under were in force, if that is narrower
	raced   bool   // the lab cannot tell whether an overflow or a raw call removed it

	ending ending // once it has been worked out
	why    string // with the ending unsure
}

func (v *visit) gone() bool { return !v.kept && !v.state().settled() }

type cause uint8

const (
	noCause    cause = iota
	givenUp          // by a reject or the delivery limit
	aged             // by a TTL or an overflow
	turnedAway       // by a full queue that takes no more
)

// visitKey tells the visits of a message apart. A sighting of a dead letter stands for the first that
// the routes lead to.
type visitKey struct {
	place
	from *queue
}

// visitIndex holds the visits of all missing messages, and of all messages that competed with them for room.
type visitIndex struct {
	*ledger
	visits map[*queue][]*visit
	roots  map[place][]*visit // those known from a send or a sighting
	dead   map[visitKey]*visit
}

func (l *ledger) newVisitIndex() *visitIndex {
	t := &visitIndex{ledger: l, visits: map[*queue][]*visit{}, roots: map[place][]*visit{}, dead: map[visitKey]*visit{}}
	for _, q := range l.followed {
		limited := q.hasSizeLimit()
		for n, s := range q.states.All() {
			if s.marks != 0 && (limited || !s.waits() && !s.settled()) && l.published.At(n).event != nil {
				t.addRoots(place{q, n})
			}
		}
	}
	// Dead letters take up room in the queues that they enter, and so can cause more dead letters there.
	for pending := slices.Clone(l.followed); len(pending) > 0; pending = pending[1:] {
		t.findCauses(pending[0])
		for _, q := range t.passDeadLetters(pending[0]) {
			if !slices.Contains(pending[1:], q) {
				pending = append(pending, q)
			}
		}
	}
	for _, q := range l.followed {
		t.blameRemovals(q)
	}
	return t
}

func (t *visitIndex) addRoots(at place) {
	s := at.state()
	add := func(v *visit) {
		t.visits[at.queue], t.roots[at] = append(t.visits[at.queue], v), append(t.roots[at], v)
	}
	seen := s.has(movedOn) || s.has(delivered|found) && (!s.has(deadLetter) || s.copies > 1)
	if s.has(routed|perhaps) && (seen || !t.published.At(at.n).abandoned() && (s.has(accepted|doubtful) || t.takesRefused(at))) {
		add(&visit{place: at, sent: true, entered: s.sent})
	}
	if s.has(deadLetter) {
		add(&visit{place: at, entered: window{t.published.At(at.n).event.At, cmp.Or(s.last, t.End())}})
	}
	roots := t.roots[at]
	for _, v := range roots[max(0, len(roots)-int(s.copies)):] {
		v.kept = true
	}
}

// takesRefused reports whether a message whose publish was refused entered this queue all the same. It did if the
// refusal came from another queue on its route, or if this queue dead-letters what it refuses.
func (t *visitIndex) takesRefused(at place) bool {
	refuses := func(q *queue) bool {
		return slices.ContainsFunc(q.terms, func(t term) bool { return t.RefusesNew && t.overlaps(at.state().sent) })
	}
	return slices.ContainsFunc(at.queue.terms, func(t term) bool { return t.DeadLettersRefused && t.overlaps(at.state().sent) }) ||
		!refuses(at.queue) && slices.ContainsFunc(t.queues, refuses)
}

// goneBy is the latest time at which a message that is missing can have left.
func (t *visitIndex) goneBy(v *visit) time.Duration {
	// A count can miss a message that is on its way back from a consumer.
	if s := v.state(); !s.has(delivered) || !s.has(rejected) && t.requeues[v.place] == 0 && !v.queue.lostConsumer {
		for _, survey := range v.queue.emptied {
			if survey.from >= max(v.entered.to, s.last) {
				return survey.to
			}
		}
	}
	return t.End()
}

func (t *visitIndex) findCauses(q *queue) {
	var missing bool
	for _, v := range t.visits[q] {
		if v.gone() {
			v.cause, v.left = t.ownCause(v)
			v.under = window{}
			missing = true
		}
		if s := v.state(); v.givenUp() && v.cause != givenUp {
			v.cause, v.left = givenUp, window{max(s.last, v.entered.from), t.End()}
			if s.has(rejected) {
				v.left.to = v.left.from
			}
		}
	}
	if missing && q.hasSizeLimit() {
		t.replay(q)
	}
}

// ownCause finds a cause that has nothing to do with other messages.
func (t *visitIndex) ownCause(v *visit) (cause, window) {
	s, stayed := v.state(), window{v.entered.from, t.goneBy(v)}
	if v.removedInHand() {
		return noCause, window{}
	}
	if s.has(rejected) {
		return givenUp, window{s.last, s.last}
	}
	for _, term := range v.queue.terms {
		if t.deliveriesLeft(v.place, term) <= 0 && term.to >= s.last && (!term.LimitsReturns || term.from <= s.last) {
			return givenUp, window{max(s.last, term.from), stayed.to}
		}
	}
	if due := t.expiry(v); due <= stayed.to {
		return aged, window{due, stayed.to}
	}
	return noCause, window{}
}

// deliveriesLeft is how many more deliveries a term allows a message, by those that are known.
func (l *ledger) deliveriesLeft(at place, term term) int64 {
	if !isSet(term.DeliveryLimit) {
		return math.MaxInt64
	}
	left := max(*term.DeliveryLimit, 1)
	if term.LimitsReturns {
		left = min(*term.DeliveryLimit, math.MaxInt32) + 1
	}
	if left -= int64(at.state().deliveries); term.FreeRequeues {
		left += int64(l.requeues[at])
	}
	return left
}

// mayBeSpent reports whether a message can have run out of deliveries by some that nobody saw. Each consumer that
// left can have had it on the wire, or in a buffer that went with the connection.
func (t *visitIndex) mayBeSpent(v *visit) bool {
	unseen := -int64(t.leftWith[v.place])
	var returns window // in which it can have come back
	for _, when := range v.queue.left {
		if when >= v.entered.from && when <= t.goneBy(v) {
			unseen, returns = unseen+1, window{v.entered.from, when}
		}
	}
	if v.queue.lostConsumer || t.requeues[v.place] > 0 { // the broker takes it back some time later
		returns = window{v.entered.from, forever}
	}
	return v.queue.ever(func(term term) bool {
		return term.LimitsReturns && term.overlaps(returns) && t.deliveriesLeft(v.place, term) <= unseen
	})
}

// expiry is the earliest time at which a message can have expired.
func (l *ledger) expiry(v *visit) time.Duration {
	earliest := forever
	if own := l.Detail(l.published.At(v.n).event).Limits.TTL; own != nil && v.sent { // it ends when the message is dead-lettered
		earliest = v.entered.from + *own
	}
	for _, term := range v.queue.terms {
		if term.TTL == nil {
			continue
		}
		due := max(v.entered.from+*term.TTL, term.from)
		if term.TTLAtEntry && term.overlaps(v.entered) || !term.TTLAtEntry && due <= term.to {
			earliest = min(earliest, due)
		}
	}
	return earliest
}

// exits lists where a message that had cause to leave may have gone. A nil route is a queue that drops it.
func (t *visitIndex) exits(v *visit) (routes []*drivers.Route) {
	when := cmp.Or(v.under, v.left)
	if v.queue.ever(func(term term) bool { return term.KeepsDeadLetters && term.overlaps(when) }) {
		when.to = max(when.to, t.End()) // it may have waited for a later route
	}
	for _, term := range v.queue.terms {
		switch {
		case !term.overlaps(when):
		case !term.deadLetters, v.cause == turnedAway && !term.DeadLettersRefused, term.DropsExpired && v.cause == aged:
			routes = append(routes, nil)
		case len(t.surveys) == 0:
			routes = append(routes, &drivers.Route{To: []string{term.DeadLetter}})
		default:
			routes = append(routes, t.onwardDuring(v.place, when.within(term.window))...)
		}
	}
	return routes
}

func (t *visitIndex) onwardDuring(at place, when window) (routes []*drivers.Route) {
	var events []*facts.Event
	if table := t.onward[at.queue]; table != nil {
		events = *table.At(at.n)
	}
	survey := func(event *facts.Event) window { return t.surveys[min(max(int(event.Value), 1), len(t.surveys))-1] }
	for _, event := range events {
		holds := window{survey(event).from, forever}
		for _, later := range events {
			if later.Value > event.Value {
				holds.to = min(holds.to, survey(later).to)
			}
		}
		if route := t.Detail(event).Route; route != nil && holds.overlaps(when) {
			routes = append(routes, route)
		}
	}
	if routes == nil { // it came to this queue by a way that the routes did not foretell
		routes = append(routes, &drivers.Route{Maybe: namesOf(at.queue.next), Why: "the lab does not know under which topic it came there"})
	}
	return routes
}

func namesOf(queues []*queue) (names []string) {
	for _, q := range queues {
		names = append(names, q.name)
	}
	return names
}

// passDeadLetters enters a queue's dead letters into the queues that they go to, and lists those that changed.
func (t *visitIndex) passDeadLetters(q *queue) (changed []*queue) {
	for _, v := range t.visits[q] {
		if !v.givenUp() && (!v.gone() || v.cause == noCause) {
			continue
		}
		for _, route := range t.exits(v) {
			for _, to := range t.targets(route) {
				if to.followed && t.dead[visitKey{place{to, v.n}, q}] == nil && !v.cameThrough(to) {
					t.enterDead(v, place{to, v.n})
					changed = lists.Including(changed, to)
				}
			}
		}
	}
	return changed
}

func (t *visitIndex) targets(route *drivers.Route) []*queue {
	if route == nil {
		return nil
	}
	names := slices.Concat(route.To, route.Maybe)
	for _, choice := range route.Choices {
		names = append(names, choice.Among...)
	}
	return t.allNamed(names)
}

func (v *visit) cameThrough(q *queue) bool {
	for ; v != nil; v = v.from {
		if v.queue == q {
			return true
		}
	}
	return false
}

func (t *visitIndex) enterDead(from *visit, at place) {
	var v *visit
	if i := slices.IndexFunc(t.roots[at], func(v *visit) bool { return !v.sent && v.from == nil }); i >= 0 {
		v = t.roots[at][i]
	} else {
		// A queue without limits has no visits for what the last read found.
		v = &visit{place: at, kept: at.state().has(found) && !at.queue.hasSizeLimit()}
		t.visits[at.queue] = append(t.visits[at.queue], v)
	}
	v.from, v.entered = from, from.left
	t.dead[visitKey{at, from.queue}] = v
}
