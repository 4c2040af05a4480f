package kafka

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/consumer"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const (
	benchBatch    = 256 // as many as the lab sends before it waits for their confirms
	benchMessages = 1000 * benchBatch
)

// BenchmarkThroughput runs the lab and a bare franz-go loop in turn, each on a fresh server and after a round to warm it up,
// and reports the medians and their ratio.
func BenchmarkThroughput(b *testing.B) {
	s := testkit.Must(parse("bench", fmt.Sprintf(`
rounds: 1
timeout: 5m
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs, count: %d, size: 256, confirm: batch}
observe: {done: len(acked("worker"))}
measure: {rate: throughput("worker")}`, benchMessages)))(b)
	var lab, bare, ratios []float64
	for b.Loop() {
		seen := runAll(b, launch.Options{Launcher: launch.Local}, testVersion, []string{consumer.Target}, s)[0].Seen
		rate, err := strconv.ParseFloat(fmt.Sprint(seen.Figures["rate"]), 64)
		if err != nil {
			b.Fatal(seen.Status, seen.Reason)
		}
		bareRate := bareRate(b)
		lab, bare, ratios = append(lab, rate), append(bare, bareRate), append(ratios, rate/bareRate)
	}
	for unit, values := range map[string][]float64{"lab-msgs/s": lab, "bare-msgs/s": bare, "lab/bare": ratios} {
		b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], unit)
	}
}

func bareRate(b *testing.B) float64 {
	spec := launch.Spec{Broker: Broker(), Version: testVersion, Cells: []drivers.Cell{{Plan: drivers.Plan{Timed: true}}}, RealDisk: true, Timed: true}
	cluster := testkit.Must(testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(b).Start(b.Context(), spec))(b)
	defer func() { testkit.Check(b, cluster.Stop()) }()
	dialer := testkit.Must(wire.NewDialer(cluster.Server()))(b)
	bareLoop(b, dialer, "warm-up")
	return benchMessages / bareLoop(b, dialer, "jobs").Seconds()
}

func bareLoop(b *testing.B, dialer wire.Dialer, topic string) time.Duration {
	producer := testkit.Must(dialer.Client(kgo.DefaultProduceTopic(topic), kgo.DisableIdempotentWrite(),
		kgo.ProducerBatchCompression(kgo.NoCompression())))(b)
	defer producer.Close()
	testkit.Must(kadm.NewClient(producer.Client).CreateTopic(b.Context(), 1, 1, nil, topic))(b)
	reader := testkit.Must(dialer.Client(kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit()))(b)
	defer reader.Close()
	body := make([]byte, 256)
	testkit.Check(b, producer.ProduceSync(b.Context(), &kgo.Record{Value: body}).FirstErr())
	testkit.Check(b, reader.PollFetches(b.Context()).Err()) // it has joined

	began := time.Now()
	go func() {
		batch := make([]*kgo.Record, benchBatch)
		for sent := 0; sent < benchMessages; sent += benchBatch {
			for i := range batch {
				number := kgo.RecordHeader{Key: "brokerlab-n", Value: strconv.AppendInt(nil, int64(sent+i), 10)}
				batch[i] = &kgo.Record{Value: body, Headers: []kgo.RecordHeader{number}}
			}
			if err := producer.ProduceSync(b.Context(), batch...).FirstErr(); err != nil {
				b.Error(err)
				reader.Abort()
				return
			}
		}
	}()
	for got := 0; got < benchMessages; {
		fetches := reader.PollFetches(b.Context())
		testkit.Check(b, fetches.Err())
		got += fetches.NumRecords()
		testkit.Check(b, reader.CommitUncommittedOffsets(b.Context()))
	}
	return time.Since(began)
}
