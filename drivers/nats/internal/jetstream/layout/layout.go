// Package layout works out, without a server, which streams and consumers a plan needs, how each is configured, and what
// its users are permitted.
package layout

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Stream is a stream that the plan needs. It is made for its first queue or plain subscriber, and
// gains subjects as others arrive.
type Stream struct {
	First        drivers.Queue // its first queue, which gives the name and the settings
	allowTTLs    bool          // some message for it has a TTL of its own
	allowBatches bool          // some are published as one
	Shared       bool          // by several queues or subscribers
	Subjects     []string      // what it has been given so far
	Made         bool
}

// Config returns the stream's configuration as a queue would have it.
func (st *Stream) Config(q drivers.Queue, subjects []string) jsapi.Settings {
	config := jsapi.Settings{"name": st.First.Name, "retention": "limits", "storage": "file"}
	if len(subjects) > 0 {
		config["subjects"] = subjects
	}
	if !q.Durable {
		config["storage"] = "memory"
	}
	if q.TTL != nil {
		config["max_age"] = int64(*q.TTL)
	}
	if q.MaxLength != nil {
		config["max_msgs"] = *q.MaxLength
	}
	if q.MaxBytes != nil {
		config["max_bytes"] = *q.MaxBytes
	}
	config["discard"] = "old"
	if q.Overflow == drivers.RejectNew {
		config["discard"] = "new"
	}
	config["num_replicas"] = int64(max(q.Replicas, 1))
	if q.Shards > 0 {
		config["subject_transform"] = jsapi.Settings{"src": q.Topics[0], "dest": wire.Partition(q.Topics[0], q.Shards)}
	}
	if st.allowTTLs {
		config["allow_msg_ttl"] = true
	}
	if st.allowBatches {
		config["allow_atomic"] = true
	}
	return q.Native.Section("stream").Over(config)
}

// Consumers names the JetStream consumers of a queue on this stream, one for each shard.
func (st *Stream) Consumers(q drivers.Queue) (ids []jsapi.ConsumerID) {
	for shard := range q.Shards {
		ids = append(ids, jsapi.ConsumerID{Stream: st.First.Name, Name: fmt.Sprintf("%s-%d", q.Name, shard)})
	}
	if ids == nil {
		return []jsapi.ConsumerID{{Stream: st.First.Name, Name: q.Name}}
	}
	return ids
}

// Plan gives each queue and plain subscriber its stream. Streams cannot overlap, so those whose
// topics do must share one.
func Plan(plan drivers.Plan) (map[string]*Stream, error) {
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
	var wanted []wildcard.Wanted
	updates := plan.Updates()
	for i, m := range members {
		leaders[i] = i
		topics := TopicsOf(plan, m.Queue)
		for _, later := range updates {
			if later.Name == m.Name {
				topics = slices.Concat(topics, later.Topics)
			}
		}
		for _, topic := range topics {
			wanted = append(wanted, wildcard.Wanted{Subject: topic, Owner: i})
		}
	}
	wanted = wildcard.Merge(wanted, func(a, b wildcard.Wanted) (string, bool) {
		if !wildcard.Collide(a.Subject, b.Subject) {
			return "", false
		}
		x, y := leaderOf(a.Owner), leaderOf(b.Owner)
		leaders[max(x, y)] = min(x, y)
		return wildcard.Widen(a.Subject, b.Subject), true
	})
	shares := make([]struct {
		members  []member
		subjects []string
	}, len(members))
	for i, m := range members {
		shares[leaderOf(i)].members = append(shares[leaderOf(i)].members, m)
	}
	for _, c := range wanted {
		shares[leaderOf(c.Owner)].subjects = append(shares[leaderOf(c.Owner)].subjects, c.Subject)
	}

	streams := map[string]*Stream{}
	for _, g := range shares {
		if len(g.members) == 0 {
			continue
		}
		st := &Stream{First: g.members[0].Queue, Shared: len(g.members) > 1}
		st.allowTTLs = takesSome(plan, g.subjects, func(p drivers.Publishing) bool { return p.TTL != nil })
		st.allowBatches = takesSome(plan, g.subjects, func(p drivers.Publishing) bool { return p.Atomic != "" })
		for _, m := range g.members {
			streams[m.Name] = st
			switch {
			case st.Shared && (m.MaxLength != nil || m.MaxBytes != nil) && takesOthersMessages(plan, g.subjects, m.Queue):
				return nil, drivers.Skipped(fmt.Sprintf(
					"The topics of %q overlap another's, so the lab gives them one stream, where the other's messages would count towards its limit.", m.Name))
			case m.Name == st.First.Name:
			case m.Shards > 0 || st.First.Shards > 0:
				return nil, drivers.Skipped(fmt.Sprintf(
					"%q and %q have overlapping topics, so the lab gives them one stream, whose subjects sharding would rewrite for both.", st.First.Name, m.Name))
			case !m.plain && !bytes.Equal(wire.JSON(st.Config(m.Queue, nil)), wire.JSON(st.Config(st.First, nil))):
				return nil, drivers.Skipped(fmt.Sprintf(
					"%q and %q have overlapping topics, so the lab gives them one stream, but they disagree on its settings.", st.First.Name, m.Name))
			}
		}
	}
	return streams, nil
}

// TopicsOf returns a queue's topics, with the subject of its dead letters if it takes any.
func TopicsOf(plan drivers.Plan, q drivers.Queue) []string {
	if slices.ContainsFunc(plan.QueueStates(), func(source drivers.Queue) bool { return source.DeadLetter == q.Name }) {
		return append(slices.Clone(q.Topics), wire.DeadSubject(q.Name, ">"))
	}
	return q.Topics
}

// takesSome says whether the subjects take the messages of a step that passes a test.
func takesSome(plan drivers.Plan, subjects []string, test func(drivers.Publishing) bool) bool {
	return slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool {
		return test(p) && wildcard.Overlap([]string{patternOf(p)}, subjects)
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

// takesOthersMessages says whether the subjects take a message that is not for the queue, by a step or as a dead letter.
func takesOthersMessages(plan drivers.Plan, subjects []string, q drivers.Queue) bool {
	foreign := func(topic string) bool {
		return !slices.ContainsFunc(TopicsOf(plan, q), func(own string) bool { return wildcard.Within(topic, own) })
	}
	return takesSome(plan, subjects, func(p drivers.Publishing) bool { return foreign(patternOf(p)) }) ||
		slices.ContainsFunc(plan.QueueStates(), func(source drivers.Queue) bool {
			letters := wire.DeadSubject(source.DeadLetter, ">")
			return source.DeadLetter != "" && slices.Contains(subjects, letters) && foreign(letters)
		})
}

// Readers lists the consumers and the fetches of a plan.
func Readers(plan drivers.Plan) []drivers.Consumer {
	return slices.Concat(plan.Consumers, plan.Fetches)
}

// HasOwnConsumer says whether a consumer gets a JetStream consumer to itself.
func HasOwnConsumer(c drivers.Consumer) bool { return c.Queue == "" || c.From != nil }

// Sharers lists those that pull from a queue's durable consumer.
func Sharers(plan drivers.Plan, queue string) []drivers.Consumer {
	return slices.DeleteFunc(Readers(plan), func(c drivers.Consumer) bool { return c.Queue != queue || HasOwnConsumer(c) })
}

// Ranked reports whether any of the consumers has a priority.
func Ranked(consumers []drivers.Consumer) bool {
	return slices.ContainsFunc(consumers, func(c drivers.Consumer) bool { return c.Priority != nil })
}

// Filters returns the subjects that the consumer of a shard takes. A queue without shards has the one shard 0.
func Filters(plan drivers.Plan, q drivers.Queue, shard int) []string {
	topics := slices.Clone(TopicsOf(plan, q))
	if q.Shards > 0 {
		if len(topics) > 1 && shard > 0 { // dead letters go to the first shard
			topics = topics[:1]
		}
		topics[0] = wire.ShardSubject(shard, topics[0])
	}
	return wildcard.Distinct(topics)
}

// CheckChanges skips a change to one queue that would reach others through their stream.
func CheckChanges(plan drivers.Plan, streams map[string]*Stream) error {
	for _, change := range plan.Changes {
		q, st := change.Queue, streams[change.Queue.Name]
		switch {
		case st == nil:
		case change.Word == "update" && (q.Shards != st.First.Shards || st.First.Name == q.Name && q.Node != st.First.Node):
			return drivers.Skipped("The lab cannot reshard or move a live stream.")
		case !st.Shared, change.Word == "delete":
		case change.Word == "purge", !bytes.Equal(wire.JSON(st.Config(q, nil)), wire.JSON(st.Config(st.First, nil))):
			return drivers.Skipped(fmt.Sprintf(
				"The topics of %q overlap another's, so the lab gives them one stream, and the %s would reach both.", q.Name, change.Word))
		}
	}
	return nil
}
