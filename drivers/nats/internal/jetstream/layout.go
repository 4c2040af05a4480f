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
	batches  bool          // some are published as one
	shared   bool          // by several queues or subscribers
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

	// Members share a stream when their subjects have had to be joined. Each points to an earlier one, or to itself.
	leaders := make([]int, len(members))
	leaderOf := func(i int) int {
		for leaders[i] != i {
			leaders[i], i = leaders[leaders[i]], leaders[i]
		}
		return i
	}
	var wishes []wantedSubject
	updates := plan.Updates()
	for i, m := range members {
		leaders[i] = i
		topics := topicsOf(plan, m.Queue)
		for _, later := range updates {
			if later.Name == m.Name {
				topics = slices.Concat(topics, later.Topics)
			}
		}
		for _, topic := range topics {
			wishes = append(wishes, wantedSubject{topic, i})
		}
	}
	wishes = fuse(wishes, func(a, b wantedSubject) (string, bool) {
		if !wire.Collide(a.subject, b.subject) {
			return "", false
		}
		x, y := leaderOf(a.owner), leaderOf(b.owner)
		leaders[max(x, y)] = min(x, y)
		return widen(a.subject, b.subject), true
	})
	shares := make([]struct {
		members  []member
		subjects []string
	}, len(members))
	for i, m := range members {
		shares[leaderOf(i)].members = append(shares[leaderOf(i)].members, m)
	}
	for _, c := range wishes {
		shares[leaderOf(c.owner)].subjects = append(shares[leaderOf(c.owner)].subjects, c.subject)
	}

	streams := map[string]*stream{}
	for _, g := range shares {
		if len(g.members) == 0 {
			continue
		}
		st := &stream{first: g.members[0].Queue, shared: len(g.members) > 1}
		st.ttls = takesSome(plan, g.subjects, func(p drivers.Publishing) bool { return p.TTL != nil })
		st.batches = takesSome(plan, g.subjects, func(p drivers.Publishing) bool { return p.Atomic != "" })
		for _, m := range g.members {
			streams[m.Name] = st
			switch {
			case st.shared && (m.MaxLength != nil || m.MaxBytes != nil) && takesStrangers(plan, g.subjects, m.Queue):
				return nil, drivers.Skipped(fmt.Sprintf(
					"The topics of %q overlap another's, so the lab gives them one stream, where the other's messages would count towards its limit.", m.Name))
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

// topicsOf returns a queue's topics, with the subject of its dead letters if it takes any.
func topicsOf(plan drivers.Plan, q drivers.Queue) []string {
	if slices.ContainsFunc(plan.QueueStates(), func(source drivers.Queue) bool { return source.DeadLetter == q.Name }) {
		return append(slices.Clone(q.Topics), wire.DeadSubject(q.Name, ">"))
	}
	return q.Topics
}

// takesSome says whether the subjects take the messages of a step that passes a test.
func takesSome(plan drivers.Plan, subjects []string, test func(drivers.Publishing) bool) bool {
	return slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool {
		return test(p) && wire.Overlap([]string{patternOf(p)}, subjects)
	})
}

// patternOf matches every topic that a step can publish to.
func patternOf(p drivers.Publishing) string {
	words := strings.Split(p.Topic, ".")
	for i, word := range words {
		if strings.Contains(word, "{") {
			words[i] = "*"
		}
	}
	return strings.Join(words, ".")
}

// takesStrangers says whether the subjects take a message that is not for the queue, by a step or as a dead letter.
func takesStrangers(plan drivers.Plan, subjects []string, q drivers.Queue) bool {
	foreign := func(topic string) bool {
		return !slices.ContainsFunc(topicsOf(plan, q), func(own string) bool { return wire.Within(topic, own) })
	}
	return takesSome(plan, subjects, func(p drivers.Publishing) bool { return foreign(patternOf(p)) }) ||
		slices.ContainsFunc(plan.QueueStates(), func(source drivers.Queue) bool {
			letters := wire.DeadSubject(source.DeadLetter, ">")
			return source.DeadLetter != "" && slices.Contains(subjects, letters) && foreign(letters)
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
