package rabbitmq

import (
	"slices"
	"strconv"
	"strings"
	"time"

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
	case v.olderThan("3.12.0"), q.Shards > 0 && of == classicKind:
		v.evidence.Note("ack_timeout has no effect: this queue has only the node's consumer_timeout.")
	default:
		arguments["x-consumer-timeout"] = q.AckTimeout.Milliseconds()
		v.evidence.Note("ack_timeout is x-consumer-timeout, which the broker checks once a minute by default.")
	}
	return q.Native.Section("arguments").Over(arguments)
}

func (v *vhost) readsOverAMQP(queue string) bool {
	return slices.ContainsFunc(v.cell.Plan.Consumers, func(c drivers.Consumer) bool {
		return c.Queue == queue && !usesStreamProtocol(v.cell.Target, streamKind, c)
	})
}

// limits reads back from the final arguments what can explain a missing message.
func (v *vhost) limits(arguments map[string]any) drivers.Limits {
	number := func(name string) *int64 {
		if n, ok := arguments[name].(int64); ok && n >= 0 { // a delivery limit of -1 is none
			return &n
		}
		return nil
	}
	limits := drivers.Limits{
		TTL:           maxAge(setting(arguments, "x-max-age", "")),
		MaxLength:     number("x-max-length"),
		MaxBytes:      number("x-max-length-bytes"),
		DeliveryLimit: number("x-delivery-limit"),
	}
	if ms := number("x-message-ttl"); ms != nil {
		limits.TTL = new(time.Duration(*ms) * time.Millisecond)
	}
	if exchange, ok := arguments["x-dead-letter-exchange"].(string); ok {
		limits.DeadLetter = v.deadLetterQueue(exchange, setting(arguments, "x-dead-letter-routing-key", ""))
	}
	return limits
}

// deadLetterQueue names the first queue of the plan that dead letters with this key can reach.
func (v *vhost) deadLetterQueue(exchange, key string) string {
	for _, q := range v.cell.Plan.Queues {
		if exchange == deadLetterPrefix+q.Name || exchange == "" && key == q.Name {
			return q.Name
		}
		for _, b := range bindingsOf(q) {
			if b.Takes(exchange, key, nil) || key == "" && b.Exchange == exchange && exchange != topicExchange {
				return q.Name
			}
		}
	}
	return ""
}

const day = 24 * time.Hour

var ageUnits = map[string]time.Duration{
	"Y": 365 * day, "M": 30 * day, "D": day, "h": time.Hour, "m": time.Minute, "s": time.Second,
}

func maxAge(age string) *time.Duration {
	for suffix, unit := range ageUnits {
		if digits, ok := strings.CutSuffix(age, suffix); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				return new(time.Duration(n) * unit)
			}
		}
	}
	return nil
}
