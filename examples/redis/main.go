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
		Targets: []drivers.Target{{
			Name: "redis-streams", Summary: "a consumer group on a stream for each topic",
			Traits: drivers.Keeps | drivers.Competing | drivers.Log,
		}},
		Clients: []string{"github.com/redis/go-redis/v9"},
		// A cell with any other word is skipped, unless Supports calls it unsupported.
		Words: []drivers.Word{
			"queue", "queue.topics", "queue.durable", "queue.ack_timeout", "queue.shards", "exists",
			"consumer", "fetch", "consumer.queue", "consumer.topics", "consumer.prefetch", "consumer.ack",
			"consumer.stop_after", "consumer.from", "consumer.flush", "on_message.ack", "on_message.republish",
			"publish", "publish.topic", "publish.headers", "publish.persistent", "publish.confirm", "crash", "stop",
		},
		Recipe: recipe(),
		Driver: driver{},
	}
}
