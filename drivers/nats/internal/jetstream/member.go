package jetstream

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// member is a queue as a survey finds it: a declared one, a plain subscriber, or a stream or a durable
// consumer that a raw call made.
type member struct {
	taker
	on         *node
	position   uint64 // its consumers have passed this sequence
	maxDeliver int64
	deadLetter string
	sharded    bool
}

// members finds the queues of every stream.
func (s *session) members(r *router) (all []*member) {
	s.mu.Lock()
	queues := make(map[string][]*queue, len(r.streams)) // by stream
	for _, q := range s.queues {
		queues[q.stream] = append(queues[q.stream], q)
	}
	s.mu.Unlock()
	for _, n := range r.streams {
		first, own := len(all), queues[n.Config.Name]
		slices.SortFunc(own, func(a, b *queue) int { return cmp.Compare(a.Name, b.Name) })
		for _, q := range own {
			all = append(all, s.memberOf(q, n, n.consumers))
		}
		for _, c := range n.consumers {
			n.interests = append(n.interests, c.filters()...)
			if name := s.nameOf(n, &c, r, all); name != "" {
				all = append(all, &member{
					taker: taker{name: name, selection: selection{filters: c.filters()}},
					on:    n, position: c.Delivered.Seq, maxDeliver: int64(c.deliveryLimit()),
				})
			}
		}
		all = append(all, s.giveRest(n, all[first:])...)
	}
	return all
}

// memberOf describes a queue that the session knows. A consumer of its that has expired keeps its filters,
// as the stream still takes messages for it.
func (s *session) memberOf(q *queue, n *node, consumers []consumerInfo) *member {
	m := &member{taker: taker{name: q.Name}, on: n, position: math.MaxUint64, deadLetter: q.DeadLetter, sharded: q.Shards > 0}
	if q.plain {
		m.left = &q.left
	}
	known := s.surveyor.portions[q.Name] != nil
	for _, c := range q.cursors {
		filters, position, maxDeliver := c.filters, c.start, c.maxDeliver
		if i := slices.IndexFunc(consumers, func(info consumerInfo) bool { return info.Name == c.name }); i >= 0 {
			if filters, maxDeliver = consumers[i].filters(), consumers[i].deliveryLimit(); known {
				position = consumers[i].Delivered.Seq
			}
		}
		m.filters, m.position, m.maxDeliver = append(m.filters, filters...), min(m.position, position), int64(maxDeliver)
	}
	return m
}

// nameOf names a consumer that a raw call made, as STREAM/CONSUMER if its own name means something else.
// It returns nothing for one that the session keeps track of, or whose name the server made up.
func (s *session) nameOf(n *node, c *consumerInfo, r *router, others []*member) string {
	id := cursorID{n.Config.Name, c.Name}
	asked := slices.ContainsFunc(readers(s.Plan), func(reader drivers.Consumer) bool { return reader.Queue == c.Name })
	if s.cursor(id) != nil || c.Config.Durable == "" && !asked {
		return ""
	}
	if s.streams[c.Name] != nil || c.Name != id.stream && r.byName[c.Name] != nil ||
		slices.ContainsFunc(others, func(m *member) bool { return m.name == c.Name }) {
		return id.stream + "/" + c.Name
	}
	return c.Name
}

// giveRest gives the messages that no consumer takes to the queue that has the stream's name. A stream that
// a raw call made and that has no such queue is one itself, which it returns.
func (s *session) giveRest(n *node, members []*member) (whole []*member) {
	own := s.streams[n.Config.Name]
	i := slices.IndexFunc(members, func(m *member) bool { return m.name == n.Config.Name })
	switch {
	case i >= 0:
		m := members[i]
		if m.rest = true; own != nil {
			m.allBut = slices.Clone(own.subjects) // the lab may have made these wider than its queues' topics
		}
		for _, other := range members {
			m.allBut = append(m.allBut, other.filters...)
		}
	case own == nil:
		whole = append(whole, &member{taker: taker{name: n.Config.Name, selection: selection{rest: true}}, on: n})
	}
	return whole
}

func (m *member) state(r *router, members []*member) drivers.QueueState {
	config := &m.on.Config
	state := drivers.QueueState{Name: m.name, Store: config.Name, Empty: m.on.State.Messages == 0 && !m.on.carried, Limits: drivers.Limits{
		TTL: (*time.Duration)(limit(int64(config.MaxAge))), MaxLength: limit(config.MaxMsgs), MaxBytes: limit(config.MaxBytes),
		DeliveryLimit: limit(m.maxDeliver), DropsExpired: true, RefusesNew: config.Discard == "new", KeepsFinished: m.on.keepsFinished(),
	}}
	if !config.DiscardNewPerSubject {
		state.Limits.MaxPerTopic = limit(config.MaxMsgsPerSubject)
	}
	copies := len(config.origins()) > 0
	switch {
	case config.AllowRollup:
		state.Doubt = "the stream " + config.Name + " allows rollups, by which one message removes others"
	case state.Limits.MaxPerTopic != nil && (copies || config.Transform != nil && !m.sharded):
		state.Doubt = "the stream " + config.Name + " has a limit for each subject, and may have changed the subjects of its messages"
	case copies && state.Limits.RefusesNew && (config.MaxMsgs > 0 || config.MaxBytes > 0):
		state.Doubt = "the stream " + config.Name + " turns copies away when it is full, and may be offered them again"
	}
	if state.DeadLetters = m.deadLetter != ""; state.DeadLetters {
		route := r.route(address{subject: wire.DeadSubject(m.deadLetter, ">"), vague: true}, false)
		state.DeadLettersTo = slices.Concat(route.To, route.Maybe)
	}
	if m.on.keepsFinished() {
		return state
	}
	for _, other := range members {
		consumes := other.on == m.on && m.filters == nil && other != m
		if other.left == nil && (consumes || slices.ContainsFunc(m.on.links, func(l link) bool { return l.to == other.on })) {
			state.RemovedBy = append(state.RemovedBy, other.name)
		}
	}
	return state
}

// limit reads a setting. To JetStream, 0 and below mean no limit.
func limit(value int64) *int64 {
	if value <= 0 {
		return nil
	}
	return &value
}
