package nats_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// object is a piece of a scenario in JSON.
type object = map[string]any

const (
	ackWait   = 150 * time.Millisecond
	shortAge  = 300 * time.Millisecond // the oracle waits for such messages to go, as it does for those with a TTL of their own
	deadQueue = "dead"
)

// story is a random scenario of one or two streams. It keeps what the oracle needs to know of the settings, and no
// model of the server.
type story struct {
	*rand.Rand
	steps    []object
	queues   []*storyQueue
	routes   [][]*storyQueue // the queues that messages 1, 2... were sent to
	clients  int
	autoAcks map[string]bool // by consumer
}

// storyStream is the settings that its queues agree on.
type storyStream struct {
	name, retention string
	options, native object
	shared          bool
	limited         bool // something that the scenario asked for may remove messages
	swept           bool // so may a raw call
}

type storyQueue struct {
	*storyStream
	name, filter string
	deadLetters  bool
	limit        bool // it may have had a delivery limit
	autoAck      bool // it may have such a consumer
	cumulative   bool
	deleted      bool
	live         []string // the consumers that stay to the end
	buffers      bool     // a live one is blocked
}

func oneOf[T any](s *story, among ...T) T { return among[s.IntN(len(among))] }

func (s *story) often(percent int) bool { return s.IntN(100) < percent }

func (s *story) do(word string, value any) { s.steps = append(s.steps, object{word: value}) }

func newStory(seed uint64) *story {
	s := &story{Rand: rand.New(rand.NewPCG(seed, 0)), autoAcks: map[string]bool{}}
	s.do("queue", object{"name": deadQueue})
	for _, prefix := range []string{"a", "b"}[:1+s.IntN(2)] {
		stream := s.stream(prefix + "1")
		filters := []string{prefix + ".*", prefix + ".x"}
		s.Shuffle(2, func(i, j int) { filters[i], filters[j] = filters[j], filters[i] })
		if !stream.shared {
			filters = []string{prefix + ".*"}
		}
		for i, filter := range filters {
			s.queue(stream, fmt.Sprint(prefix, i+1), filter)
		}
	}
	s.publish()
	for range 3 + s.IntN(6) {
		if q := oneOf(s, s.queues...); !q.deleted {
			oneOf(s, s.work, s.work, s.work, s.work, s.work, s.change, func(*storyQueue) {})(q)
		}
		if s.often(40) {
			s.publish()
		}
	}
	for _, q := range s.queues {
		if !q.deleted && s.often(30) {
			s.stay(q)
		}
	}
	return s
}

func (s *story) stream(name string) *storyStream {
	st := &storyStream{name: name, retention: oneOf(s, "limits", "limits", "interest", "workqueue"), options: object{}}
	st.native = object{"retention": st.retention}
	st.shared = st.retention != "workqueue" && s.often(45)
	switch s.IntN(10) {
	case 0, 1:
		st.native["max_msgs"] = 2 + s.IntN(6)
	case 2:
		st.native["max_bytes"] = 100 + s.IntN(300)
	case 3:
		st.native["max_msgs_per_subject"] = 1 + s.IntN(3)
	case 4:
		st.options["ttl"] = shortAge.String()
	case 5:
		st.options["ttl"] = "1h"
	}
	if st.limited = len(st.native) > 1 || st.options["ttl"] == shortAge.String(); len(st.native) > 1 && s.often(30) {
		st.native["discard"] = "new"
	}
	return st
}

func (s *story) queue(st *storyStream, name, filter string) {
	q := &storyQueue{storyStream: st, name: name, filter: filter, deadLetters: s.often(35), limit: s.often(55)}
	consumer := object{}
	if st.retention != "workqueue" {
		q.autoAck = s.often(25)
		q.cumulative = !q.autoAck && s.often(30)
	}
	if q.cumulative {
		consumer["ack_policy"] = "all"
	}
	step := object{
		"name": name, "topics": []any{filter}, "ack_timeout": ackWait.String(),
		"native": object{"nats-jetstream": object{"stream": st.native, "consumer": consumer}},
	}
	maps.Copy(step, st.options)
	if q.deadLetters {
		step["dead_letter"] = deadQueue
	}
	if q.limit {
		step["delivery_limit"] = 1 + s.IntN(3)
	}
	s.queues = append(s.queues, q)
	s.do("queue", step)
}

func (s *story) publish() {
	q := oneOf(s, s.queues...)
	topic, count := q.name[:1]+oneOf(s, ".x", ".x", ".y"), 1+s.IntN(5)
	step := object{"topic": topic, "count": count}
	if s.often(8) {
		step["ttl"], q.limited = "1s", true
	}
	to := slices.DeleteFunc(slices.Clone(s.queues), func(q *storyQueue) bool {
		return q.deleted || !strings.HasPrefix(topic, strings.TrimSuffix(q.filter, "*"))
	})
	s.routes = append(s.routes, slices.Repeat([][]*storyQueue{to}, count)...)
	s.do("publish", step)
}

// client draws a consumer that takes only a few deliveries, so that the scenario can settle whatever it does with them.
func (s *story) client(q *storyQueue, last string) object {
	s.clients++
	takes := 1 + s.IntN(5)
	step := object{"name": fmt.Sprint("w", s.clients), "queue": q.name, "stop_after": takes}
	verbs := []string{"ack", "ack", "hold", "requeue", "reject"}
	if q.autoAck && s.often(75) {
		step["ack"], verbs = "auto", verbs[:3]
		s.autoAcks[step["name"].(string)] = true
	} else if q.cumulative {
		verbs = append(verbs, "ack-all")
	}
	var actions []any
	for range s.IntN(takes) {
		actions = append(actions, oneOf(s, verbs...))
	}
	if last == "" {
		last = oneOf(s, append(verbs, "block", "block")...)
	}
	if step["on_message"] = append(actions, last); s.often(30) {
		step["prefetch"] = 1 + s.IntN(3)
	} else if s.often(15) {
		step["native"] = object{"nats-jetstream": object{"client": "consume"}}
	}
	return step
}

// work has a consumer come and go.
func (s *story) work(q *storyQueue) {
	step := s.client(q, "")
	name := step["name"].(string)
	if s.do("consumer", step); s.often(90) {
		s.do("settle", object{})
	}
	if s.often(75) {
		s.do("crash", name)
	} else {
		s.do("stop", object{"name": name, "how": "close"})
	}
}

// stay leaves a consumer attached at the end.
func (s *story) stay(q *storyQueue) {
	last := oneOf(s, "hold", "block", "ack")
	step := s.client(q, last)
	q.live, q.buffers = append(q.live, step["name"].(string)), last == "block"
	s.do("consumer", step)
}

func (s *story) change(q *storyQueue) {
	switch kind := s.IntN(4); {
	case kind == 0:
		q.limit = true
		s.do("update", object{"name": q.name, "delivery_limit": 1 + s.IntN(4)})
	case kind == 1:
		q.swept = true
		s.do("api", object{"subject": "$JS.API.STREAM.PURGE." + q.storyStream.name, "body": object{"keep": 1 + s.IntN(3)}})
	case q.shared:
		q.deleted = true
		s.do("delete", q.name)
	default:
		q.limited = true
		s.do("purge", q.name)
	}
}
