// Command brokerlab runs scenarios against real NATS, RabbitMQ and Kafka servers, and compares what they do.
package main

import (
	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers/kafka"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func main() {
	brokerlab.Main(nats.Broker(), rabbitmq.Broker(), kafka.Broker())
}
