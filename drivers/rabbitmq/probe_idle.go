package rabbitmq

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	soonMS = int64(100)
	// namesInPattern keeps a pattern within what the broker can compile.
	namesInPattern = 100
)

// outliveQueues comes last, as it costs the queues that expire. Their times have been put off, and an operator
// policy now brings them near.
func (p *prober) outliveQueues(ctx context.Context) error {
	queues := p.pick(func(q *queue) bool { return q.kind != streamKind && q.inForce.limit("expires") != nil })
	if err := p.release(ctx, queues...); err != nil || queues == nil {
		return err
	}
	p.doing("letting %d queues expire", len(queues))
	idle, err := p.idleTimes(ctx, queues)
	if err != nil {
		return err
	}
	var ways []*way
	var names []string
	for _, q := range queues {
		ways, names = append(ways, newWay(&route.Sample{Key: q.name}, nil, stop{queue: q.name})), append(names, q.name)
	}
	walks, err := p.newWalker(ack).send(ctx, ways)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(names, namesInPattern) {
		if err := p.expireAfter(ctx, "operator-policies", soonMS, some...); err != nil {
			return err
		}
	}
	gone, err := p.awaitDeletion(ctx, names...)
	if err == nil {
		err = p.settle(ctx)
	}
	for _, w := range walks {
		q, described := p.queues[w.queue()], p.seen.Queues[w.queue()]
		if !gone[q.name] {
			p.seen.Expired.Set(q.name, anyKey, unknown(notInTime))
			continue
		}
		described.Deleted = idle[q.name].String()
		p.seen.Queues[q.name] = described
		if w.onward == nil && (!hasTTL(q) || idle[q.name] <= p.loaded.scale.TTL(*q.inForce.limit("message-ttl"))) {
			p.seen.Expired.Set(q.name, anyKey, topo.Fate{End: topo.EndDropped, Flaw: topo.FlawQueueExpires})
		}
	}
	return err
}

// idleTimes says how long the file lets each queue be unused.
func (p *prober) idleTimes(ctx context.Context, queues []*queue) (map[string]time.Duration, error) {
	listing, err := p.topology.listQueues(ctx)
	if err != nil {
		return nil, err
	}
	times, policyWins := map[string]time.Duration{}, map[kind]bool{}
	for _, q := range queues {
		ms := *q.inForce.limit("expires")
		if longer := settings(listing[q.name].Effective).limit("expires"); longer != nil && *longer > ms {
			if _, asked := policyWins[q.kind]; !asked {
				if policyWins[q.kind], err = p.longerPolicyWins(ctx, q.kind); err != nil {
					return nil, err
				}
			}
			if policyWins[q.kind] {
				ms = *longer
			}
		}
		times[q.name] = p.loaded.scale.Expires(ms)
	}
	return times, nil
}

// longerPolicyWins sets a policy's long expiry against a queue's short one, as versions differ on that and do not say.
// The policy has won if the queue outlives two others of the short one, each made after the last.
func (p *prober) longerPolicyWins(ctx context.Context, of kind) (bool, error) {
	rival, clock := probePolicy+".rival."+string(of), probePolicy+".clock."+string(of)
	declare := func(name string, policyMS int64) error {
		if err := p.expireAfter(ctx, "policies", policyMS, name); err != nil {
			return err
		}
		return p.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": string(of), "x-expires": 5 * soonMS})
			return err
		})
	}
	if err := declare(rival, day.Milliseconds()); err != nil {
		return false, err
	}
	for range 2 {
		if err := declare(clock, 5*soonMS); err != nil {
			return false, err
		}
		if _, err := p.awaitDeletion(ctx, clock); err != nil {
			return false, err
		}
		if _, exists, err := p.api.Queue(ctx, rival); !exists {
			return false, err
		}
	}
	return true, nil
}

func (p *prober) expireAfter(ctx context.Context, resource string, ms int64, queues ...string) error {
	var patterns []string
	for _, name := range queues {
		patterns = append(patterns, regexp.QuoteMeta(name))
	}
	policy := definitions.Policy{Pattern: "^(" + strings.Join(patterns, "|") + ")$", ApplyTo: "queues", Priority: topPriority, Definition: map[string]any{"expires": ms}}
	p.policies++
	return p.api.PutNamed(ctx, resource, probePolicy+"."+strconv.Itoa(p.policies), bodyOf(policy))
}

// awaitDeletion returns those of some queues that have gone, when all have or none has for a good while.
func (p *prober) awaitDeletion(ctx context.Context, queues ...string) (map[string]bool, error) {
	gone, deadline := map[string]bool{}, time.Now().Add(limitPatience)
	for _, name := range queues {
		err := wait.Until(ctx, func() (bool, error) {
			_, exists, err := p.api.Queue(ctx, name)
			if !exists && err == nil {
				gone[name], deadline = true, time.Now().Add(limitPatience)
			}
			return !exists || time.Now().After(deadline), err
		})
		if err != nil {
			return nil, err
		}
	}
	return gone, nil
}
