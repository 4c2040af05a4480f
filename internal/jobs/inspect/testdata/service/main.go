// Command service declares a topology, as a team's program would. With "stay" it keeps running, and with "fail" it fails
// once it has connected. It prints its arguments, as a careless one would.
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	log.Println(os.Args[1:])
	if url := os.Getenv("NATS_URL"); url != "" {
		onNATS(url)
	} else {
		onRabbitMQ(os.Getenv("AMQP_URL"))
	}
	if slices.Contains(os.Args, "stay") {
		time.Sleep(time.Hour)
	}
}

func onNATS(url string) {
	js, ctx := must(jetstream.New(must(nats.Connect(url)))), context.Background()
	if slices.Contains(os.Args, "fail") {
		log.Fatal("no database")
	}
	if slices.Contains(os.Args, "idle") {
		return
	}
	stream := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Storage: jetstream.MemoryStorage}))
	must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "work", MaxDeliver: 3}))
	must(js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "settings"}))
}

func onRabbitMQ(url string) {
	ch := must(must(amqp.Dial(url)).Channel())
	const durable, autoDelete, exclusive = true, true, true
	must(0, ch.ExchangeDeclare("control", "fanout", durable, false, false, false, nil))
	own := must(ch.QueueDeclare("control.0b1e6f0e-7a52-4c1b-9d57-3f6f4f2f8a10", durable, autoDelete, false, false, nil))
	must(0, ch.QueueBind(own.Name, "", "control", false, nil))
	must(ch.QueueDeclare("replies", false, false, exclusive, false, nil))
	must(ch.QueueDeclare("jobs", durable, false, false, false, amqp.Table{"x-dead-letter-exchange": "misspelt"}))
}
