// Package survey asks the server which streams, consumers and limits are in force, whoever set them, and works out from
// those where a message goes and whose it is.
package survey

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Surveyor takes the surveys of a cell, and keeps what they have found. Only the steps use it.
type Surveyor struct {
	plan      drivers.Plan
	js        *jsapi.Client
	inventory *jsapi.Inventory
	links     *jsapi.Links
	cursors   *consume.Cursors
	queues    *queues.Registry

	inUse   bool
	version int // of the inventory, at the last survey
	router  *router
	scopes  map[string]*Scope // by queue
}

// New returns a surveyor that has found nothing yet.
func New(plan drivers.Plan, js *jsapi.Client, inventory *jsapi.Inventory, links *jsapi.Links, cursors *consume.Cursors, registry *queues.Registry) *Surveyor {
	return &Surveyor{plan: plan, js: js, inventory: inventory, links: links, cursors: cursors, queues: registry}
}

// InUse reports whether the cell has asked for a survey, and so accounts for its messages.
func (s *Surveyor) InUse() bool { return s.inUse }

// Survey reads the settings of every stream and consumer in the account.
func (s *Surveyor) Survey(ctx context.Context) (survey drivers.Survey, err error) {
	version, before := s.inventory.Version(), s.router
	s.inUse = true
	if before != nil && version == s.version {
		return drivers.Survey{Unchanged: true}, nil
	}
	if !s.plan.Faults { // a new mirror or source begins with what its origin has
		if err := s.links.Await(ctx); err != nil {
			return survey, err
		}
	}
	r, err := s.readStreams(ctx)
	if err != nil {
		return survey, err
	}
	all := s.findQueues(r)
	scopes := s.carryOver(r, all)
	refilled := before != nil && !reflect.DeepEqual(r.origins(), before.origins())
	for _, q := range all {
		q.stream.queues = append(q.stream.queues, q.destination)
		if q.deadLetter != "" {
			r.deadLetters[q.name] = q.deadLetter
		}
	}
	for _, q := range all {
		own := scopes[q.name]
		reachesBack := own.enter(q.selection, q.position, q.stream.State.LastSeq)
		if q.left != nil {
			continue
		}
		state := q.state(r, all)
		if !state.Empty && (reachesBack || refilled && len(q.stream.Config.Origins()) > 0) {
			err := s.js.Scan(ctx, q.stream.StreamInfo, jsapi.Span{First: max(own.Start(), 1), Last: q.stream.State.LastSeq}, false, func(found *jsapi.Message) {
				if n := wire.Decode(&found.Msg).N; n > 0 && own.Has(found) {
					state.Gains = append(state.Gains, n)
				}
			})
			if err != nil {
				return survey, err
			}
		}
		survey.Queues = append(survey.Queues, state)
	}
	s.version, s.router, s.scopes, survey.Router = version, r, scopes, r
	streams := make(map[string]string, len(scopes))
	for name, scope := range scopes {
		streams[name] = scope.Stream
	}
	s.queues.SetSurveyed(streams)
	return survey, nil
}

// readStreams reads the streams with their consumers. If the only changes since the last survey are new streams that
// cannot touch the others, it reads just those, so that n queue steps cost n requests, and not n squared.
func (s *Surveyor) readStreams(ctx context.Context) (r *router, err error) {
	var streams []jsapi.StreamInfo
	var carried []*stream
	if added, only := s.inventory.AddedSince(s.version); only && s.router != nil && changesOnlyWhenAsked(s.plan) {
		carried = s.router.streams
		streams = make([]jsapi.StreamInfo, len(carried)+len(added))
		for i, st := range carried {
			streams[i] = *st.StreamInfo
		}
		for i, name := range added {
			if streams[len(carried)+i], err = s.js.StreamInfo(ctx, name); err != nil {
				return nil, err
			}
		}
	} else if streams, err = s.inventory.Refresh(ctx); err != nil {
		return nil, err
	}
	r = newRouter(streams)
	for i, st := range r.streams {
		st.stale = i < len(carried)
		if st.stale {
			st.consumers = carried[i].consumers
		} else if st.consumers, err = s.js.ListConsumers(ctx, st.Config.Name); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.streams, func(a, b *stream) int { return cmp.Compare(a.Config.Name, b.Config.Name) })
	return r, nil
}

// changesOnlyWhenAsked reports whether each stream and consumer stays as the lab has made it.
func changesOnlyWhenAsked(plan drivers.Plan) bool {
	return !plan.Live && !plan.Faults && !slices.ContainsFunc(plan.Queues, func(q drivers.Queue) bool {
		return q.Expires > 0 || q.AutoDelete || q.Exclusive || len(q.Native) > 0
	})
}

// carryOver returns copies of the scopes, with one for each queue. It tells the router of the streams
// that are gone.
func (s *Surveyor) carryOver(r *router, all []*queue) map[string]*Scope {
	scopes, present := make(map[string]*Scope, len(all)), make(map[string]bool, len(all))
	for _, q := range all {
		present[q.name] = true
	}
	for name, old := range s.scopes {
		own := &Scope{Stream: old.Stream, periods: slices.Clone(old.periods), current: old.current}
		now, before := r.byName[old.Stream], s.router.byName[old.Stream]
		switch {
		case now == nil:
		case before == nil || now.State.LastSeq < before.State.LastSeq: // another stream has its name
			continue
		case !present[name]:
			own.close(now.State.LastSeq)
		}
		scopes[name] = own
	}
	for _, q := range all {
		if own := scopes[q.name]; own == nil || own.Stream != q.stream.Config.Name {
			scopes[q.name] = &Scope{Stream: q.stream.Config.Name}
		}
	}
	if s.router != nil {
		for _, old := range slices.Concat(s.router.streams, s.router.vanished) {
			if r.byName[old.Config.Name] == nil {
				r.vanished = append(r.vanished, &stream{StreamInfo: old.StreamInfo, transform: old.transform, interests: old.interests, queues: old.queues})
			}
		}
	}
	return scopes
}

// findQueues finds the queues of every stream.
func (s *Surveyor) findQueues(r *router) (all []*queue) {
	known := make(map[string][]*queues.Queue, len(r.streams)) // by stream
	for _, q := range s.queues.All() {
		known[q.Stream] = append(known[q.Stream], q)
	}
	for _, st := range r.streams {
		first := len(all)
		for _, q := range known[st.Config.Name] {
			all = append(all, s.describe(q, st))
		}
		for _, c := range st.consumers {
			st.interests = append(st.interests, c.Filters()...)
			if name := s.nameOf(st, &c, r, all); name != "" {
				all = append(all, &queue{
					destination: destination{name: name, selection: selection{filters: c.Filters()}},
					stream:      st, position: c.Delivered.Seq, maxDeliver: int64(c.DeliveryLimit()),
				})
			}
		}
		all = append(all, s.assignRest(st, all[first:])...)
	}
	return all
}

// describe reads the state of a queue that the session knows. If its consumer has expired it keeps its filters,
// as the stream still takes messages for it.
func (s *Surveyor) describe(q *queues.Queue, st *stream) *queue {
	consumers := st.consumers
	found := &queue{destination: destination{name: q.Name}, stream: st, position: math.MaxUint64, deadLetter: q.DeadLetter, sharded: q.Shards > 0}
	if q.Plain {
		found.left = &q.Left
	}
	known := s.scopes[q.Name] != nil
	for _, c := range q.Cursors {
		filters, position, maxDeliver := c.Filters, c.Start, c.MaxDeliver
		if i := slices.IndexFunc(consumers, func(info jsapi.ConsumerInfo) bool { return info.Name == c.Name }); i >= 0 {
			filters, maxDeliver = consumers[i].Filters(), consumers[i].DeliveryLimit()
			if known {
				position = consumers[i].Delivered.Seq
			}
		}
		found.filters, found.position, found.maxDeliver = append(found.filters, filters...), min(found.position, position), int64(maxDeliver)
	}
	return found
}

// nameOf names a consumer that a raw call made, as STREAM/CONSUMER if its own name means something else.
// It returns nothing for one that the session keeps track of, or whose name the server made up.
func (s *Surveyor) nameOf(st *stream, c *jsapi.ConsumerInfo, r *router, others []*queue) string {
	id := jsapi.ConsumerID{Stream: st.Config.Name, Name: c.Name}
	asked := slices.ContainsFunc(layout.Readers(s.plan), func(reader drivers.Consumer) bool { return reader.Queue == c.Name })
	if s.cursors.Get(id) != nil || c.Config.Durable == "" && !asked {
		return ""
	}
	if s.queues.Planned(c.Name) != nil || c.Name != id.Stream && r.byName[c.Name] != nil ||
		slices.ContainsFunc(others, func(found *queue) bool { return found.name == c.Name }) {
		return id.Stream + "/" + c.Name
	}
	return c.Name
}

// assignRest gives the messages that no consumer takes to the queue that has the stream's name. A stream that
// a raw call made and that has no such queue is one itself, which it returns.
func (s *Surveyor) assignRest(st *stream, all []*queue) (whole []*queue) {
	own := s.queues.Planned(st.Config.Name)
	i := slices.IndexFunc(all, func(found *queue) bool { return found.name == st.Config.Name })
	switch {
	case i >= 0:
		found := all[i]
		found.rest = true
		if own != nil {
			found.allBut = slices.Clone(own.Subjects) // the lab may have made these wider than its queues' topics
		}
		for _, other := range all {
			found.allBut = append(found.allBut, other.filters...)
		}
	case own == nil:
		whole = append(whole, &queue{destination: destination{name: st.Config.Name, selection: selection{rest: true}}, stream: st})
	}
	return whole
}

// ScopeOf returns which messages are a queue's. It goes by the filters that the lab asked for, if no survey has found the queue.
func (s *Surveyor) ScopeOf(name string) *Scope {
	if known := s.scopes[name]; known != nil {
		return known
	}
	asked := period{Span: wholeStream, selection: selection{filters: everything}}
	if q := s.queues.Get(name); q != nil && len(q.Cursors) > 0 {
		asked.filters = nil
		for _, c := range q.Cursors {
			asked.filters = append(asked.filters, c.Filters...)
		}
	}
	return &Scope{Stream: s.queues.StreamOf(name), periods: []period{asked}}
}
