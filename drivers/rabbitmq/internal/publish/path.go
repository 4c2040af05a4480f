package publish

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// path is where a topic's messages go, and how.
type path struct {
	topic    string
	bindings []route.Binding // that it was worked out from
	routed   []string
	hops     []hop
}

// hop is one publish: to a stream by the stream protocol, or else to an exchange.
type hop struct {
	stream        string
	exchange, key string
}

// pathfinder works out how the messages of one step are sent, from the bindings of the queue steps.
type pathfinder struct {
	vhost    *vhost.Vhost
	options  drivers.Publishing
	exchange string
}

// newPathfinder returns the pathfinder of a step with these options.
func newPathfinder(v *vhost.Vhost, options drivers.Publishing) pathfinder {
	return pathfinder{v, options, kit.Setting(options.Native, "exchange", kit.Setting(options.Consumer, "republish_exchange", queue.TopicExchange))}
}

// find returns a message's path.
func (p pathfinder) find(bindings []route.Binding, known func(name string) *queue.Queue, m *drivers.Message) (*path, error) {
	found := &path{topic: m.Topic, bindings: bindings}
	var whole []*queue.Queue // not sharded
	literal := true
	for _, b := range bindings {
		if !b.Takes(p.exchange, route.Message{Key: m.Topic, Headers: m.Headers}) || slices.Contains(found.routed, b.To) {
			continue
		}
		found.routed = append(found.routed, b.To)
		if q := known(b.To); q.Sharded {
			found.hops = append(found.hops, p.shardHop(q, kit.ShardKey(m.Topic)))
		} else {
			whole, literal = append(whole, q), literal && b.Literal()
		}
	}
	if p.exchange == "" && known(m.Topic) != nil {
		found.routed = []string{m.Topic}
	}

	// A step that changes the topology through the API may have bound more than the queue steps did.
	direct := len(whole) == 1 && p.speaksStream(whole[0]) && literal && !p.rebinds()
	switch {
	case direct, NeedsStreamProtocol(p.options) && len(whole) == 1 && p.speaksStream(whole[0]):
		found.hops = append(found.hops, hop{stream: whole[0].Parts[0]})
	case NeedsStreamProtocol(p.options) && (len(whole) > 0 || len(found.hops) == 0):
		return nil, drivers.Skipped("Over the stream protocol the lab publishes to one stream, and this topic does not lead to exactly one.")
	case len(whole) > 0 || len(found.hops) == 0:
		found.hops = append(found.hops, hop{exchange: p.exchange, key: m.Topic})
	}
	return found, nil
}

func same(a, b []route.Binding) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (p pathfinder) speaksStream(q *queue.Queue) bool {
	return p.vhost.Target == queue.StreamTarget && q.Kind == queue.Stream && !NeedsAMQP(p.options)
}

func (p pathfinder) rebinds() bool {
	return slices.ContainsFunc(p.vhost.Plan.Calls, func(call drivers.Call) bool {
		return strings.Contains(call.Path, "bindings/")
	})
}

// shardHop leaves the choice of a shard to the hash exchange. For a super stream it is the client's.
func (p pathfinder) shardHop(q *queue.Queue, key string) hop {
	if q.Kind != queue.Stream {
		return hop{exchange: q.Name, key: key}
	}
	strategy := stream.NewHashRoutingStrategy(func(message.StreamMessage) string { return key })
	picked, _ := strategy.Route(new(amqp.AMQP10), q.Parts) // it fails only without a message
	if p.speaksStream(q) {
		return hop{stream: picked[0]}
	}
	return hop{exchange: q.Name, key: strconv.Itoa(q.ShardOf(picked[0]))}
}

// NeedsAMQP reports whether a publish asks for something that only AMQP 0-9-1 has.
func NeedsAMQP(p drivers.Publishing) bool {
	return p.TTL != nil || p.Priority != nil || p.Atomic != "" || p.User != "" || p.Consumer["republish_exchange"] != nil ||
		p.Native["protocol"] == "amqp" || p.Native["exchange"] != nil || p.Native["mandatory"] == true
}

// NeedsStreamProtocol reports whether a publish asks for something that only the stream protocol has.
func NeedsStreamProtocol(p drivers.Publishing) bool {
	return p.Native["protocol"] == "stream" ||
		p.Native["producer"] != nil || p.Native["publishing_id"] != nil || p.Native["sub_entry_size"] != nil
}

// router says where publishes and dead letters go, by the routes of one survey.
type router struct {
	routes *queue.Routes
	vhost  *vhost.Vhost
}

// NewRouter returns the router of some routes.
func NewRouter(v *vhost.Vhost, r *queue.Routes) drivers.Router { return &router{r, v} }

func (r *router) Publish(options drivers.Publishing, m drivers.Message) drivers.Route {
	path, err := newPathfinder(r.vhost, options).find(r.routes.Bindings, func(name string) *queue.Queue { return r.routes.Queues[name] }, &m)
	if err != nil {
		return drivers.Route{} // it was never sent
	}
	unknown := codec.LabHeaders
	if options.Confirm == "" {
		unknown = codec.UsedHeaders
	}
	walk := r.routes.Table.Walk()
	for _, to := range path.hops {
		if name, listed := r.routes.Table.Queues[to.stream]; listed {
			walk.Add(name)
		} else if to.stream == "" {
			walk.Publish(to.exchange, route.Message{Key: to.key, Headers: m.Headers, Unknown: unknown})
		}
	}
	// What is sent to the topic of a queue step stays on that queue's account when the queue has gone.
	for _, name := range path.routed {
		if q := r.routes.Queues[name]; q.Gone && q.Declared {
			walk.Add(name)
		}
	}
	return walk.Route()
}

func (r *router) DeadLetter(name string, m drivers.Message) (drivers.Route, string) {
	return r.routes.DeadLetter(name, m)
}
