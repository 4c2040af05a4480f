package rabbitmq_test

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// The settings of both sides. The batch is the runner's own, and storeEvery the driver's.
const (
	batchSize  = 256
	prefetch   = 256
	bodySize   = 128
	storeEvery = 10_000
	benchTopic = "jobs.new"
)

// BenchmarkThroughput runs the lab and a bare client loop in turn on one broker, and reports the medians.
// Both send persistent messages with the same headers, and time from the first publish to the last ack.
func BenchmarkThroughput(b *testing.B) {
	cluster := start(b, launch.Spec{RealDisk: true})
	to := testkit.Must(server.EndpointOf(cluster.Server(), 0))(b)
	for _, side := range []struct {
		kind     string
		messages int
		bare     func(b *testing.B, to server.Endpoint, kind string, messages int) time.Duration
	}{
		{"classic", 100 * batchSize, bareQueue},
		{"quorum", 100 * batchSize, bareQueue},
		{"stream", 500 * batchSize, bareStream},
	} {
		b.Run("rabbitmq-"+side.kind, func(b *testing.B) {
			s := parse(b, "throughput", fmt.Sprintf(`
targets: [rabbitmq-%s]
tags: [cost]
steps:
  - queue: {name: work, topics: [%s]}
  - consumer: {name: worker, queue: work, prefetch: %d}
  - publish: {topic: %[2]s, count: %[4]d, size: %d, confirm: batch}
observe: {acked: len(acked("worker"))}
measure: {rate: throughput("worker")}
expect: [{facts: {acked: %[4]d}}]
`, side.kind, benchTopic, prefetch, side.messages, bodySize))
			var lab, bare, ratios []float64
			for b.Loop() {
				outcome := runAll(b, borrowed{cluster, cluster.Server()}, s)[0]
				checkExpected(b, outcome)
				labRate := testkit.Must(strconv.ParseFloat(fmt.Sprint(outcome.Seen.Figures["rate"]), 64))(b)
				bareRate := float64(side.messages) / side.bare(b, to, side.kind, side.messages).Seconds()
				lab, bare, ratios = append(lab, labRate), append(bare, bareRate), append(ratios, labRate/bareRate)
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range map[string][]float64{"lab-msgs/s": lab, "bare-msgs/s": bare, "lab/bare": ratios} {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}

func bareQueue(b *testing.B, to server.Endpoint, kind string, messages int) time.Duration {
	out, in := testkit.Must(dial(b, to, "/").Channel())(b), testkit.Must(dial(b, to, "/").Channel())(b)
	testkit.Must(in.QueueDeclare("work", true, false, false, false, amqp.Table{"x-queue-type": kind}))(b)
	defer func() { testkit.Must(out.QueueDelete("work", false, false, false))(b) }()
	testkit.Check(b, in.QueueBind("work", benchTopic, "amq.topic", false, nil))
	testkit.Check(b, in.Qos(prefetch, 0, false))
	testkit.Check(b, out.Confirm(false))
	deliveries := testkit.Must(in.Consume("work", "", false, false, false, false, nil))(b)
	done := make(chan error, 1)
	go func() {
		var err error
		for n := 0; n < messages && err == nil; n++ {
			err = (<-deliveries).Ack(false)
		}
		done <- err
	}()

	body, confirms, began := make([]byte, bodySize), make([]*amqp.DeferredConfirmation, batchSize), time.Now()
	for n := 0; n < messages; n += batchSize {
		for i := range confirms {
			var err error
			confirms[i], err = out.PublishWithDeferredConfirm("amq.topic", benchTopic, false, false, amqp.Publishing{
				Headers: amqp.Table{"brokerlab-n": int64(n + i)}, DeliveryMode: amqp.Persistent, Body: body,
			})
			if err != nil {
				b.Fatal(err)
			}
		}
		for _, confirm := range confirms {
			if !confirm.Wait() {
				b.Fatal("a message was not confirmed")
			}
		}
	}
	testkit.Check(b, <-done)
	return time.Since(began)
}

func bareStream(b *testing.B, to server.Endpoint, _ string, messages int) time.Duration {
	host, portText, _ := net.SplitHostPort(to.Stream)
	port := testkit.Must(strconv.Atoi(portText))(b)
	env := testkit.Must(stream.NewEnvironment(stream.NewEnvironmentOptions().SetHost(host).SetPort(port).
		SetAddressResolver(stream.AddressResolver{Host: host, Port: port}).SetUser(to.User).SetPassword(to.Password).
		SetReadBuffer(0).SetWriteBuffer(0)))(b)
	defer func() { testkit.Check(b, env.Close()) }()
	testkit.Check(b, env.DeclareStream("work", nil))
	defer func() { testkit.Check(b, env.DeleteStream("work")) }()

	done, read := make(chan struct{}), 0
	consumer := testkit.Must(env.NewConsumer("work", func(from stream.ConsumerContext, _ *amqp10.Message) {
		if read++; read%storeEvery == 0 {
			if err := from.Consumer.StoreOffset(); err != nil {
				b.Error(err)
			}
		}
		if read == messages {
			close(done)
		}
	}, stream.NewConsumerOptions().SetConsumerName("work").SetOffset(stream.OffsetSpecification{}.First())))(b)
	defer func() { testkit.Check(b, consumer.Close()) }()
	producer := testkit.Must(env.NewProducer("work", nil))(b)
	defer func() { testkit.Check(b, producer.Close()) }()
	confirms := producer.NotifyPublishConfirmation()

	body, batch, began := make([]byte, bodySize), make([]message.StreamMessage, batchSize), time.Now()
	for n := 0; n < messages; n += batchSize {
		for i := range batch {
			m := amqp10.NewMessage(body)
			m.ApplicationProperties = map[string]any{"brokerlab-n": int64(n + i), "brokerlab-topic": benchTopic}
			batch[i] = m
		}
		testkit.Check(b, producer.BatchSend(batch))
		for heard := 0; heard < batchSize; {
			heard += len(<-confirms)
		}
	}
	<-done
	return time.Since(began)
}
