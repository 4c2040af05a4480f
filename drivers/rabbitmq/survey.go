package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// surveyor finds out which routes and limits are in force. Only the goroutine that takes the steps uses it.
type surveyor struct {
	*vhost
	topology *topology
	counter  *counter
	tracer   *tracer

	swept      []string         // the queues that raw calls have been aimed at since the last survey
	surveyedAt int64            // the topology's count of changes at the last survey, or -1
	added      []string         // the queues that queue steps have made since
	bindings   []manage.Binding // of the vhost, at the last survey
}

func (s *session) Survey(ctx context.Context) (drivers.Survey, error) { return s.surveyor.survey(ctx) }

// noteCall remembers a raw call that may have taken messages out of a queue. Its path must have been vetted.
func (s *surveyor) noteCall(call drivers.Call) {
	if rest, ok := strings.CutPrefix(call.Path, "/api/queues/{vhost}/"); ok && !strings.EqualFold(call.Method, http.MethodPut) {
		part, _ := url.PathUnescape(rest[:strings.IndexAny(rest+"/", "/?")])
		s.swept = append(s.swept, part)
	}
}

// survey reads the vhost's queues, policies, exchanges and bindings from the HTTP API.
func (s *surveyor) survey(ctx context.Context) (survey drivers.Survey, err error) {
	changes := s.topology.changes.Load()
	if changes == s.surveyedAt {
		return drivers.Survey{Unchanged: true}, nil
	}
	if s.surveyedAt >= 0 && changes-s.surveyedAt == int64(len(s.added)) && s.changesOnlyWhenAsked() {
		err = s.readAdded(ctx)
	} else {
		err = s.readAll(ctx, changes)
	}
	if s.added = nil; err != nil {
		return survey, err
	}
	r, err := s.readRoutes(ctx, s.bindings)
	if err != nil {
		return survey, err
	}
	if err := s.tracer.follow(ctx, r.table); err != nil {
		return survey, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.queues)) {
		q := r.queues[name]
		if q.private || q.gone {
			continue
		}
		state := drivers.QueueState{Name: q.name, Limits: s.limits(q), Doubt: q.doubt}
		state.Swept = slices.ContainsFunc(q.parts, func(part string) bool { return slices.Contains(s.swept, part) })
		if exchange := q.inForce.text("dead-letter-exchange"); exchange != nil {
			state.DeadLetters, state.DeadLettersTo = true, r.table.Reach(*exchange, q.inForce.text("dead-letter-routing-key"))
		}
		// Only a live change takes messages away behind the lab's back.
		if s.surveyedAt >= 0 && s.cell.Plan.Live && !s.cell.Plan.Faults {
			if state.Empty, err = s.counter.isEmpty(ctx, q); err != nil {
				return survey, err
			}
		}
		survey.Queues = append(survey.Queues, state)
	}
	survey.Router, s.surveyedAt, s.swept = r, changes, nil
	return survey, nil
}

// changesOnlyWhenAsked reports whether each queue stays as its step has made it.
func (s *surveyor) changesOnlyWhenAsked() bool {
	return !s.topology.mayHavePolicies() && !s.cell.Plan.Faults && !slices.ContainsFunc(s.cell.Plan.Queues, func(q drivers.Queue) bool {
		return q.Expires > 0 || q.AutoDelete || q.Exclusive || q.Shards > 0 || len(q.Native) > 0
	})
}

func (s *surveyor) readAll(ctx context.Context, changes int64) (err error) {
	if s.topology.listedAt.Load() != changes {
		if err := s.topology.refresh(ctx); err != nil {
			return err
		}
	}
	s.bindings, err = s.api.Bindings(ctx)
	return err
}

// readAdded reads just the new queues, so that a long row of queue steps does not have the broker list its square.
func (s *surveyor) readAdded(ctx context.Context) error {
	for _, name := range s.added {
		state, exists, err := s.api.Queue(ctx, name)
		if err != nil || !exists {
			return cmp.Or(err, fmt.Errorf("the HTTP API has no queue %s", name))
		}
		bindings, err := s.api.BindingsOf(ctx, name)
		if err != nil {
			return err
		}
		q := *s.topology.known(name)
		q.adopt(listed{Queue: state})
		s.topology.noteOptionsNotInForce(&q)
		s.topology.keep(&q)
		s.bindings = append(s.bindings, bindings...)
	}
	return nil
}

func (s *surveyor) readRoutes(ctx context.Context, bindings []manage.Binding) (r *router, err error) {
	r = &router{vhost: s.vhost, queues: map[string]*queue{}, bindings: s.topology.currentBindings()}
	queues := s.topology.allQueues()
	for _, q := range queues {
		r.queues[q.name] = q
	}
	r.table, err = readTable(ctx, s.api, queues, bindings)
	return r, err
}

func readTable(ctx context.Context, api *manage.Client, queues []*queue, bindings []manage.Binding) (*route.Table, error) {
	exchanges, err := api.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	var policies []manage.Policy
	if slices.ContainsFunc(exchanges, func(x manage.Exchange) bool { return x.Policy != "" }) {
		if policies, err = api.Policies(ctx); err != nil {
			return nil, err
		}
	}
	table := &route.Table{Exchanges: map[string]*route.Exchange{}, Queues: map[string]string{}}
	for _, x := range exchanges {
		const alternate = "alternate-exchange"
		table.Exchanges[x.Name] = &route.Exchange{
			Type:      x.Type,
			Alternate: cmp.Or(settings(x.Arguments).text(alternate), settings(definitionOf(policies, x.Policy)).text(alternate)),
			ByKey:     x.Type != "x-random" && x.Arguments["hash-header"] == nil && x.Arguments["hash-property"] == nil,
		}
	}
	for _, q := range queues {
		for _, part := range q.parts {
			if !q.gone {
				table.Queues[part] = q.name
			}
		}
	}
	for _, b := range bindings {
		if x := table.Exchanges[b.Source]; x != nil && b.Source != "" {
			x.Bindings = append(x.Bindings, route.Binding{
				To: b.Destination, ToExchange: b.DestinationType == "exchange",
				Exchange: b.Source, Type: x.Type, Key: b.RoutingKey, Arguments: b.Arguments,
			})
		}
	}
	return table, nil
}

// router is the routes of one survey.
type router struct {
	*vhost
	table    *route.Table
	queues   map[string]*queue
	bindings []route.Binding // of the queue steps, by which the driver picks a protocol
}

// The headers that a message has beside a scenario's: the lab's, and after a delivery or a death the broker's.
var (
	labHeaders  = []string{"brokerlab-"}
	usedHeaders = []string{"brokerlab-", "x-death", "x-first-death-", "x-last-death-", "x-delivery-count", "x-acquired-count", "x-stream-"}
)

func (r *router) Publish(options drivers.Publishing, m drivers.Message) drivers.Route {
	path, err := r.newPathfinder(options).find(r.bindings, func(name string) *queue { return r.queues[name] }, &m)
	if err != nil {
		return drivers.Route{} // it was never sent
	}
	unknown := labHeaders
	if options.Confirm == "" {
		unknown = usedHeaders
	}
	walk := r.table.Walk()
	for _, to := range path.hops {
		if name, listed := r.table.Queues[to.stream]; listed {
			walk.Add(name)
		} else if to.stream == "" {
			walk.Publish(to.exchange, route.Message{Key: to.key, Headers: m.Headers, Unknown: unknown})
		}
	}
	// What is sent to the topic of a queue step stays on that queue's account when the queue has gone.
	for _, name := range path.routed {
		if q := r.queues[name]; q.gone && q.declared {
			walk.Add(name)
		}
	}
	return walk.Route()
}

func (r *router) DeadLetter(name string, m drivers.Message) (drivers.Route, string) {
	q, key := r.queues[name], m.Topic
	if q.sharded {
		key = shardKey(key)
	}
	key = setting(q.inForce, "dead-letter-routing-key", key)
	walk := r.table.Walk()
	walk.Publish(setting(q.inForce, "dead-letter-exchange", ""), route.Message{Key: key, Headers: m.Headers, Unknown: usedHeaders})
	return walk.Route(), key
}
