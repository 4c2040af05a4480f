package consume

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
)

// State is where a JetStream consumer stands, from the server's answer and the lab's log of deliveries.
type State struct {
	jsapi.ConsumerInfo
	log              *Log
	buffered         map[uint64]bool
	mayHaveForgotten bool // a fault may have made the server forget an answer
}

// StateFor returns the consumer whose filters take a message, or nil.
func StateFor(all []*State, m *jsapi.Message) *State {
	if i := slices.IndexFunc(all, func(at *State) bool { return jsapi.Address{Subject: m.Subject}.Matches(at.Filters()) }); i >= 0 {
		return all[i]
	}
	return nil
}

// Prospect says what the consumer will still do with a message that its stream has and its filters take.
func (at *State) Prospect(seq uint64) drivers.Prospect {
	prospect := at.onServer(seq)
	if prospect != drivers.Due && at.buffered[seq] {
		return drivers.Buffered
	}
	return prospect
}

// Released reports whether the consumer has acked or rejected a message, so that an interest stream no longer keeps it for this one.
func (at *State) Released(seq uint64) bool {
	last, _ := at.log.at(seq)
	return last.end == Rejected || at.onServer(seq) == drivers.Passed
}

// onServer is Prospect, less what the clients have in their buffers.
func (at *State) onServer(seq uint64) drivers.Prospect {
	if seq > at.Delivered.Seq {
		return drivers.Due
	}
	last, seen := at.log.at(seq)
	// Some deliveries go unseen, such as those to a client that has stalled. Any of them may have been of this message.
	unseen := int(at.Delivered.Count - min(seen, at.Delivered.Count))
	limit := at.DeliveryLimit()
	spent, maybeSpent := limit > 0 && max(int(last.attempt), 1) >= limit, limit > 0 && int(last.attempt)+unseen >= limit

	mayBePending := at.NumAckPending > 0 && seq > at.AckFloor.Seq
	cumulative := at.Config.AckPolicy == "all"
	if mayBePending && cumulative && last.end != outOfDeliveries { // an answer that the server had heeded would have moved the floor
		last.end = Open
	}
	switch {
	case last.end == outOfDeliveries:
		return drivers.GivenUp
	case last.end != Open && mayBePending && at.mayHaveForgotten:
		return drivers.Unclear
	case last.end == Rejected:
		return drivers.GivenUp
	case last.end != Open:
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
