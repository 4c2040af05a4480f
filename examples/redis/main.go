// Command redis is brokerlab with one more broker: Redis Streams, as the target redis-streams.
package main

import (
	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func main() {
	brokerlab.Main(nats.Broker(), rabbitmq.Broker(), broker())
}

func broker() drivers.Broker {
	return drivers.Broker{
		Name:           "redis",
		Title:          "Redis",
		DefaultVersion: "7.2.11",
		Targets:        []drivers.Target{{Name: "redis-streams", Summary: "a consumer group on a stream for each topic"}},
		Clients:        []string{"github.com/redis/go-redis/v9"},
		Words: []drivers.Word{
			"queue", "queue.topics", "queue.durable", "queue.exclusive", "queue.auto_delete", "queue.expires", "queue.ttl",
			"queue.max_length", "queue.max_bytes", "queue.overflow", "queue.delivery_limit", "queue.dead_letter",
			"queue.ack_timeout", "queue.max_priority", "queue.single_active", "queue.shards", "queue.replicas", "queue.node",
			"consumer", "fetch", "consumer.queue", "consumer.undeclared", "consumer.topics", "consumer.prefetch", "consumer.ack",
			"consumer.stop_after", "consumer.priority", "consumer.from", "consumer.flush", "consumer.node",
			"on_message.ack", "on_message.requeue", "on_message.reject", "on_message.reply", "on_message.republish",
			"publish", "request", "publish.topic", "publish.headers", "publish.id", "publish.ttl", "publish.priority",
			"publish.persistent", "publish.confirm", "publish.node", "crash", "stop",
		},
		Recipe: recipe(),
		Driver: driver{},
	}
}
