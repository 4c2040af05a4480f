package rabbitmq

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
)

// kind is a queue type, in the broker's word.
type kind string

const (
	classicKind kind = "classic"
	quorumKind  kind = "quorum"
	streamKind  kind = "stream"
)

var kinds = map[string]kind{classicTarget: classicKind, quorumTarget: quorumKind, streamTarget: streamKind}

// kindOf returns the type that a queue asks for. Where it asks for none, Declare learns it from the broker.
func kindOf(target string, q drivers.Queue) kind {
	arguments := q.Native.Section("arguments").Over(map[string]any{"x-queue-type": string(kinds[target])})
	return kind(setting(arguments, "x-queue-type", string(classicKind)))
}

const deadLetterPrefix = "dlx."

var overflows = map[drivers.Overflow]string{drivers.DropOldest: "drop-head", drivers.RejectNew: "reject-publish"}

// arguments maps a queue's options, whether or not its type has them: that is for the broker to say.
func (v *vhost) arguments(q drivers.Queue) map[string]any {
	of := kindOf(v.cell.Target, q)
	arguments := map[string]any{"x-queue-type": string(kinds[v.cell.Target])}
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
		v.evidence.Note("backoff is the least and the most delay. The broker multiplies the least by the failed deliveries, which a basic.nack is not.")
	}
	// On the stream protocol it is the consumers that ask to be single.
	if q.SingleActive && (of != streamKind || v.readsOverAMQP(q.Name)) {
		arguments["x-single-active-consumer"] = true
	}
	switch {
	case q.Replicas > 0 && of == quorumKind:
		arguments["x-quorum-initial-group-size"] = int64(q.Replicas)
	case q.Replicas > 0 && of == streamKind:
		arguments["x-initial-cluster-size"] = int64(q.Replicas)
	}
	switch {
	case q.AckTimeout == 0:
	case of == streamKind && !v.readsOverAMQP(q.Name):
		v.evidence.Note("ack_timeout has no effect: the stream protocol has no acks to wait for.")
	case !v.olderThan("4.3.0") && of != quorumKind:
		v.evidence.Note("ack_timeout has no effect: from RabbitMQ 4.3 only a quorum queue has a consumer timeout.")
	case v.olderThan("3.12.0"), q.Shards > 0 && of == classicKind:
		v.evidence.Note("ack_timeout has no effect: this queue has only the node's consumer_timeout.")
	case v.olderThan("4.3.0"):
		arguments["x-consumer-timeout"] = q.AckTimeout.Milliseconds()
		v.evidence.Note("ack_timeout is x-consumer-timeout, which the broker checks once a minute by default.")
	default:
		arguments["x-consumer-timeout"] = q.AckTimeout.Milliseconds()
		v.evidence.Note("ack_timeout is x-consumer-timeout. When it runs out, the queue takes the message back and cancels the consumer.")
	}
	return q.Native.Section("arguments").Over(arguments)
}

// checkVersion turns down what this version would accept and pass over.
func (v *vhost) checkVersion(q drivers.Queue) error {
	if q.Backoff != nil && v.olderThan("4.3.0") {
		return drivers.Unsupported(noBackoff)
	}
	return nil
}

func (v *vhost) readsOverAMQP(queue string) bool {
	return slices.ContainsFunc(v.cell.Plan.Consumers, func(c drivers.Consumer) bool {
		return c.Queue == queue && !usesStreamProtocol(v.cell.Target, streamKind, c)
	})
}
