// Nats-go is a JetStream worker in the shape that nats.go's guide teaches: it makes its stream and its consumer,
// and acks each message as it comes. With -mended it acks after the work.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/examples/frameworks/internal/order"
)

func main() {
	mended := flag.Bool("mended", false, "ack after the work, and exit when the consumer is gone")
	flag.Parse()
	if err := run(*mended); err != nil {
		log.Fatal(err)
	}
}

func run(mended bool) error {
	handle, options := ackFirst, []nats.Option(nil)
	if mended {
		handle, options = ackLast, []nats.Option{nats.PingInterval(5 * time.Second)}
	}
	conn, err := nats.Connect(os.Getenv("NATS_URL"), options...)
	if err != nil {
		return err
	}
	consumer, err := declare(conn)
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		if err := handle(msg); err != nil {
			log.Print(err)
		}
	})
	if err != nil {
		return err
	}
	if mended {
		<-consuming.Closed()
		return jetstream.ErrConsumerDeleted
	}
	select {}
}

func declare(conn *nats.Conn) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.*"}})
	if err != nil {
		return nil, err
	}
	return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "shipping", AckPolicy: jetstream.AckExplicitPolicy})
}

func ackFirst(msg jetstream.Msg) error {
	if err := msg.Ack(); err != nil {
		return err
	}
	return order.Ship(msg.Data())
}

func ackLast(msg jetstream.Msg) error {
	if err := order.Ship(msg.Data()); err != nil {
		return msg.TermWithReason(err.Error())
	}
	return msg.Ack()
}
