package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// framing is the allowance for the bytes that a broker adds to each message when it counts towards a size limit.
const framing = 128

// backlog replays a queue, or a shard, that has a size limit, to tell which messages the limit can have pushed out. Where times are
// not known, it errs towards a full queue, by letting each message enter as early as it can have.
type backlog struct {
	*visitIndex
	limits        drivers.Limits
	entries       []*entry // all, in order of entry
	head          int      // none before it is waiting
	length, bytes int64
	overflows     []overflow
	inOrder       bool // it hands out and drops its messages in the order of their entry
}

// overflow is one message pushed out of a full queue.
type overflow struct {
	when  window
	under window // a time at which the settings that it met were in force, and no others
}

type entry struct {
	*visit
	size       int64
	before     int      // how many overflows came before it
	index      int      // in entries
	loans      []window // when consumers had it
	returned   bool     // from a loan
	waiting    bool
	evicted    bool // from a log
	overflowed bool // an overflow is its cause
}

// change is something that happened to a queue.
type change struct {
	at time.Duration
	n  int32 // orders those of one instant
	do func()
}

// replay sets the cause of each missing message that an overflow of the queue explains.
func (t *visitIndex) replay(q *queue) {
	visits, shards := t.sharingRoom(q), map[int16][]*visit{}
	t.trimTopics(q, visits)
	for _, v := range visits {
		shards[v.state().shard] = append(shards[v.state().shard], v)
	}
	for _, visits := range shards {
		t.replayShard(q, visits)
	}
}

func (t *visitIndex) replayShard(q *queue, visits []*visit) {
	b := &backlog{visitIndex: t}
	var changes []change
	for i, term := range q.terms {
		// What a new limit pushes out takes the dead-letter route that came with it.
		var settled time.Duration
		if i > 0 {
			settled = q.terms[i-1].to + 1
		}
		changes = append(changes, change{at: term.from, do: func() {
			b.limits = term.Limits
			b.expire(term.from)
			b.trim(overflow{window{term.from, term.from}, window{settled, settled}})
		}})
	}
	var lastEmptied time.Duration
	for _, survey := range q.emptied {
		changes, lastEmptied = append(changes, change{at: survey.to, do: func() { b.empty(survey) }}), survey.to
	}
	copies := map[int32]int{}
	for _, v := range visits {
		if t.loans[v.place] != nil {
			copies[v.n]++
		}
	}
	b.inOrder = !t.mixesPriorities(q)
	for _, v := range visits {
		e, s, at := &entry{visit: v}, v.state(), v.entered.from
		if v.kept && !v.sent {
			at = max(at, lastEmptied)
		}
		changes = append(changes, change{at, v.n, func() { b.push(e, at) }})
		changes = append(changes, b.loanChanges(e, at, copies[v.n])...)
		if s.finishes > 0 || s.has(rejected|handedOn|detouring|claimed) {
			changes = append(changes, change{max(at, s.last), v.n, func() {
				if !b.limits.KeepsFinished {
					b.remove(e)
				}
			}})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.n, b.n)) })
	for _, change := range changes {
		change.do()
	}
	b.pair()
	for _, call := range q.swept {
		b.findRaces(call)
	}
}

// findRaces marks the messages of which the lab cannot tell whether an overflow or a raw call removed them. That
// happens when dead letters entered the queue, or consumers took messages, at times that the replay had to guess,
// and when priorities decide which message goes.
func (b *backlog) findRaces(call window) {
	var present []*entry
	var shuffled bool
	until := map[*queue]time.Duration{} // by when the dead letters from a queue had come
	for _, e := range b.entries {
		if e.entered.from > call.to || b.goneBy(e.visit) < call.from {
			continue
		}
		shuffled = shuffled || !b.inOrder || b.loans[e.place] != nil && (!e.sent || e.loans == nil)
		var origin *queue
		if e.from != nil {
			origin = e.from.queue
		}
		for other, last := range until {
			shuffled = shuffled || other != origin && last > e.entered.from
		}
		if present = append(present, e); !e.sent && !e.kept {
			until[origin], shuffled = max(until[origin], e.entered.to), shuffled || e.entered.to > call.from
		}
	}
	if shuffled && slices.ContainsFunc(present, func(e *entry) bool { return e.overflowed }) {
		for _, e := range present {
			e.raced = !e.state().has(pushedOut | timedOut)
		}
	}
}

// sharingRoom lists a queue's visits, and copies of those of its neighbours' other messages.
func (t *visitIndex) sharingRoom(q *queue) []*visit {
	visits := slices.Clone(t.visits[q])
	var counted facts.Table[*queue]
	for _, v := range visits {
		*counted.At(v.n) = q
	}
	for _, other := range q.neighbours() {
		for _, v := range t.visits[other] {
			if in := counted.At(v.n); *in == nil || *in == other {
				bystander := *v
				*in, visits = other, append(visits, &bystander)
			}
		}
	}
	return visits
}

// trimTopics applies a queue's limit per topic. It sets the cause of each missing message that was followed by enough
// messages of the same topic to push it out.
func (t *visitIndex) trimTopics(q *queue, visits []*visit) {
	for _, term := range q.terms {
		if !isSet(term.MaxPerTopic) {
			continue
		}
		byTopic := map[facts.Name][]*visit{}
		for _, v := range visits {
			topic := t.published.At(v.n).event.Topic
			byTopic[topic] = append(byTopic[topic], v)
		}
		for _, same := range byTopic {
			slices.SortFunc(same, func(a, b *visit) int {
				return cmp.Or(cmp.Compare(a.entered.from, b.entered.from), cmp.Compare(a.n, b.n))
			})
			for i, v := range same[:max(0, int64(len(same))-*term.MaxPerTopic)] {
				when := max(same[int64(i)+*term.MaxPerTopic].entered.from, term.from)
				if v.gone() && v.cause == noCause && when <= min(term.to, t.goneBy(v)) {
					v.cause, v.left = aged, window{when, when}
				}
			}
		}
	}
}

func (b *backlog) push(e *entry, now time.Duration) {
	b.expire(now)
	origin := b.published.At(e.n).event
	if e.size = int64(b.Detail(origin).Body); !b.limits.BodiesOnly {
		e.size = int64(b.Detail(origin).Size + len(b.Text(origin.Topic)) + framing)
	}
	e.index, e.before, e.waiting = len(b.entries), len(b.overflows), true
	b.entries, b.length, b.bytes = append(b.entries, e), b.length+1, b.bytes+e.size
	if !b.limits.RefusesNew {
		when := window{now, max(now, min(e.entered.to, b.End()))}
		b.trim(overflow{when, when})
		return
	}
	// Nobody is told when a full queue turns away a dead letter, or a publish without confirms.
	if s := e.state(); b.full() && e.gone() && (!e.sent || !s.has(confirmed)) && !s.has(delivered) {
		b.remove(e)
		e.cause, e.left, e.overflowed = turnedAway, e.entered, true
	}
}

func (b *backlog) full() bool {
	return isSet(b.limits.MaxLength) && b.length > *b.limits.MaxLength || isSet(b.limits.MaxBytes) && b.bytes > *b.limits.MaxBytes
}

func (b *backlog) trim(one overflow) {
	for ; !b.limits.RefusesNew && b.full(); b.head++ {
		if e := b.entries[b.head]; b.remove(e) && !b.mustBeLent(e) {
			e.evicted, b.overflows = b.limits.KeepsFinished, append(b.overflows, one)
		}
	}
}

// expire removes from the head of the queue the messages whose TTL had run out by now. They no longer take up room, so
// they cannot explain a later overflow.
func (b *backlog) expire(now time.Duration) {
	for ; b.head < len(b.entries); b.head++ {
		e := b.entries[b.head]
		// The start of a message's TTL is known only if it came by its first publish.
		if timed := e.sent && !e.kept && !e.state().has(republished|gained); e.waiting && (!timed || b.expiry(e.visit) > now) {
			return
		}
		b.remove(e)
	}
}

// empty removes the messages that had entered before a survey found the queue empty.
func (b *backlog) empty(survey window) {
	for _, e := range b.entries[b.head:] {
		if !e.kept && e.entered.to <= survey.from {
			b.remove(e)
		}
	}
}

func (b *backlog) remove(e *entry) bool {
	if !e.waiting {
		return false
	}
	e.waiting, b.length, b.bytes = false, b.length-1, b.bytes-e.size
	return true
}

// pair matches missing messages, oldest first, with overflows that came while they can have been there.
// Either end of the queue may have been dropped, so it does not matter which message the replay chose.
// A message that is known to have been pushed out has first call on an overflow.
func (b *backlog) pair() {
	known := func(e *entry) bool { return e.gone() && e.cause != turnedAway && e.state().has(pushedOut) }
	used, owed := 0, 0
	for _, e := range b.entries {
		if known(e) {
			owed++
		}
	}
	for _, e := range b.entries {
		next := max(used, e.before)
		if next >= len(b.overflows) {
			return
		}
		when, under := b.overflows[next].when, b.overflows[next].under
		switch {
		case known(e):
			e.cause, e.left, e.under, used, owed = aged, when, under, next+1, owed-1
		case len(b.overflows)-next <= owed, e.state().has(timedOut):
		case e.gone() && (e.cause == noCause && when.from <= b.goneBy(e.visit) || e.cause == aged && when.from < e.left.from):
			e.overflowed = e.cause == noCause
			e.cause, e.left, e.under, used = aged, when, under, next+1
		case e.evicted && !e.kept && !e.gone(): // a finished message made the room
			used = next + 1
		}
	}
}
