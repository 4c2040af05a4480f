package drill_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/evidence/work"
	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func kafkaRows(service string) map[string]*row {
	of := func(drill, habits string, setup func(*drill.Setup), want, says string) *row {
		return &row{trial{target: consumerGroup, drill: drill, habits: habits, setup: setup}, want, says}
	}
	short, output := patience(5*time.Second), func(s *drill.Setup) { s.Output = "results" }
	down := of("dependency-down", "-work 200ms", short, work.CommittedUnfinished, "went on running")
	down.dependency = service
	fed := of("poison", "-bad park -topics orders", nil, "passed", "set aside in orders-dlt")
	fed.sender = "-topics orders -send {n}"
	return map[string]*row{
		"a timer that commits what is in hand": of("kill", "-commit stored -work 200ms", nil, work.CommittedUnfinished, "its session timeout of 45s"),
		"the broker's protocol, and a pattern": of("kill", "-protocol consumer -pattern -topics ^jo.*s$", nil, "passed", "its session timeout of 45s"),
		"transactions":                         of("kill", "-commit transaction -output results", output, "passed", ""),
		"output to a misspelt topic":           of("steady", "-output reslts", output, work.OutputLost, "the topic reslts"),
		"no commit to aim at":                  of("terminate", "-commit never -work 20ms", short, "untold", "No commit came"),
		"no commit at all":                     of("steady", "-commit never", short, work.NeverAcks, "no commit passed"),
		"a copy that has only the retry topic": of("steady", "-protocol lopsided -bad retry", func(s *drill.Setup) { s.Copies = 2 }, "passed", ""),
		"more copies than partitions":          of("steady", "", func(s *drill.Setup) { s.Copies = 4 }, "passed", ""),

		"a bad record that is skipped":          of("poison", "-topics orders -group shipping", nil, "passed", "was skipped"),
		"a bad record that it is stuck at":      of("poison", "-bad hang", short, work.PoisonBlocks, "It is stuck at the bad body"),
		"a bad record that takes others along":  of("poison", "-bad close", nil, work.LostWithPoison, "with the bad body"),
		"a retry topic, and then a dead letter": of("poison", "-bad retry -retry -topics orders,orders-dlt", nil, "passed", "set aside in orders-dlt"),
		"a retry whose delay is unknown":        of("steady", "-retry -delay 1h -pool 20", short, "untold", "waits in its retry topic"),

		"a new group that begins at the end":  of("new-group", "-start latest", nil, work.StartsAtEnd, "its group had no commit yet"),
		"one that begins at the start":        of("new-group", "-commit first", nil, "passed", ""),
		"an old group that would":             of("kill", "-start latest", nil, "passed", ""),
		"a new name for its group each time":  of("kill", "-start latest -group random", nil, work.StartsAtEnd, ""),
		"work that is dropped in a rebalance": of("rebalance", "-drops -work 200ms", short, work.CommittedUnfinished, "went on running"),
		"a new group that skips its retries":  of("new-group", "-start latest -commit batch -retry", nil, work.StartsAtEnd, "behind them. The lab removed"),
		"a new copy that gets only retries":   of("rebalance", "-protocol lopsided -bad retry", nil, "passed", ""),

		"it passes over what fails": down,
		"a sender of the team's":    fed,
	}
}

func TestVerdictsOnKafka(t *testing.T) {
	t.Parallel()
	checkRows(t, kafkaRows(serve(t)))
}

func TestAKafkaProgramThatReadsAnotherTopicIsToldSo(t *testing.T) {
	t.Parallel()
	lab(t, "drill", "--target", consumerGroup, "--only", "steady", "--topic", "order", "--start-within", "8s", "--", built+"/kafkahabits", "-topics", "orders").
		want(t, 2, "It reads orders, and not the topic order")
}

// BenchmarkSoundWorkerOnKafka gives the time of the drills on one node, as a multiple of what they take on RabbitMQ.
func BenchmarkSoundWorkerOnKafka(b *testing.B) {
	const shared = "steady,connection-reset,silent-network,broker-restart,terminate,kill,poison,"
	timed := func(target, drills, program string) time.Duration {
		var said bytes.Buffer
		began := time.Now()
		args := []string{"drill", "--launcher", "local", "--target", target, "--only", shared + drills, "--done", done, "--", built + program}
		if code := cli.Run(b.Context(), brokers, args, &said, &said); code != 0 {
			b.Fatalf("it exited %d:\n%s", code, &said)
		}
		return time.Since(began)
	}
	var onKafka, onRabbitMQ time.Duration
	for b.Loop() {
		onRabbitMQ += timed(quorum, "queue-recreated", "/rabbitmq/sound")
		onKafka += timed(consumerGroup, "rebalance,new-group", "/kafka/sound")
	}
	b.ReportMetric(onKafka.Seconds()/float64(b.N), "kafka-s")
	b.ReportMetric(onRabbitMQ.Seconds()/float64(b.N), "rabbitmq-s")
	b.ReportMetric(float64(onKafka)/float64(onRabbitMQ), "x-rabbitmq")
}

func TestEachDrillForKafkaIsAScenario(t *testing.T) {
	setup := drill.Setup{
		Target: consumerGroup, Traits: worker.Traits{Log: true}, Queue: "jobs", Topic: "jobs", Body: "{n}", Done: done, Poison: "?",
		Count: 1, Copies: 2, Once: true, Dependency: true, Patience: time.Hour, StartWithin: time.Hour, Grace: time.Hour,
	}
	names := testkit.Must(setup.Choose(nil))(t)
	if len(names) != 12 || slices.Contains(names, "queue-recreated") {
		t.Errorf("its drills are %v", names)
	}
	for name, text := range testkit.Must(setup.Write(names))(t) {
		testkit.Must(scenario.ParseRows(name, text, brokers))(t)
	}
}
