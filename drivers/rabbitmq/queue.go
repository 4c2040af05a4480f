package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/link"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// queue is what a scenario calls a queue: one or more of the broker's, its parts. It is replaced,
// never changed, once the session holds it.
type queue struct {
	name         string
	kind         kind
	arguments    map[string]any
	parts        []string
	sharded      bool
	singleActive bool
	private      bool       // a plain subscriber's
	owner        *link.Conn // of an exclusive queue
}

// pseudo reports whether the sharding plugin stands behind the name.
func (q *queue) pseudo() bool { return q.sharded && q.kind == classicKind }

// shardOf returns the number of a part, for a delivery.
func (q *queue) shardOf(part string) int {
	if !q.sharded {
		return drivers.None
	}
	return slices.Index(q.parts, part)
}

// partFor returns what a consumer asks the broker for.
func (q *queue) partFor(c drivers.Consumer) string {
	if q.pseudo() {
		return q.name
	}
	return q.parts[c.Index%len(q.parts)]
}

func (s *session) known(name string) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queues[name]
}

func (s *session) allQueues() []*queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.queues), func(a, b *queue) int { return cmp.Compare(a.name, b.name) })
}

func (s *session) keep(q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[q.name] = q
}

// find returns a declared queue, or one that an api step made. For a name that the broker does not
// know either it returns a queue of the target's type, so that the broker gets to say so.
func (s *session) find(ctx context.Context, name string) (*queue, error) {
	if q := s.known(name); q != nil {
		return q, nil
	}
	q := &queue{name: name, kind: kinds[s.cell.Target], parts: []string{name}}
	state, exists, err := s.api.Queue(ctx, name)
	if exists {
		q.kind, q.arguments = kind(state.Type), state.Arguments
		q.singleActive = q.arguments["x-single-active-consumer"] == true
		s.keep(q)
	}
	return q, err
}

// nameOf returns the scenario's name for one of the broker's queues.
func (s *session) nameOf(part string) string {
	for _, q := range s.allQueues() {
		if slices.Contains(q.parts, part) {
			return q.name
		}
	}
	return part
}

func (s *session) Exists(ctx context.Context, name string) (bool, error) {
	// The broker has no queue by the name of a sharded one.
	if q := s.known(name); q != nil && q.private {
		name = q.parts[0]
	}
	_, exists, err := s.api.Queue(ctx, name)
	return exists, err
}

func (s *session) Leader(ctx context.Context, name string) (int, error) {
	if q := s.known(name); q != nil && len(q.parts) > 0 {
		name = q.parts[0]
	}
	return s.leaderOf(ctx, name)
}

func (s *session) leaderOf(ctx context.Context, part string) (int, error) {
	state, exists, err := s.api.Queue(ctx, part)
	if err != nil {
		return 0, err
	}
	if !exists {
		return 0, &drivers.Refusal{Code: "404", Words: fmt.Sprintf("no queue '%s'", part)}
	}
	node := server.NodeOf(state.Node)
	if kind(state.Type) != classicKind && !s.isUp(node) {
		return 0, fmt.Errorf("queue %q has no leader yet", part)
	}
	return node, nil
}
