package rabbitmq

import (
	"fmt"
	"reflect"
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

func each(list []any, convert func(any) any) []any {
	converted := make([]any, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// describe builds a delivery from a message's routing key and headers.
func describe(key string, headers map[string]any) drivers.Delivery {
	d := drivers.Delivery{Topic: key, Offset: drivers.None, Shard: drivers.None}
	for name, value := range headers {
		switch name {
		case numberHeader:
			n, _ := plain(value).(int64)
			d.N = int(n)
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
		d.DiedIn, d.Reason = setting(latest, "queue", ""), setting(latest, "reason", "")
	}
	return d
}

// delivery describes a message that came over AMQP from a part of a queue.
func (t *topology) delivery(m *amqp.Delivery, shard int) drivers.Delivery {
	d := describe(m.RoutingKey, m.Headers)
	d.Redelivered, d.Shard = m.Redelivered, shard
	d.Offset = setting(d.Headers, "x-stream-offset", d.Offset)
	if d.DiedIn != "" {
		d.DiedIn = t.nameOf(d.DiedIn)
	}
	return d
}
