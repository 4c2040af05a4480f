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
		Recipe:         recipe(),
		Driver:         driver{},
	}
}
