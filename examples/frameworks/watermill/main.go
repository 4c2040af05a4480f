// Watermill is a Watermill router on a durable RabbitMQ queue, with Watermill's defaults.
// With -mended it moves a message that fails to the queue orders-poison, and can read any header.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/ThreeDotsLabs/watermill/message/router/plugin"
	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/examples/frameworks/internal/order"
)

const poisonQueue = "orders-poison"

func main() {
	mended := flag.Bool("mended", false, "set aside a message that fails, and read any header")
	flag.Parse()
	if err := run(*mended); err != nil {
		log.Fatal(err)
	}
}

// anyHeaders turns each header into text. The default refuses a message with any other kind, and a quorum queue
// adds a number to each message that it delivers again.
type anyHeaders struct{ amqp.DefaultMarshaler }

func (m anyHeaders) Unmarshal(delivery amqp091.Delivery) (*message.Message, error) {
	for name, value := range delivery.Headers {
		delivery.Headers[name] = fmt.Sprint(value)
	}
	return m.DefaultMarshaler.Unmarshal(delivery)
}

func run(mended bool) error {
	logger := watermill.NewStdLogger(false, false)
	config := amqp.NewDurableQueueConfig(os.Getenv("AMQP_URL"))
	if mended {
		config.Marshaler = anyHeaders{}
	}
	subscriber, err := amqp.NewSubscriber(config, logger)
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	if err != nil {
		return err
	}
	router.AddPlugin(plugin.SignalsHandler)
	if mended {
		// A publisher declares no queue, and the broker would drop what is sent to none.
		if err := subscriber.SubscribeInitialize(poisonQueue); err != nil {
			return err
		}
		publisher, err := amqp.NewPublisher(config, logger)
		if err != nil {
			return err
		}
		setAside, err := middleware.PoisonQueue(publisher, poisonQueue)
		if err != nil {
			return err
		}
		router.AddMiddleware(setAside)
	}
	router.AddConsumerHandler("ship", "orders", subscriber, func(msg *message.Message) error {
		return order.Ship(msg.Payload)
	})
	return router.Run(context.Background())
}
