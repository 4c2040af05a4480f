package nats_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const backlogMessages = 1_000_000

// BenchmarkFate sets the lab's last read and accounting of a backlog against a bare client that only reads
// it with an ordered consumer. Each has a fresh server, and the time to fill the stream is left out.
func BenchmarkFate(b *testing.B) {
	launcher := local(b)
	s := parse(b, "backlog", fmt.Sprintf(`
targets: [nats-jetstream]
tags: [cost]
timeout: 5m
steps:
  - queue: {name: work, topics: [%s]}
  - publish: {topic: %[1]s, count: %d, size: %d, confirm: batch}
observe: {stored: fate("work").stored, lost: fate("work").lost}
expect: [{facts: {stored: %[2]d, lost: 0}}]
`, benchTopic, backlogMessages, benchSize))
	var lab, bare, ratios []float64
	for b.Loop() {
		outcome := runAll(b, launcher, testVersion(), s)[0]
		checkExpected(b, outcome)
		var stepsEnded time.Duration
		for event := range outcome.Seen.History.All() {
			if event.Kind == facts.StepEnded {
				stepsEnded = event.At
			}
		}
		took, bareTook := (outcome.Seen.Took - stepsEnded).Seconds(), onFreshServer(b, launcher, bareRead).Seconds()
		lab, bare, ratios = append(lab, took), append(bare, bareTook), append(ratios, took/bareTook)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(lab), "lab-s")
	b.ReportMetric(median(bare), "bare-s")
	b.ReportMetric(median(ratios), "lab-time/bare-time")
}

func bareRead(b *testing.B, publisher, consumer *client.Conn) time.Duration {
	stream := testkit.Must(testkit.Must(jetstream.New(consumer))(b).CreateStream(b.Context(), jetstream.StreamConfig{Name: "work", Subjects: []string{benchTopic}}))(b)
	js, body := testkit.Must(jetstream.New(publisher))(b), make([]byte, benchSize)
	for n := 1; n <= backlogMessages; n++ {
		testkit.Must(js.PublishMsgAsync(&client.Msg{Subject: benchTopic, Header: client.Header{"Brokerlab-N": {strconv.Itoa(n)}}, Data: body}))(b)
		if n%benchBatch == 0 || n == backlogMessages {
			<-js.PublishAsyncComplete()
		}
	}
	began := time.Now()
	reader := testkit.Must(stream.OrderedConsumer(b.Context(), jetstream.OrderedConsumerConfig{}))(b)
	messages := testkit.Must(reader.Messages(jetstream.PullMaxMessages(10_000)))(b)
	defer messages.Stop()
	for range backlogMessages {
		testkit.Must(messages.Next())(b)
	}
	return time.Since(began)
}
