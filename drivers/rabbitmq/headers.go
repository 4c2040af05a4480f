package rabbitmq

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

// The lab's own headers. They do not start with "x-", which the broker keeps for itself.
const (
	numberHeader = "brokerlab-n"
	topicHeader  = "brokerlab-topic" // only where the routing key is not the topic
	fromHeader   = "brokerlab-from"  // on a reply
)

// table turns JSON values into AMQP's.
func table(values map[string]any) amqp.Table {
	converted := make(amqp.Table, len(values)+1)
	for name, value := range values {
		converted[name] = field(value)
	}
	return converted
}

func field(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return table(value)
	case []any:
		return each(value, field)
	}
	return value
}

// plain turns a value of either client into a JSON value. Times become Unix seconds.
func plain(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return value
	case []byte:
		return string(value)
	case time.Time:
		return value.Unix()
	case []any:
		return each(value, plain)
	case amqp.Table:
		return plain(map[string]any(value))
	case map[string]any:
		converted := make(map[string]any, len(value))
		for name, item := range value {
			converted[name] = plain(item)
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

// numberIn reads the lab's header, which is text on a message for a user's program.
func numberIn(headers map[string]any) int {
	value := plain(headers[numberHeader])
	if text, ok := value.(string); ok {
		n, _ := strconv.Atoi(text)
		return n
	}
	n, _ := value.(int64)
	return int(n)
}

// describe builds a delivery from a message's routing key, headers and body.
func describe(key string, headers map[string]any, body []byte) drivers.Delivery {
	d := drivers.Delivery{Topic: key, Offset: drivers.None, Shard: drivers.None, Body: body}
	for name, value := range headers {
		switch name {
		case numberHeader:
			d.N = numberIn(headers)
		case topicHeader:
			d.Topic, _ = value.(string)
		default:
			if d.Headers == nil {
				d.Headers = make(map[string]any, len(headers))
			}
			d.Headers[name] = plain(value)
		}
	}
	if deaths, _ := d.Headers["x-death"].([]any); len(deaths) > 0 {
		latest, _ := deaths[0].(map[string]any)
		d.Reason = setting(latest, "reason", "")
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
	for _, entry := range slices.Backward(setting(headers, "x-death", []any(nil))) {
		fields, _ := entry.(map[string]any)
		deaths = append(deaths, drivers.Death{
			Queue: setting(fields, "queue", ""), Cause: causes[setting(fields, "reason", "")], Count: int(setting(fields, "count", int64(1))),
		})
	}
	if deaths != nil || headers == nil {
		return deaths
	}
	for _, prefix := range []string{"x-first-death-", "x-last-death-"} {
		if queue, ok := headers[prefix+"queue"].(string); ok {
			deaths = append(deaths, drivers.Death{Queue: queue, Cause: causes[setting(headers, prefix+"reason", "")], Count: 1})
		}
	}
	return slices.Compact(deaths)
}

// countHeaders are a quorum queue's counts of a message's returns. From 4.3 the first has them all, and the
// second only those that count towards the delivery limit.
var countHeaders = []string{"x-acquired-count", "x-delivery-count"}

// attemptOf returns a quorum queue's own count of deliveries. A first delivery may bear a count that was republished.
func attemptOf(d drivers.Delivery) int {
	for _, name := range countHeaders {
		if returns, ok := d.Headers[name].(int64); ok && d.Redelivered {
			return int(returns) + 1
		}
	}
	return 1
}

// delivery describes a message that came over AMQP from a part of a queue.
func (t *topology) delivery(m *amqp.Delivery, shard int) drivers.Delivery {
	d := describe(m.RoutingKey, m.Headers, m.Body)
	d.Redelivered, d.Shard = m.Redelivered, shard
	d.Offset = setting(d.Headers, "x-stream-offset", d.Offset)
	if last := len(d.Deaths) - 1; last >= 0 && isWaiting(d.Deaths[last].Queue) {
		d.Reason = "" // a retry is no dead letter
	}
	d.Deaths = slices.DeleteFunc(d.Deaths, func(death drivers.Death) bool { return isWaiting(death.Queue) })
	for i := range d.Deaths {
		d.Deaths[i].Queue = t.nameOf(d.Deaths[i].Queue)
	}
	return d
}
