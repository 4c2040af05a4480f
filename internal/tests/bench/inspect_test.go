package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkInspect times inspect on 20 queues and on 200, beside RabbitMQ's boot alone.
func BenchmarkInspect(b *testing.B) {
	bootAlone(b) // fills the caches
	var boots, few, many time.Duration
	for b.Loop() {
		boots, few, many = boots+bootAlone(b), few+inspectQueues(b, 20), many+inspectQueues(b, 200)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few.Seconds()/boots.Seconds(), "20-queues/boot")
	b.ReportMetric(many.Seconds()/few.Seconds(), "200/20-queues")
	b.ReportMetric(boots.Seconds()/float64(b.N), "boot-alone-s")
}

// inspectQueues gives each service four queues: a quorum queue with a waiting queue for its retries, and a
// classic one with a limit and a dead-letter queue.
func inspectQueues(b *testing.B, count int) time.Duration {
	var queues, bindings []string
	for service := range count / 4 {
		name := func(text string) string { return strings.ReplaceAll(text, "#", fmt.Sprint("service", service)) }
		queues = append(queues, name(`
{"name": "#.jobs", "arguments": {"x-queue-type": "quorum", "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "#.wait"}},
{"name": "#.wait", "arguments": {"x-message-ttl": 60000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "#.jobs"}},
{"name": "#.events", "arguments": {"x-max-length": 1000000, "x-dead-letter-exchange": "dlx"}},
{"name": "#.dead"}`))
		bindings = append(bindings, name(`
{"source": "main", "destination": "#.jobs", "routing_key": "#.job.*"},
{"source": "main", "destination": "#.events", "routing_key": "#.event.*"},
{"source": "dlx", "destination": "#.dead", "routing_key": "#.*.*"}`))
	}
	return timeInspect(b, fmt.Sprintf(`{"exchanges": [{"name": "main", "type": "topic"}, {"name": "dlx", "type": "topic"}], "queues": [%s], "bindings": [%s]}`,
		strings.Join(queues, ","), strings.Join(bindings, ",")))
}

// BenchmarkInspectSharedWildcard times ten times the queues, or consumers, that all get the same messages. Each
// ratio should be 15 at most.
func BenchmarkInspectSharedWildcard(b *testing.B) {
	many := func(entry string, count int) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = strings.ReplaceAll(entry, "@", fmt.Sprint("q", i))
		}
		return strings.Join(entries, ",")
	}
	queues := func(count int) string {
		return fmt.Sprintf(`{"exchanges": [{"name": "in", "type": "topic"}, {"name": "dlx", "type": "fanout"}], "queues": [{"name": "dead"}, %s],
"bindings": [{"source": "dlx", "destination": "dead"}, %s]}`,
			many(`{"name": "@", "arguments": {"x-message-ttl": 60000, "x-max-length": 1000, "x-dead-letter-exchange": "dlx"}}`, count),
			many(`{"source": "in", "destination": "@", "routing_key": "event.#"}`, count))
	}
	consumers := func(count int) string {
		return `[{"name": "S", "subjects": ["event.>"]}, ` + many(`{"stream_name": "S", "config": {"durable_name": "@", "ack_policy": "explicit"}}`, count) + "]"
	}
	var fewQueues, manyQueues, fewConsumers, manyConsumers time.Duration
	for b.Loop() {
		fewQueues, manyQueues = fewQueues+timeInspect(b, queues(20)), manyQueues+timeInspect(b, queues(200))
		fewConsumers, manyConsumers = fewConsumers+timeInspect(b, consumers(50)), manyConsumers+timeInspect(b, consumers(500))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(manyQueues.Seconds()/fewQueues.Seconds(), "200/20-queues")
	b.ReportMetric(manyConsumers.Seconds()/fewConsumers.Seconds(), "500/50-consumers")
}

func timeInspect(b *testing.B, text string) time.Duration {
	dir := b.TempDir()
	file := filepath.Join(dir, "definitions.json")
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		b.Fatal(err)
	}
	began := time.Now()
	if said, err := exec.CommandContext(b.Context(), today, "inspect", file, "--launcher", "local", "--out", dir).CombinedOutput(); err != nil {
		b.Fatalf("%v; make bench builds the program first\n%s", err, said)
	}
	return time.Since(began)
}
