package nats_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// The settings of both sides. The batch is the runner's own for confirm: batch.
const (
	benchMessages = 200 * benchBatch
	benchBatch    = 256
	benchPrefetch = 256
	benchSize     = 128
	benchTopic    = "jobs.new"
)

// BenchmarkThroughput runs the lab and a bare client loop in turn, each on a fresh server, and reports
// the medians. Both send the message's number in a header, and time from first publish to last ack.
func BenchmarkThroughput(b *testing.B) {
	for _, side := range []struct {
		target string
		bare   func(b *testing.B, publisher, consumer *client.Conn) time.Duration
	}{{"nats-core", bareCore}, {"nats-jetstream", bareJetStream}} {
		b.Run(side.target, func(b *testing.B) {
			launcher := local(b)
			s := parse(b, "throughput", fmt.Sprintf(`
targets: [%s]
tags: [cost]
steps:
  - queue: {name: work, topics: [%s]}
  - consumer: {name: worker, queue: work, prefetch: %d}
  - publish: {topic: %[2]s, count: %[4]d, size: %d, confirm: batch}
observe: {acked: len(acked("worker"))}
measure: {rate: throughput("worker")}
expect: [{facts: {acked: %[4]d}}]
`, side.target, benchTopic, benchPrefetch, benchMessages, benchSize))
			var lab, bare, ratios []float64
			for b.Loop() {
				outcome := runAll(b, launcher, testVersion(), s)[0]
				checkExpected(b, outcome)
				rate, err := strconv.ParseFloat(fmt.Sprint(outcome.Seen.Figures["rate"]), 64)
				if err != nil {
					b.Fatal(err)
				}
				bareRate := benchMessages / onFreshServer(b, launcher, side.bare).Seconds()
				lab, bare, ratios = append(lab, rate), append(bare, bareRate), append(ratios, rate/bareRate)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(lab), "lab-msgs/s")
			b.ReportMetric(median(bare), "bare-msgs/s")
			b.ReportMetric(median(ratios), "lab/bare")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func onFreshServer(b *testing.B, launcher launch.Launcher, loop func(*testing.B, *client.Conn, *client.Conn) time.Duration) time.Duration {
	one := drivers.Topology{Clusters: []int{1}}
	cell := drivers.Cell{Name: "bare", Target: "nats-jetstream", Plan: drivers.Plan{Topology: one}}
	cluster := testkit.Must(launcher.Start(b.Context(), launch.Spec{
		Broker: nats.Broker(), Version: testVersion(), Topology: one, Cells: []drivers.Cell{cell}, RealDisk: true,
	}))(b)
	defer func() { testkit.Check(b, cluster.Stop()) }()
	url, options, err := server.Endpoint(cluster.Server(), cell.Name, 0)
	testkit.Check(b, err)
	publisher := testkit.Must(client.Connect(url, options...))(b)
	defer publisher.Close()
	consumer := testkit.Must(client.Connect(url, options...))(b)
	defer consumer.Close()
	return loop(b, publisher, consumer)
}

// timeBatches sends every message, waits after each batch, and then for the consumer.
func timeBatches(b *testing.B, send func(*client.Msg) error, confirm func() error, done <-chan struct{}) time.Duration {
	body, began := make([]byte, benchSize), time.Now()
	for n := 1; n <= benchMessages; n++ {
		err := send(&client.Msg{Subject: benchTopic, Header: client.Header{"Brokerlab-N": {strconv.Itoa(n)}}, Data: body})
		if err == nil && n%benchBatch == 0 {
			err = confirm()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	select {
	case <-done:
	case <-time.After(time.Minute):
		b.Fatal("the consumer did not get every message")
	}
	return time.Since(began)
}

// countdown returns a function that closes done when it has been called for every message.
func countdown() (count func(), done chan struct{}) {
	left, done := benchMessages, make(chan struct{})
	return func() {
		if left--; left == 0 {
			close(done)
		}
	}, done
}

func bareCore(b *testing.B, publisher, consumer *client.Conn) time.Duration {
	count, done := countdown()
	testkit.Must(consumer.QueueSubscribe(benchTopic, "work", func(*client.Msg) { count() }))(b)
	testkit.Check(b, consumer.Flush())
	return timeBatches(b, publisher.PublishMsg, publisher.Flush, done)
}

func bareJetStream(b *testing.B, publisher, consumer *client.Conn) time.Duration {
	count, done := countdown()
	js := testkit.Must(jetstream.New(consumer))(b)
	stream := testkit.Must(js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "work", Subjects: []string{benchTopic}}))(b)
	durable := testkit.Must(stream.CreateConsumer(b.Context(), jetstream.ConsumerConfig{Durable: "work", FilterSubject: benchTopic}))(b)
	consuming := testkit.Must(durable.Consume(func(m jetstream.Msg) {
		if err := m.Ack(); err != nil {
			b.Error(err)
		}
		count()
	}, jetstream.PullMaxMessages(benchPrefetch)))(b)
	defer consuming.Stop()

	js = testkit.Must(jetstream.New(publisher))(b)
	return timeBatches(b, func(m *client.Msg) error {
		_, err := js.PublishMsgAsync(m)
		return err
	}, func() error {
		<-js.PublishAsyncComplete()
		return nil
	}, done)
}
