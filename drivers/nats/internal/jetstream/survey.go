package jetstream

import (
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
	streams, err := s.listStreams(ctx)
	if err != nil {
		return survey, err
	}
	r := newRouter(streams)
	members, err := s.members(ctx, r)
	if err != nil {
		return survey, err
	}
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
	return survey, nil
}

// carryOver returns copies of the portions, with one for each member. It tells the router of the streams
// that are gone.
func (v *surveyor) carryOver(r *router, members []*member) map[string]*portion {
	portions := map[string]*portion{}
	for name, old := range v.portions {
		own := &portion{stream: old.stream, claims: slices.Clone(old.claims), open: old.open}
		now, before := named(r.streams, old.stream), named(v.router.streams, old.stream)
		switch {
		case now == nil:
		case before == nil || now.State.LastSeq < before.State.LastSeq: // another stream has its name
			continue
		case !slices.ContainsFunc(members, func(m *member) bool { return m.name == name }):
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
			if named(r.streams, old.Config.Name) == nil {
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
