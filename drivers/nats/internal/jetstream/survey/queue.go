package survey

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// queue is a queue as a survey finds it: a declared one, a plain subscriber, or a stream or a durable
// consumer that a raw call made.
type queue struct {
	destination
	stream     *stream
	position   uint64 // its consumers have passed this sequence
	maxDeliver int64
	deadLetter string
	sharded    bool
}

func (q *queue) state(r *router, all []*queue) drivers.QueueState {
	config := &q.stream.Config
	state := drivers.QueueState{Name: q.name, Store: config.Name, Empty: q.stream.State.Messages == 0 && !q.stream.stale, Limits: drivers.Limits{
		TTL: (*time.Duration)(jsapi.Limit(int64(config.MaxAge))), MaxLength: jsapi.Limit(config.MaxMsgs), MaxBytes: jsapi.Limit(config.MaxBytes),
		DeliveryLimit: jsapi.Limit(q.maxDeliver), DropsExpired: true, RefusesNew: config.Discard == "new", KeepsFinished: q.stream.KeepsFinished(),
	}}
	if !config.DiscardNewPerSubject {
		state.Limits.MaxPerTopic = jsapi.Limit(config.MaxMsgsPerSubject)
	}
	copies := len(config.Origins()) > 0
	switch {
	case config.AllowRollup:
		state.Doubt = "the stream " + config.Name + " allows rollups, by which one message removes others"
	case state.Limits.MaxPerTopic != nil && (copies || config.Transform != nil && !q.sharded):
		state.Doubt = "the stream " + config.Name + " has a limit for each subject, and may have changed the subjects of its messages"
	case copies && state.Limits.RefusesNew && (config.MaxMsgs > 0 || config.MaxBytes > 0):
		state.Doubt = "the stream " + config.Name + " turns copies away when it is full, and may be offered them again"
	}
	if q.deadLetter != "" {
		state.DeadLetters = true
		route := r.route(jsapi.Address{Subject: wire.DeadSubject(q.deadLetter, ">"), IsPattern: true}, false)
		state.DeadLettersTo = slices.Concat(route.To, route.Maybe)
	}
	if q.stream.KeepsFinished() {
		return state
	}
	for _, other := range all {
		consumes := other.stream == q.stream && q.filters == nil && other != q
		if other.left == nil && (consumes || slices.ContainsFunc(q.stream.links, func(l link) bool { return l.to == other.stream })) {
			state.RemovedBy = append(state.RemovedBy, other.name)
		}
	}
	return state
}
