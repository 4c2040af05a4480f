package account

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/facts"
)

// framing is allowed for what a broker adds to each message when it counts bytes.
const framing = 128

// discards picks the missing messages that the scenario told the broker to drop. Leaving a queue that has
// a dead-letter queue is not yet being dropped: that one must explain the message too, or it was lost on the way.
func (l *ledger) discards(b *book, missing []int32) (dropped []int32) {
	path := append([]*book{b}, b.chain()...)
	for _, queue := range path {
		givenUp, aged := l.causes(queue, missing, queue != b)
		if queue.limits.DropsExpired {
			dropped, aged = append(dropped, aged...), nil
		}
		missing = slices.Concat(givenUp, aged)
		slices.Sort(missing)
	}
	switch last := path[len(path)-1]; {
	case last.limits.DeadLetter == "":
		return append(dropped, missing...)
	case last.next == nil:
		return dropped // its dead-letter queue was never there
	}
	// A broker may end a loop of dead letters, but only one in which no consumer takes part.
	return append(dropped, slices.DeleteFunc(missing, func(n int32) bool {
		return slices.ContainsFunc(path, func(queue *book) bool { return queue.stays.At(n).has(delivered) })
	})...)
}

// causes picks the messages that had cause to leave a queue: givenUp by a reject or the delivery limit,
// aged by a TTL or an overflow. If dead, they came to it as dead letters.
func (l *ledger) causes(b *book, missing []int32, dead bool) (givenUp, aged []int32) {
	var rest, unseen []int32
	if dead {
		unseen = missing
	}
	for _, n := range missing {
		switch s, limit := b.stays.At(n), b.limits.DeliveryLimit; {
		case s.has(rejected), isSet(limit) && int64(s.deliveries) >= max(*limit, 1):
			givenUp = append(givenUp, n)
		case l.expired(n, l.End(), b.limits.TTL, !dead): // a message's own TTL ends when it is dead-lettered
			aged = append(aged, n)
		default:
			rest = append(rest, n)
		}
	}
	if len(rest) > 0 && (isSet(b.limits.MaxLength) || isSet(b.limits.MaxBytes)) {
		aged = append(aged, l.replay(b, unseen).pushedOut(rest)...)
	}
	return givenUp, aged
}

func isSet(limit *int64) bool { return limit != nil && *limit >= 0 }

func (l *ledger) expired(n int32, now time.Duration, ttl *time.Duration, ownToo bool) bool {
	origin := *l.published.At(n)
	if origin == nil {
		return false
	}
	passed := func(ttl *time.Duration) bool { return ttl != nil && now-origin.At >= *ttl }
	return passed(ttl) || ownToo && passed(l.Detail(origin).Limits.TTL)
}

// backlog is a model of a queue with a limit, which tells how many messages overflowed.
type backlog struct {
	*ledger
	book          *book
	order         []int32
	entries       facts.Table[entry]
	length, bytes int64
	overflows     int
}

type entry struct {
	before  int // how many overflowed before it came
	entered bool
	waiting bool
}

// replay errs towards a full queue: a message enters as soon as it is published, and leaves only when it
// has expired, or is finished or rejected, and a log keeps even what was finished.
// The messages in unseen, which is sorted, came as dead letters and left no trace.
func (l *ledger) replay(b *book, unseen []int32) *backlog {
	q := &backlog{ledger: l, book: b}
	var isLog bool
	for _, s := range b.stays.All() {
		isLog = isLog || s.has(found) && (s.finishes > 0 || s.has(read|rejected))
	}
	for event := range l.All() {
		switch {
		case event.Kind == facts.Published:
			q.expire(event.At)
			for n := range event.Messages() {
				_, dead := slices.BinarySearch(unseen, n)
				if s := b.stays.At(n); dead || s.has(routed|republished) && s.has(accepted|doubtful) || s.has(delivered|found) {
					q.push(n)
				}
			}
		case event.Queue != b.name || isLog:
		case event.Kind == facts.Acked && b.stays.At(event.N).finishes > 0, event.Kind == facts.Rejected:
			q.remove(event.N)
		}
	}
	return q
}

// expire takes from the head what had run out by now, and so can have pushed nothing out since.
func (q *backlog) expire(now time.Duration) {
	for ; len(q.order) > 0; q.order = q.order[1:] {
		n := q.order[0]
		s := q.book.stays.At(n)
		// Only for a message that came by its publish, and no other way, is it known when its time began.
		timed := s.has(routed) && !s.has(republished|died|found)
		if q.entries.At(n).waiting && (!timed || !q.expired(n, now, q.book.limits.TTL, true)) {
			return
		}
		q.remove(n)
	}
}

func (q *backlog) push(n int32) {
	*q.entries.At(n) = entry{before: q.overflows, entered: true, waiting: true}
	q.order, q.length, q.bytes = append(q.order, n), q.length+1, q.bytes+q.size(n)
	limits := &q.book.limits
	for isSet(limits.MaxLength) && q.length > *limits.MaxLength || isSet(limits.MaxBytes) && q.bytes > *limits.MaxBytes {
		if q.remove(q.order[0]) {
			q.overflows++
		}
		q.order = q.order[1:]
	}
}

func (q *backlog) remove(n int32) bool {
	e := q.entries.At(n)
	if !e.waiting {
		return false
	}
	e.waiting, q.length, q.bytes = false, q.length-1, q.bytes-q.size(n)
	return true
}

func (q *backlog) size(n int32) int64 {
	origin := *q.published.At(n)
	return int64(q.Detail(origin).Size + len(q.Text(origin.Topic)) + framing)
}

// pushedOut pairs missing messages, oldest first, with overflows that came no earlier than they did.
// Either end of the queue may have been dropped, so it does not matter which message the model chose.
func (q *backlog) pushedOut(missing []int32) (out []int32) {
	slices.SortStableFunc(missing, func(a, b int32) int { return q.entries.At(a).before - q.entries.At(b).before })
	used := 0
	for _, n := range missing {
		if e := q.entries.At(n); e.entered && max(used, e.before) < q.overflows {
			used = max(used, e.before) + 1
			out = append(out, n)
		}
	}
	return out
}
