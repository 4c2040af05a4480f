package jetstream

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// stream is a stream that the plan needs. It is made for its first queue or plain subscriber, and
// gains subjects as others arrive.
type stream struct {
	first    drivers.Queue // gives the name and the settings
	ttls     bool          // some message for it has a TTL of its own
	subjects []string      // what it has been given so far
	made     bool
}

// layOut gives each queue and plain subscriber its stream. Streams cannot overlap, so those whose
// topics do must share one.
func layOut(plan drivers.Plan) (map[string]*stream, error) {
	type member struct {
		drivers.Queue
		plain bool
	}
	var members []member
	add := func(m member) {
		if !slices.ContainsFunc(members, func(old member) bool { return old.Name == m.Name }) {
			members = append(members, m)
		}
	}
	for _, q := range plan.Queues {
		add(member{Queue: q})
	}
	for _, c := range plan.Consumers {
		if c.Queue == "" {
			add(member{drivers.Queue{Name: c.Name, Topics: c.Topics, Durable: true}, true})
		}
	}

	type share struct {
		members  []member
		subjects []string
	}
	var shares []share
	for _, m := range members {
		shares = append(shares, share{[]member{m}, cover(topicsOf(plan, m.Queue))})
	}
	shares = fuse(shares, func(a, b share) (share, bool) {
		if !wire.Overlap(a.subjects, b.subjects) {
			return a, false
		}
		return share{slices.Concat(a.members, b.members), cover(slices.Concat(a.subjects, b.subjects))}, true
	})

	streams := map[string]*stream{}
	for _, g := range shares {
		st := &stream{first: g.members[0].Queue, ttls: hasTTLs(plan, g.subjects)}
		for _, m := range g.members {
			streams[m.Name] = st
			switch {
			case m.Name == st.first.Name:
			case m.Shards > 0 || st.first.Shards > 0:
				return nil, drivers.Skipped(fmt.Sprintf(
					"%q and %q have overlapping topics, so the lab gives them one stream, whose subjects sharding would rewrite for both.", st.first.Name, m.Name))
			case !m.plain && !bytes.Equal(wire.JSON(st.config(m.Queue, nil)), wire.JSON(st.config(st.first, nil))):
				return nil, drivers.Skipped(fmt.Sprintf(
					"%q and %q have overlapping topics, so the lab gives them one stream, but they disagree on its settings.", st.first.Name, m.Name))
			}
		}
	}
	return streams, nil
}

// fuse joins pairs until no two can be joined. The earlier of a pair keeps its place.
func fuse[T any](items []T, join func(a, b T) (T, bool)) []T {
	var apart []T
	for _, item := range items {
		apart = append(apart, item)
		for grown, i := len(apart)-1, 0; i < len(apart); i++ {
			if i == grown {
				continue
			}
			early, late := min(i, grown), max(i, grown)
			if joined, ok := join(apart[early], apart[late]); ok {
				apart[early] = joined
				apart = slices.Delete(apart, late, late+1)
				grown, i = early, -1
			}
		}
	}
	return apart
}

// cover returns subjects that match all that the topics do, and do not overlap one another.
func cover(topics []string) []string {
	return fuse(topics, func(a, b string) (string, bool) {
		if !wire.Overlap([]string{a}, []string{b}) {
			return a, a == b
		}
		these, those := strings.Split(a, "."), strings.Split(b, ".")
		for i := range min(len(these), len(those)) {
			if these[i] == ">" || those[i] == ">" {
				return strings.Join(append(these[:i], ">"), "."), true
			} else if these[i] != those[i] {
				these[i] = "*"
			}
		}
		return strings.Join(these, "."), true
	})
}

// distinct drops each topic that lies within another, as the server refuses such filters.
func distinct(topics []string) []string {
	return fuse(topics, func(a, b string) (string, bool) {
		if wire.Within(a, b) {
			return b, true
		}
		return a, wire.Within(b, a)
	})
}

// topicsOf returns a queue's topics, with the subject of its dead letters if it takes any.
func topicsOf(plan drivers.Plan, q drivers.Queue) []string {
	if slices.ContainsFunc(plan.Queues, func(source drivers.Queue) bool { return source.DeadLetter == q.Name }) {
		return append(slices.Clone(q.Topics), wire.DeadSubject(q.Name, ">"))
	}
	return q.Topics
}

func hasTTLs(plan drivers.Plan, subjects []string) bool {
	return slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool {
		words := strings.Split(p.Topic, ".")
		for i, word := range words {
			if strings.Contains(word, "{n}") {
				words[i] = "*"
			}
		}
		return p.TTL != nil && wire.Overlap([]string{strings.Join(words, ".")}, subjects)
	})
}

func readers(plan drivers.Plan) []drivers.Consumer {
	return slices.Concat(plan.Consumers, plan.Fetches)
}

// ownCursor says whether a consumer gets a JetStream consumer to itself.
func ownCursor(c drivers.Consumer) bool { return c.Queue == "" || c.From != nil }

// sharers lists those that pull from a queue's durable consumer.
func sharers(plan drivers.Plan, queue string) []drivers.Consumer {
	return slices.DeleteFunc(readers(plan), func(c drivers.Consumer) bool { return c.Queue != queue || ownCursor(c) })
}

func ranked(consumers []drivers.Consumer) bool {
	return slices.ContainsFunc(consumers, func(c drivers.Consumer) bool { return c.Priority != nil })
}
