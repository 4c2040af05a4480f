package trial

import (
	"context"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// site is the loaded topology as the broker has it, and what the trials have seen of it.
type site struct {
	*kit.Trials
	loaded *loaded
	queues map[string]*queue.Queue
	names  []string
	table  *route.Sampler
	unseen map[string]bool // the exchanges that were left out, or lead to one
}

// survey asks the broker which queues and routes it has, and what is in force on them.
func (s *site) survey(ctx context.Context, api *manage.Client, directory *queue.Directory) (err error) {
	if err := directory.Refresh(ctx); err != nil {
		return err
	}
	for _, defined := range s.loaded.Queues {
		if q := directory.Known(defined.Name); q != nil && !q.Gone {
			s.queues[q.Name] = q
		}
	}
	s.names = slices.Sorted(maps.Keys(s.queues))
	bindings, err := api.Bindings(ctx)
	if err != nil {
		return err
	}
	s.table = &route.Sampler{Onward: map[string]route.DeadLetters{}}
	if s.table.Table, err = queue.ReadTable(ctx, api, slices.Collect(maps.Values(s.queues)), bindings); err != nil {
		return err
	}
	s.findUnseen()
	bound := map[string]bool{}
	for _, b := range s.loaded.Bindings {
		x := s.table.Exchanges[b.Source]
		bound[b.Destination] = bound[b.Destination] || s.loaded.plugins[b.Source] || x != nil && !route.Foreseeable(x.Type)
	}
	for name, q := range s.queues {
		described := topology.ProbedQueue{
			Type: string(q.Kind), Log: q.Kind == queue.Stream, Bound: bound[name],
			Temporary: s.loaded.scale.AutoDeleted[name], StandIn: s.loaded.standIns[name],
		}
		if ms := q.InForce.Limit("message-ttl"); ms != nil {
			described.TTL = s.loaded.scale.TTL(*ms).String()
		}
		if age := q.InForce.MaxAge(); age != nil {
			described.MaxAge = age.String()
		}
		if exchange := q.InForce.Text("dead-letter-exchange"); exchange != nil {
			described.DeadLetters = &topology.DeadLetters{
				Exchange: *exchange, Key: q.InForce.Text("dead-letter-routing-key"),
				Missing:     s.table.Exchanges[*exchange] == nil && !s.loaded.plugins[*exchange],
				KeysIgnored: ignoresKeys(s.table.Exchanges[*exchange]),
			}
			s.table.Onward[name] = route.DeadLetters{Exchange: *exchange, Key: described.DeadLetters.Key}
		}
		s.Seen.Queues[name] = described
	}
	return nil
}

func ignoresKeys(x *route.Exchange) bool {
	return x != nil && x.Type == "fanout" && slices.ContainsFunc(x.Bindings, func(b route.Binding) bool {
		return b.Key != "" && x.Bindings[0].Key != "" && b.Key != x.Bindings[0].Key
	})
}

func (s *site) findUnseen() {
	feeders := map[string][]string{}
	for _, b := range s.loaded.Bindings {
		if b.ToExchange() {
			feeders[b.Destination] = append(feeders[b.Destination], b.Source)
		}
	}
	for name, x := range s.table.Exchanges {
		if x.Alternate != nil {
			feeders[*x.Alternate] = append(feeders[*x.Alternate], name)
		}
	}
	s.unseen = map[string]bool{}
	for next := slices.Collect(maps.Keys(s.loaded.plugins)); len(next) > 0; next = next[1:] {
		if !s.unseen[next[0]] {
			s.unseen[next[0]], next = true, append(next, feeders[next[0]]...)
		}
	}
}

// pick lists some of the queues, in the order of their names.
func (s *site) pick(chosen func(*queue.Queue) bool) (queues []*queue.Queue) {
	for _, name := range s.names {
		if chosen(s.queues[name]) {
			queues = append(queues, s.queues[name])
		}
	}
	return queues
}

// sizeLimit returns a limit that a trial can reach, or 0.
func sizeLimit(q *queue.Queue, key string) int64 {
	if limit := q.InForce.Limit(key); limit != nil && *limit < definitions.Unlimited {
		return *limit
	}
	return 0
}

func hasTTL(q *queue.Queue) bool {
	return q.Kind != queue.Stream && q.InForce.Limit("message-ttl") != nil
}

func (s *site) loops(w *walk) bool {
	return w.deliveries >= max(int(kit.Setting(s.queues[w.queue()].InForce, "delivery-limit", int64(0))), defaultLimit)+spareDeliveries
}

func (s *site) giveBack(w *walk, a arrival) error {
	if s.loops(w) {
		return a.Ack(false)
	}
	return a.Reject(true)
}

func (s *site) nackBack(w *walk, a arrival) error {
	if s.loops(w) {
		return a.Ack(false)
	}
	return a.Nack(false, true)
}

// deliveriesOf adds to those that were counted what the lab took off the limit.
func (s *site) deliveriesOf(w *walk) int {
	limit := kit.Setting(s.queues[w.queue()].InForce, "delivery-limit", int64(0))
	if int64(w.deliveries) < limit {
		return w.deliveries
	}
	return w.deliveries + int(s.loaded.scale.DeliveryLimit(limit)-limit)
}
