package jetstream

import (
	"context"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// standing is where a JetStream consumer stands, by the server's word and the lab's trail.
type standing struct {
	consumerInfo
	trail    *trail
	buffered map[uint64]bool
	forgot   bool // a fault may have made the server forget an answer
}

// consumerIDs names the consumers behind a queue. For a stream that a raw call made, the one of its name need not exist.
func (s *session) consumerIDs(name string) (ids []cursorID) {
	if q := s.queue(name); q != nil {
		for _, c := range q.cursors {
			ids = append(ids, c.cursorID)
		}
		return ids
	}
	return []cursorID{{s.streamOf(name), name[strings.Index(name, "/")+1:]}}
}

// isRawStream reports whether a name stands for a stream that no queue step asked for.
func (s *session) isRawStream(name string) bool {
	return s.streams[name] == nil && s.streamOf(name) == name
}

// standings asks after each consumer of a queue, and leaves out those that are gone.
func (s *session) standings(ctx context.Context, name string) (all []*standing, err error) {
	for _, id := range s.consumerIDs(name) {
		info, err := s.consumerInfo(ctx, id.stream, id.name)
		if missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if c := s.cursor(id); c != nil {
			if err := s.catchUpOnAdvisories(ctx, c); err != nil {
				return nil, err
			}
		}
		at := &standing{consumerInfo: info, trail: s.trail(id), buffered: s.buffered(id)}
		at.forgot = s.Plan.Faults && info.NumAckPending > at.trail.openAfter(info.AckFloor.Seq)
		all = append(all, at)
	}
	return all, nil
}

// takerOf returns the consumer whose filters take a message, or nil.
func takerOf(all []*standing, m *stored) *standing {
	if i := slices.IndexFunc(all, func(at *standing) bool { return address{subject: m.Subject}.matches(at.filters()) }); i >= 0 {
		return all[i]
	}
	return nil
}

// prospect says what the consumer will still do with a message that its stream has and its filters take.
func (at *standing) prospect(seq uint64) drivers.Prospect {
	prospect := at.onServer(seq)
	if prospect != drivers.Due && at.buffered[seq] {
		return drivers.Buffered
	}
	return prospect
}

func (at *standing) onServer(seq uint64) drivers.Prospect {
	if seq > at.Delivered.Seq {
		return drivers.Due
	}
	last, seen := at.trail.at(seq)
	// Some deliveries go unseen, such as those to a client that has stalled. Any of them may have been of this message.
	unseen := int(at.Delivered.Count - min(seen, at.Delivered.Count))
	limit := at.deliveryLimit()
	spent, maybeSpent := limit > 0 && max(int(last.attempt), 1) >= limit, limit > 0 && int(last.attempt)+unseen >= limit

	mayBePending := at.NumAckPending > 0 && seq > at.AckFloor.Seq
	cumulative := at.Config.AckPolicy == "all"
	if mayBePending && cumulative && last.end != outOfDeliveries { // an answer that the server had heeded would have moved the floor
		last.end = open
	}
	switch {
	case last.end == outOfDeliveries:
		return drivers.GivenUp
	case last.end != open && mayBePending && at.forgot:
		return drivers.Unclear
	case last.end == rejected:
		return drivers.GivenUp
	case last.end != open:
		return drivers.Passed
	case !mayBePending && !cumulative && (spent || maybeSpent): // not every version sends the advisory
		return drivers.GivenUp
	case !mayBePending:
		return drivers.Passed
	case spent:
		return drivers.Exhausted
	case maybeSpent:
		return drivers.Unclear
	}
	return drivers.Due
}
