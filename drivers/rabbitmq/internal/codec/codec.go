// Package codec turns values and headers into RabbitMQ's and back, for both protocols.
package codec

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// The lab's own headers. They do not start with "x-", which the broker keeps for itself.
const (
	NumberHeader = "brokerlab-n"
	TopicHeader  = "brokerlab-topic" // only where the routing key is not the topic
	FromHeader   = "brokerlab-from"  // on a reply
)

// Table turns JSON values into AMQP's.
func Table(values map[string]any) amqp.Table {
	converted := make(amqp.Table, len(values)+1)
	for name, value := range values {
		converted[name] = field(value)
	}
	return converted
}

func field(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return Table(value)
	case []any:
		return each(value, field)
	}
	return value
}

// Plain turns a value of either client into a JSON value. Times become Unix seconds.
func Plain(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return value
	case []byte:
		return string(value)
	case time.Time:
		return value.Unix()
	case []any:
		return each(value, Plain)
	case amqp.Table:
		return Plain(map[string]any(value))
	case map[string]any:
		converted := make(map[string]any, len(value))
		for name, item := range value {
			converted[name] = Plain(item)
		}
		return converted
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return fmt.Sprint(value)
}

func each[T any](list []T, convert func(T) T) []T {
	converted := make([]T, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// NumberIn reads the lab's header, which is text on a message for a user's program.
func NumberIn(headers map[string]any) int {
	value := Plain(headers[NumberHeader])
	if text, ok := value.(string); ok {
		n, _ := strconv.Atoi(text)
		return n
	}
	n, _ := value.(int64)
	return int(n)
}

// Describe builds a delivery from a message's routing key, headers and body.
func Describe(key string, headers map[string]any, body []byte) drivers.Delivery {
	d := drivers.Delivery{Topic: key, Offset: drivers.None, Shard: drivers.None, Body: body}
	for name, value := range headers {
		switch name {
		case NumberHeader:
			d.N = NumberIn(headers)
		case TopicHeader:
			d.Topic, _ = value.(string)
		default:
			if d.Headers == nil {
				d.Headers = make(map[string]any, len(headers))
			}
			d.Headers[name] = Plain(value)
		}
	}
	if deaths, _ := d.Headers["x-death"].([]any); len(deaths) > 0 {
		latest, _ := deaths[0].(map[string]any)
		d.Reason = kit.Setting(latest, "reason", "")
	}
	d.Deaths = deathsIn(d.Headers)
	return d
}

var causes = map[string]drivers.Cause{
	"rejected": drivers.CauseRejected, "expired": drivers.CauseExpired,
	"maxlen": drivers.CauseOverflow, "delivery_limit": drivers.CauseDeliveryLimit,
}

// deathsIn reads x-death, which has the latest first. The stream protocol shows only the first and last death.
func deathsIn(headers map[string]any) (deaths []drivers.Death) {
	for _, entry := range slices.Backward(kit.Setting(headers, "x-death", []any(nil))) {
		fields, _ := entry.(map[string]any)
		deaths = append(deaths, drivers.Death{
			Queue: kit.Setting(fields, "queue", ""), Cause: causes[kit.Setting(fields, "reason", "")], Count: int(kit.Setting(fields, "count", int64(1))),
		})
	}
	if deaths != nil || headers == nil {
		return deaths
	}
	for _, prefix := range []string{"x-first-death-", "x-last-death-"} {
		if queue, ok := headers[prefix+"queue"].(string); ok {
			deaths = append(deaths, drivers.Death{Queue: queue, Cause: causes[kit.Setting(headers, prefix+"reason", "")], Count: 1})
		}
	}
	return slices.Compact(deaths)
}

// CountHeaders are a quorum queue's counts of a message's returns. From 4.3 the first has them all, and the
// second only those that count towards the delivery limit.
var CountHeaders = []string{"x-acquired-count", "x-delivery-count"}

// AttemptOf returns a quorum queue's own count of deliveries. A first delivery may bear a count that was republished.
func AttemptOf(d drivers.Delivery) int {
	for _, name := range CountHeaders {
		if returns, ok := d.Headers[name].(int64); ok && d.Redelivered {
			return int(returns) + 1
		}
	}
	return 1
}

// The headers that a message has beside a scenario's: the lab's, and after a delivery or a death the broker's.
var (
	LabHeaders  = []string{"brokerlab-"}
	UsedHeaders = []string{"brokerlab-", "x-death", "x-first-death-", "x-last-death-", "x-delivery-count", "x-acquired-count", "x-stream-"}
)
