package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// loaded is a team's definitions, as the cell has set them up.
type loaded struct {
	*definitions.Vhost
	scale    definitions.Scale
	refused  []topology.RefusedObject
	absent   map[object]bool // refused, or left out
	plugins  map[string]bool // the exchanges that were left out for want of one
	standIns map[string]bool // the queues that the lab made for a policy
	filled   []*queue.Queue  // those that the trial of a restart has left a message in
}

// object names a queue or an exchange, which may share a name.
type object struct{ kind, name string }

// Load makes one request for each object, as an import would stop at the first that the broker refuses.
func (t *Trials) Load(ctx context.Context, load topology.Load) (_ topology.Loaded, err error) {
	l := &loaded{absent: map[object]bool{}, plugins: map[string]bool{}}
	if l.Vhost, err = definitions.Open(load.Layout); err != nil {
		return topology.Loaded{}, err
	}
	if load.QueueType != "" {
		l.Convert(load.QueueType)
	}
	if t.vhost.Plan.Probe != "" {
		l.standIns = l.AddStandIns()
		l.scale = l.Scale(t.vhost.Plan.Probe)
	}
	defer t.directory.Changed()
	to := loader{t.vhost, t.conns}
	for _, part := range []func(context.Context, *loaded) error{to.loadPolicies, to.loadExchanges, to.loadQueues, to.loadBindings} {
		if err := part(ctx, l); err != nil {
			return topology.Loaded{}, err
		}
	}
	if t.vhost.Plan.Faults && slices.ContainsFunc(l.Queues, func(q definitions.Queue) bool { return l.TypeOf(q) == string(queue.Quorum) }) {
		err = t.fence.Pass(ctx) // a quorum queue that is made just before a kill may not come back
	}
	t.loaded = l
	return topology.Loaded{Refused: l.refused, LeftOut: l.LeftOut, Changed: l.Changed, NotTried: l.NotTried}, err
}

// note keeps a refusal, and returns any other error.
func (l *loaded) note(kind, name string, err error) error {
	refusal, refused := errors.AsType[*drivers.Refusal](err)
	if !refused {
		return err
	}
	l.absent[object{kind, name}] = true
	l.refused = append(l.refused, topology.RefusedObject{Kind: kind, Name: name, Code: refusal.Code, Words: strings.Join(strings.Fields(refusal.Words), " ")})
	return nil
}

// loader makes the requests of one load step.
type loader struct {
	vhost *vhost.Vhost
	conns *vhost.Conns
}

func (to loader) loadPolicies(ctx context.Context, l *loaded) error {
	if settings := l.Vhosts[0]; settings.DefaultQueueType != "" {
		to.vhost.Record("PUT /api/vhosts/{vhost}", map[string]any{"default_queue_type": settings.DefaultQueueType})
		if err := l.note("vhost", settings.Name, to.vhost.Explain(to.vhost.API.SetDefaultQueueType(ctx, settings.DefaultQueueType))); err != nil {
			return err
		}
	}
	for i, p := range slices.Concat(l.Policies, l.OperatorPolicies) {
		kind, resource := "policy", "policies"
		if i >= len(l.Policies) {
			kind, resource = "operator policy", "operator-policies"
		}
		body := bodyOf(p)
		to.vhost.Record("PUT /api/"+resource+"/{vhost}/"+p.Name, body)
		if err := l.note(kind, p.Name, to.vhost.Explain(to.vhost.API.PutNamed(ctx, resource, p.Name, body))); err != nil {
			return err
		}
	}
	return nil
}

func bodyOf(p definitions.Policy) map[string]any {
	return map[string]any{"pattern": p.Pattern, "apply-to": p.ApplyTo, "priority": p.Priority, "definition": p.Definition}
}

func (to loader) loadExchanges(ctx context.Context, l *loaded) error {
	for _, x := range l.Exchanges {
		to.vhost.Record("exchange.declare", vhost.WithArguments(map[string]any{"exchange": x.Name, "type": x.Type, "durable": x.Durable, "internal": x.Internal}, x.Arguments))
		err := to.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			return ch.ExchangeDeclare(x.Name, x.Type, x.Durable.On(), x.AutoDelete.On(), x.Internal.On(), false, codec.Table(x.Arguments))
		})
		if refusal, ok := errors.AsType[*drivers.Refusal](err); ok && strings.HasPrefix(x.Type, "x-") && strings.Contains(refusal.Words, "exchange type") {
			l.absent[object{"exchange", x.Name}], l.plugins[x.Name] = true, true
			if x.Type != definitions.UnknownType { // of which the reader has told
				l.LeftOut = append(l.LeftOut, fmt.Sprintf("the exchange %s and its bindings, as the type %s needs a plugin that this broker lacks", x.Name, x.Type))
			}
		} else if err := l.note("exchange", x.Name, err); err != nil {
			return err
		}
	}
	return nil
}

func (to loader) loadQueues(ctx context.Context, l *loaded) error {
	nodes, replicated := int64(to.vhost.Plan.Topology.Size()), false
	for _, q := range l.Queues {
		to.vhost.Record("queue.declare", vhost.WithArguments(map[string]any{"queue": q.Name, "durable": q.Durable, "auto_delete": q.AutoDelete}, q.Arguments))
		err := to.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(q.Name, q.Durable.On(), q.AutoDelete.On(), false, false, codec.Table(q.Arguments))
			return err
		})
		if err := l.note("queue", q.Name, err); err != nil {
			return err
		}
		replicated = replicated || max(kit.Setting(q.Arguments, "x-quorum-initial-group-size", nodes), kit.Setting(q.Arguments, "x-initial-cluster-size", nodes)) > nodes
	}
	if replicated && to.vhost.Server.Attached == nil {
		l.Changed = append(l.Changed, fmt.Sprintf("Queues that ask for more replicas have %d, one for each node of the trial.", nodes))
	}
	return nil
}

func (to loader) loadBindings(ctx context.Context, l *loaded) error {
	for _, b := range l.Bindings {
		if l.absent[object{"exchange", b.Source}] || l.absent[object{b.DestinationType, b.Destination}] {
			continue // the broker would only say that it is missing
		}
		to.vhost.Record(b.DestinationType+".bind", vhost.WithArguments(map[string]any{"destination": b.Destination, "source": b.Source, "routing_key": b.Key}, b.Arguments))
		err := to.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			if b.ToExchange() {
				return ch.ExchangeBind(b.Destination, b.Key, b.Source, false, codec.Table(b.Arguments))
			}
			return ch.QueueBind(b.Destination, b.Key, b.Source, false, codec.Table(b.Arguments))
		})
		if err := l.note("binding", b.String(), err); err != nil {
			return err
		}
	}
	return nil
}
