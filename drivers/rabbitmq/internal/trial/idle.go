package trial

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	soonMS = int64(100)
	// namesInPattern keeps a pattern within what the broker can compile.
	namesInPattern = 100
)

// idleTrial lets unused queues expire.
type idleTrial struct {
	api       *manage.Client
	conns     *vhost.Conns
	directory *queue.Directory
	site      *site
	catcher   *catcher
	courier   *courier

	policies int // that it has set for good
}

// outliveQueues comes last, as it costs the queues that expire. Their times have been put off, and an operator
// policy now brings them near.
func (t *idleTrial) outliveQueues(ctx context.Context) error {
	queues := t.site.pick(func(q *queue.Queue) bool { return q.Kind != queue.Stream && q.InForce.Limit("expires") != nil })
	if err := t.catcher.release(ctx, queues...); err != nil || queues == nil {
		return err
	}
	t.site.Doing("letting %d queues expire", len(queues))
	idle, err := t.idleTimes(ctx, queues)
	if err != nil {
		return err
	}
	var paths []*path
	var names []string
	for _, q := range queues {
		paths, names = append(paths, newPath(&route.Sample{Key: q.Name}, nil, stop{queue: q.Name})), append(names, q.Name)
	}
	walks, err := t.courier.newWalker(ack).send(ctx, paths)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(names, namesInPattern) {
		if err := t.expireAfter(ctx, "operator-policies", soonMS, some...); err != nil {
			return err
		}
	}
	gone, err := t.awaitDeletion(ctx, names...)
	if err == nil {
		err = t.catcher.settle(ctx)
	}
	for _, w := range walks {
		q := t.site.queues[w.queue()]
		if !gone[q.Name] {
			t.site.Seen.Expired.Set(q.Name, anyKey, kit.Unknown(kit.NotInTime))
			continue
		}
		t.site.Deleted(q.Name, idle[q.Name])
		if w.onward == nil && (!hasTTL(q) || idle[q.Name] <= t.site.loaded.scale.TTL(*q.InForce.Limit("message-ttl"))) {
			t.site.Seen.Expired.Set(q.Name, anyKey, topology.Fate{End: topology.EndDropped, Flaw: topology.FlawQueueExpires})
		}
	}
	return err
}

// idleTimes says how long the file lets each queue be unused.
func (t *idleTrial) idleTimes(ctx context.Context, queues []*queue.Queue) (map[string]time.Duration, error) {
	listing, err := t.directory.List(ctx)
	if err != nil {
		return nil, err
	}
	times, policyWins := map[string]time.Duration{}, map[queue.Kind]bool{}
	for _, q := range queues {
		ms := *q.InForce.Limit("expires")
		if longer := queue.Settings(listing[q.Name].Effective).Limit("expires"); longer != nil && *longer > ms {
			if _, asked := policyWins[q.Kind]; !asked {
				if policyWins[q.Kind], err = t.longerPolicyWins(ctx, q.Kind); err != nil {
					return nil, err
				}
			}
			if policyWins[q.Kind] {
				ms = *longer
			}
		}
		times[q.Name] = t.site.loaded.scale.Expires(ms)
	}
	return times, nil
}

// longerPolicyWins sets a policy's long expiry against a queue's short one, as versions differ on that and do not say.
// The policy has won if the queue outlives two others of the short one, each made after the last.
func (t *idleTrial) longerPolicyWins(ctx context.Context, of queue.Kind) (bool, error) {
	rival, clock := trialPolicy+".rival."+string(of), trialPolicy+".clock."+string(of)
	declare := func(name string, policyMS int64) error {
		if err := t.expireAfter(ctx, "policies", policyMS, name); err != nil {
			return err
		}
		return t.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": string(of), "x-expires": 5 * soonMS})
			return err
		})
	}
	if err := declare(rival, (24 * time.Hour).Milliseconds()); err != nil {
		return false, err
	}
	for range 2 {
		if err := declare(clock, 5*soonMS); err != nil {
			return false, err
		}
		if _, err := t.awaitDeletion(ctx, clock); err != nil {
			return false, err
		}
		if _, exists, err := t.api.Queue(ctx, rival); !exists {
			return false, err
		}
	}
	return true, nil
}

func (t *idleTrial) expireAfter(ctx context.Context, resource string, ms int64, queues ...string) error {
	var patterns []string
	for _, name := range queues {
		patterns = append(patterns, regexp.QuoteMeta(name))
	}
	policy := definitions.Policy{Pattern: "^(" + strings.Join(patterns, "|") + ")$", ApplyTo: "queues", Priority: topPriority, Definition: map[string]any{"expires": ms}}
	t.policies++
	return t.api.PutNamed(ctx, resource, trialPolicy+"."+strconv.Itoa(t.policies), bodyOf(policy))
}

// awaitDeletion returns those of some queues that have gone, when all have or none has for a good while.
func (t *idleTrial) awaitDeletion(ctx context.Context, queues ...string) (map[string]bool, error) {
	gone, deadline := map[string]bool{}, time.Now().Add(kit.Patience)
	for _, name := range queues {
		deleted, err := kit.AwaitLimit(ctx, deadline, func() (bool, error) {
			_, exists, err := t.api.Queue(ctx, name)
			return !exists, err
		})
		if err != nil {
			return nil, err
		}
		if deleted {
			gone[name], deadline = true, time.Now().Add(kit.Patience)
		}
	}
	return gone, nil
}
