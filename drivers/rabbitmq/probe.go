package rabbitmq

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

// prober tries the queues that a load step has set up. A consumer on every queue catches each message at its
// next stop, so one run of messages tries all queues at once.
type prober struct {
	*session
	*catcher
	progress func(string)
	queues   map[string]*queue
	names    []string
	table    *route.Sampler
	unseen   map[string]bool    // the exchanges that were left out, or lead to one
	ways     map[string][]*way  // by the queue that they end in
	labelled map[[2]string]*way // by that queue and their label
	turning  map[[2]string]*way // by that queue and the turns that their dead letters take
	fed      map[string][]*way  // by that queue, all on which a dead letter came, also where another is like it
	policies int                // that the probe has set for good
	seen     topo.Probed
}

func (s *session) Probe(ctx context.Context, probe topo.Probe, progress func(string)) (topo.Probed, error) {
	p := &prober{
		session: s, progress: progress, queues: map[string]*queue{}, seen: topo.NewProbed(),
		ways: map[string][]*way{}, labelled: map[[2]string]*way{}, turning: map[[2]string]*way{}, fed: map[string][]*way{},
	}
	stages := map[topo.Probe][]func(context.Context) error{
		topo.ProbePaths:     {p.survey, p.readPolicies, p.attach, p.discover, p.poison, p.overflow, p.tryStreams, p.outliveQueues},
		topo.ProbeExpiry:    {p.survey, p.attach, p.discover, p.expire, p.circle, p.circlePoison, p.ageStreams},
		topo.ProbeRestart:   {p.survey, p.leaveMessages},
		topo.ProbeRestarted: {p.findMessages},
	}
	defer func() { p.close(ctx) }() // a stage sets the catcher
	for _, stage := range stages[probe] {
		if err := stage(ctx); err != nil {
			return p.seen, ownTrouble("probing", err)
		}
	}
	return p.seen, nil
}

// survey asks the broker which queues and routes it has, and what is in force on them.
func (p *prober) survey(ctx context.Context) (err error) {
	if err := p.topology.refresh(ctx); err != nil {
		return err
	}
	for _, defined := range p.loaded.Queues {
		if q := p.topology.known(defined.Name); q != nil && !q.gone {
			p.queues[q.name] = q
		}
	}
	p.names = slices.Sorted(maps.Keys(p.queues))
	bindings, err := p.api.Bindings(ctx)
	if err != nil {
		return err
	}
	p.table = &route.Sampler{Onward: map[string]route.DeadLetters{}}
	if p.table.Table, err = readTable(ctx, p.api, slices.Collect(maps.Values(p.queues)), bindings); err != nil {
		return err
	}
	p.findUnseen()
	bound := map[string]bool{}
	for _, b := range p.loaded.Bindings {
		x := p.table.Exchanges[b.Source]
		bound[b.Destination] = bound[b.Destination] || p.loaded.plugins[b.Source] || x != nil && !route.Foreseeable(x.Type)
	}
	for name, q := range p.queues {
		described := topo.ProbedQueue{
			Type: string(q.kind), Log: q.kind == streamKind, Bound: bound[name],
			Temporary: p.loaded.scale.AutoDeleted[name], StandIn: p.loaded.standIns[name],
		}
		if ms := q.inForce.limit("message-ttl"); ms != nil {
			described.TTL = p.loaded.scale.TTL(*ms).String()
		}
		if age := maxAge(setting(q.inForce, "max-age", "")); age != nil {
			described.MaxAge = age.String()
		}
		if exchange := q.inForce.text("dead-letter-exchange"); exchange != nil {
			described.DeadLetters = &topo.DeadLetters{
				Exchange: *exchange, Key: q.inForce.text("dead-letter-routing-key"),
				Missing:     p.table.Exchanges[*exchange] == nil && !p.loaded.plugins[*exchange],
				KeysIgnored: ignoresKeys(p.table.Exchanges[*exchange]),
			}
			p.table.Onward[name] = route.DeadLetters{Exchange: *exchange, Key: described.DeadLetters.Key}
		}
		p.seen.Queues[name] = described
	}
	return nil
}

func ignoresKeys(x *route.Exchange) bool {
	return x != nil && x.Type == "fanout" && slices.ContainsFunc(x.Bindings, func(b route.Binding) bool {
		return b.Key != "" && x.Bindings[0].Key != "" && b.Key != x.Bindings[0].Key
	})
}

func (p *prober) findUnseen() {
	feeders := map[string][]string{}
	for _, b := range p.loaded.Bindings {
		if b.ToExchange() {
			feeders[b.Destination] = append(feeders[b.Destination], b.Source)
		}
	}
	for name, x := range p.table.Exchanges {
		if x.Alternate != nil {
			feeders[*x.Alternate] = append(feeders[*x.Alternate], name)
		}
	}
	p.unseen = map[string]bool{}
	for next := slices.Collect(maps.Keys(p.loaded.plugins)); len(next) > 0; next = next[1:] {
		if !p.unseen[next[0]] {
			p.unseen[next[0]], next = true, append(next, feeders[next[0]]...)
		}
	}
}

func (p *prober) attach(ctx context.Context) (err error) {
	if p.catcher, err = newCatcher(ctx, p.pool); err != nil {
		return err
	}
	return p.catch(ctx, p.pick(func(*queue) bool { return true })...)
}

// pick lists some of the queues, in the order of their names.
func (p *prober) pick(chosen func(*queue) bool) (queues []*queue) {
	for _, name := range p.names {
		if chosen(p.queues[name]) {
			queues = append(queues, p.queues[name])
		}
	}
	return queues
}

func (p *prober) waysInto(queues []*queue) (ways []*way) {
	for _, q := range queues {
		ways = append(ways, p.ways[q.name]...)
	}
	return ways
}

func (p *prober) doing(format string, count int) {
	if count > 0 {
		p.progress(fmt.Sprintf(format, count))
	}
}

// sizeLimit returns a limit that a probe can reach, or 0.
func sizeLimit(q *queue, key string) int64 {
	if limit := q.inForce.limit(key); limit != nil && *limit < definitions.Unlimited {
		return *limit
	}
	return 0
}

func hasTTL(q *queue) bool { return q.kind != streamKind && q.inForce.limit("message-ttl") != nil }
