package jetstream

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// surveyor is what the surveys of a cell have found so far. Only the steps use it.
type surveyor struct {
	inUse    bool
	version  int // of the inventory, at the last survey
	router   *router
	portions map[string]*portion // by queue
	added    []string            // the streams that queue steps have made since
}

// Survey reads the settings of every stream and consumer in the account.
func (s *session) Survey(ctx context.Context) (survey drivers.Survey, err error) {
	version, before := s.inventory.version(), s.surveyor.router
	if s.surveyor.inUse = true; before != nil && version == s.surveyor.version {
		return drivers.Survey{Unchanged: true}, nil
	}
	if !s.Plan.Faults { // a new mirror or source begins with what its origin has
		if err := s.awaitCopies(ctx); err != nil {
			return survey, err
		}
	}
	r, err := s.readStreams(ctx, version)
	if err != nil {
		return survey, err
	}
	members := s.members(r)
	portions := s.surveyor.carryOver(r, members)
	refilled := before != nil && !reflect.DeepEqual(r.origins(), before.origins())
	for _, m := range members {
		m.on.queues = append(m.on.queues, m.taker)
		if m.deadLetter != "" {
			r.deadLetters[m.name] = m.deadLetter
		}
	}
	for _, m := range members {
		own := portions[m.name]
		reachesBack := own.take(m.selection, m.position, m.on.State.LastSeq)
		if m.left != nil {
			continue
		}
		state := m.state(r, members)
		if !state.Empty && (reachesBack || refilled && len(m.on.Config.origins()) > 0) {
			err := s.scan(ctx, m.on.streamInfo, span{max(own.start(), 1), m.on.State.LastSeq}, false, func(found *stored) {
				if n := wire.Decode(&found.Msg).N; n > 0 && own.has(found) {
					state.Gains = append(state.Gains, n)
				}
			})
			if err != nil {
				return survey, err
			}
		}
		survey.Queues = append(survey.Queues, state)
	}
	s.surveyor.version, s.surveyor.router, s.surveyor.portions, survey.Router = version, r, portions, r
	s.surveyor.added = nil
	return survey, nil
}

// readStreams reads the streams with their consumers. If the only changes since the last survey are new streams that
// cannot touch the others, it reads just those, so that a long row of queue steps does not cost its square in requests.
func (s *session) readStreams(ctx context.Context, version int) (r *router, err error) {
	var streams []streamInfo
	var carried []*node
	if v := &s.surveyor; v.router != nil && version-v.version == len(v.added) && changesOnlyWhenAsked(s.Plan) {
		carried = v.router.streams
		streams = make([]streamInfo, len(carried)+len(v.added))
		for i, n := range carried {
			streams[i] = *n.streamInfo
		}
		for i, name := range v.added {
			if streams[len(carried)+i], err = s.streamInfo(ctx, name); err != nil {
				return nil, err
			}
		}
	} else if streams, err = s.listStreams(ctx); err != nil {
		return nil, err
	}
	r = newRouter(streams)
	for i, n := range r.streams {
		if n.carried = i < len(carried); n.carried {
			n.consumers = carried[i].consumers
		} else if n.consumers, err = s.listConsumers(ctx, n.Config.Name); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.streams, func(a, b *node) int { return cmp.Compare(a.Config.Name, b.Config.Name) })
	return r, nil
}

// changesOnlyWhenAsked reports whether each stream and consumer stays as the lab has made it.
func changesOnlyWhenAsked(plan drivers.Plan) bool {
	return !plan.Live && !plan.Faults && !slices.ContainsFunc(plan.Queues, func(q drivers.Queue) bool {
		return q.Expires > 0 || q.AutoDelete || q.Exclusive || len(q.Native) > 0
	})
}

// carryOver returns copies of the portions, with one for each member. It tells the router of the streams
// that are gone.
func (v *surveyor) carryOver(r *router, members []*member) map[string]*portion {
	portions, present := make(map[string]*portion, len(members)), make(map[string]bool, len(members))
	for _, m := range members {
		present[m.name] = true
	}
	for name, old := range v.portions {
		own := &portion{stream: old.stream, claims: slices.Clone(old.claims), open: old.open}
		now, before := r.byName[old.stream], v.router.byName[old.stream]
		switch {
		case now == nil:
		case before == nil || now.State.LastSeq < before.State.LastSeq: // another stream has its name
			continue
		case !present[name]:
			own.close(now.State.LastSeq)
		}
		portions[name] = own
	}
	for _, m := range members {
		if own := portions[m.name]; own == nil || own.stream != m.on.Config.Name {
			portions[m.name] = &portion{stream: m.on.Config.Name}
		}
	}
	if v.router != nil {
		for _, old := range slices.Concat(v.router.streams, v.router.vanished) {
			if r.byName[old.Config.Name] == nil {
				r.vanished = append(r.vanished, &node{streamInfo: old.streamInfo, transform: old.transform, interests: old.interests, queues: old.queues})
			}
		}
	}
	return portions
}

func (r *router) origins() map[string][]source {
	origins := map[string][]source{}
	for _, n := range r.streams {
		if from := n.Config.origins(); len(from) > 0 {
			origins[n.Config.Name] = from
		}
	}
	return origins
}
