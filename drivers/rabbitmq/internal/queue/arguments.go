package queue

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// The targets, each of which has one type of queue.
const (
	ClassicTarget = "rabbitmq-classic"
	QuorumTarget  = "rabbitmq-quorum"
	StreamTarget  = "rabbitmq-stream"
)

// Kind is a queue type, in the broker's word.
type Kind string

// The types of queue.
const (
	Classic Kind = "classic"
	Quorum  Kind = "quorum"
	Stream  Kind = "stream"
)

// Kinds gives each target's type of queue.
var Kinds = map[string]Kind{ClassicTarget: Classic, QuorumTarget: Quorum, StreamTarget: Stream}

// KindOf returns the type that a queue asks for. Where it asks for none, Declare learns it from the broker.
func KindOf(target string, q drivers.Queue) Kind {
	arguments := q.Native.Section("arguments").Over(map[string]any{"x-queue-type": string(Kinds[target])})
	return Kind(kit.Setting(arguments, "x-queue-type", string(Classic)))
}

const deadLetterPrefix = "dlx."

var overflows = map[drivers.Overflow]string{drivers.DropOldest: "drop-head", drivers.RejectNew: "reject-publish"}

// argumentsOf maps a queue's options, whether or not its type has them: that is for the broker to say.
func argumentsOf(v *vhost.Vhost, q drivers.Queue) map[string]any {
	of := KindOf(v.Target, q)
	arguments := map[string]any{"x-queue-type": string(Kinds[v.Target])}
	for name, number := range map[string]*int64{
		"x-max-length":       q.MaxLength,
		"x-max-length-bytes": q.MaxBytes,
		"x-delivery-limit":   q.DeliveryLimit,
		"x-max-priority":     q.MaxPriority,
	} {
		if number != nil {
			arguments[name] = *number
		}
	}
	if q.TTL != nil {
		arguments["x-message-ttl"] = q.TTL.Milliseconds()
	}
	if q.Expires > 0 {
		arguments["x-expires"] = q.Expires.Milliseconds()
	}
	if q.Overflow != "" {
		arguments["x-overflow"] = overflows[q.Overflow]
	}
	if q.DeadLetter != "" {
		arguments["x-dead-letter-exchange"] = deadLetterPrefix + q.DeadLetter
	}
	if q.Backoff != nil {
		arguments["x-delayed-retry-type"] = "all"
		arguments["x-delayed-retry-min"], arguments["x-delayed-retry-max"] = slices.Min(q.Backoff).Milliseconds(), slices.Max(q.Backoff).Milliseconds()
		v.Evidence.Note("backoff is the least and the most delay. The broker multiplies the least by the failed deliveries, which a basic.nack is not.")
	}
	// On the stream protocol it is the consumers that ask to be single.
	if q.SingleActive && (of != Stream || readsOverAMQP(v, q.Name)) {
		arguments["x-single-active-consumer"] = true
	}
	switch {
	case q.Replicas > 0 && of == Quorum:
		arguments["x-quorum-initial-group-size"] = int64(q.Replicas)
	case q.Replicas > 0 && of == Stream:
		arguments["x-initial-cluster-size"] = int64(q.Replicas)
	}
	switch {
	case q.AckTimeout == 0:
	case of == Stream && !readsOverAMQP(v, q.Name):
		v.Evidence.Note("ack_timeout has no effect: the stream protocol has no acks to wait for.")
	case !v.OlderThan("4.3.0") && of != Quorum:
		v.Evidence.Note("ack_timeout has no effect: from RabbitMQ 4.3 only a quorum queue has a consumer timeout.")
	case v.OlderThan("3.12.0"), q.Shards > 0 && of == Classic:
		v.Evidence.Note("ack_timeout has no effect: this queue has only the node's consumer_timeout.")
	case v.OlderThan("4.3.0"):
		arguments["x-consumer-timeout"] = q.AckTimeout.Milliseconds()
		v.Evidence.Note("ack_timeout is x-consumer-timeout, which the broker checks once a minute by default.")
	default:
		arguments["x-consumer-timeout"] = q.AckTimeout.Milliseconds()
		v.Evidence.Note("ack_timeout is x-consumer-timeout. When it runs out, the queue takes the message back and cancels the consumer.")
	}
	return q.Native.Section("arguments").Over(arguments)
}

// checkVersion turns down what this version would accept and then ignore.
func checkVersion(v *vhost.Vhost, q drivers.Queue) error {
	if q.Backoff != nil && v.OlderThan("4.3.0") {
		return drivers.Unsupported(NoBackoff)
	}
	return nil
}

func readsOverAMQP(v *vhost.Vhost, queue string) bool {
	return slices.ContainsFunc(v.Plan.Consumers, func(c drivers.Consumer) bool {
		return c.Queue == queue && !UsesStreamProtocol(v.Target, Stream, c)
	})
}

// UsesStreamProtocol reports whether a consumer reads a queue of this type over the stream protocol.
func UsesStreamProtocol(target string, of Kind, c drivers.Consumer) bool {
	return target == StreamTarget && of == Stream && c.Native["protocol"] != "amqp"
}

// NoBackoff says why a queue cannot have that option.
const NoBackoff = "Only a quorum queue has delays of its own between deliveries, and only from RabbitMQ 4.3."
