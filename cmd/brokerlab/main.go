// Command brokerlab runs scenarios against real NATS and RabbitMQ servers, and compares what they do.
package main

import (
	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func main() {
	brokerlab.Main(nats.Broker(), rabbitmq.Broker())
}
