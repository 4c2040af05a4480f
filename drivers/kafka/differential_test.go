package kafka

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/cell"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/consumer"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

var (
	seeds     = flag.Int("seeds", 6, "how many random scenarios the differential test runs on each target")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first")
)

// Each seed gives a random scenario. When the lab has finished with it, franz-go's own consumer joins each group and reads
// all that the broker will still give. That must be just what the lab called stored or dead-lettered. Where the scenario
// ends with a worker that finishes everything, it must be nothing, or else the barrier was early.
func TestFateAndTheBarrierAgreeWithABareClient(t *testing.T) {
	var cells []run.Cell
	var trials []*trial
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for _, target := range Broker().Targets {
			tr := draw(uint64(seed))
			broker := Broker()
			broker.Driver = checkedDriver{broker.Driver, tr}
			s := testkit.Must(parse(fmt.Sprint("seed-", seed), tr.text))(t)
			cells = append(cells, run.Matrix([]*scenario.Scenario{s}, []drivers.Broker{broker}, []string{target.Name}, map[string][]string{"kafka": {testVersion}})...)
			trials = append(trials, tr)
		}
	}
	records := make([]run.Record, len(cells))
	runner := schedule.Runner{
		Launcher: testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(t), Done: func(r run.Record) { records[r.Index] = r },
	}
	testkit.Check(t, runner.Run(t.Context(), cells))
	tally := map[string]int{}
	for i, record := range records {
		if faults := trials[i].judge(record, tally); len(faults) > 0 {
			t.Errorf("%s on %s: %s\n%s", record.Cell.Scenario.ID, record.Cell.Target, strings.Join(faults, "; "), trials[i].text)
		}
	}
	t.Log(tally)
	for _, target := range Broker().Targets {
		if tally[target.Name+" scenarios"] == 0 {
			t.Errorf("no scenario on %s told anything", target.Name)
		}
	}
}

// trial is one random scenario on one target.
type trial struct {
	text  string
	swept bool  // it ends with a worker that finishes everything
	open  []int // the messages of a transaction that it leaves open

	left map[string][]int // by queue, what the bare client got
	err  error
}

func draw(seed uint64) *trial {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	tr := &trial{swept: r.IntN(3) == 0}
	isolation := pick("read_committed", "read_uncommitted")
	steps := []string{
		"queue: {name: dead}",
		fmt.Sprintf("queue: {name: work, topics: [jobs.*], shards: %s, ack_timeout: 3s%s%s, native: {kafka: {isolation: %s}, "+
			"kafka-share: {group: {share.session.timeout.ms: 3000, share.heartbeat.interval.ms: 300}}}}",
			pick("1", "1", "3"), pick("", ", delivery_limit: 2", ", delivery_limit: 3"), pick("", ", dead_letter: dead", ", dead_letter: dead"), isolation),
	}
	var workers []string
	var sent int
	publish := func(how string) {
		count := 1 + r.IntN(5)
		steps, sent = append(steps, fmt.Sprintf(`publish: {topic: "jobs.{n}", body: "{n}", count: %d, %s}`, count, how)), sent+count
	}
	leave := func() {
		i := r.IntN(len(workers))
		steps = append(steps, fmt.Sprintf(pick("crash: %s", "stop: {name: %s, how: close}", "stop: {name: %s, how: close}", "stop: %s"), workers[i]))
		workers = slices.Delete(workers, i, i+1)
	}
	for i := range 8 + r.IntN(10) {
		switch die := r.IntN(20); {
		case die < 5:
			publish(pick("confirm: each", "confirm: batch"))
		case die < 8:
			publish(pick("atomic: commit", "atomic: abandon"))
		case die < 12 && len(workers) < 3, die < 15 && len(workers) == 0:
			var actions []string
			for range 1 + r.IntN(6) {
				actions = append(actions, pick("ack", "hold", "requeue", "requeue", "reject"))
			}
			workers = append(workers, fmt.Sprint("worker", i))
			steps = append(steps, fmt.Sprintf("consumer: {name: worker%d, queue: work, prefetch: %s, on_message: [%s]}",
				i, pick("0", "1", "3"), strings.Join(append(actions, pick("ack", "hold", "hold")), ", ")))
		case die < 15:
			leave()
		case die == 15 && r.IntN(2) == 0:
			steps = append(steps, "purge: work")
		default:
			steps = append(steps, "settle")
		}
	}
	for len(workers) > 0 {
		if r.IntN(2) == 0 {
			steps = append(steps, "settle")
		}
		leave()
	}
	if before := sent; r.IntN(6) == 0 && !tr.swept {
		publish("atomic: open")
		for n := before + 1; n <= sent; n++ {
			tr.open = append(tr.open, n)
		}
	}
	if tr.swept {
		steps = append(steps, "consumer: {name: sweeper, queue: work, prefetch: "+pick("0", "1")+"}")
	}
	publish("confirm: batch")
	tr.text = "timeout: 3m\nsteps:\n  - " + strings.Join(steps, "\n  - ") + "\nobserve: {lost: fate(\"work\").lost}\n"
	return tr
}

func (tr *trial) judge(record run.Record, tally map[string]int) (faults []string) {
	seen, target := record.Seen, record.Cell.Target
	if seen.Status == facts.Inconclusive && strings.Contains(seen.Reason, "stood still") {
		tally[target+" spoiled by a stall"]++
		return nil
	}
	if seen.Status != facts.Observed || tr.err != nil {
		return []string{fmt.Sprintf("it is %s (%s %s), and the bare client had the error %v", seen.Status, seen.Code, seen.Reason, tr.err)}
	}
	fates, err := account.Of(seen.History, "work")
	if err != nil {
		return []string{err.Error()}
	}
	// A finished message may come again, and that changes no fate. Closing the session has aborted any open transaction.
	but := func(numbers []int, others ...[]int) []int {
		all := slices.Concat(append(others, fates[account.Done], fates[account.Duplicated], tr.open)...)
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(numbers))), func(n int) bool { return slices.Contains(all, n) })
	}
	differ := func(what string, lab, client []int) {
		if !slices.Equal(lab, client) {
			faults = append(faults, fmt.Sprintf("the lab has %v as %s, and the bare client %v", lab, what, client))
		}
	}
	differ("stored", but(fates[account.Stored]), but(tr.left["work"], fates[account.DeadLettered]))
	// The broker has no body to copy for a record that was purged under its lock, so the client cannot name that dead letter.
	dead, nameless := but(tr.left["dead"], []int{0}), len(tr.left["dead"])-len(slices.DeleteFunc(slices.Clone(tr.left["dead"]), func(n int) bool { return n == 0 }))
	unseen := but(fates[account.DeadLettered], dead)
	differ("dead-lettered", but(fates[account.DeadLettered], unseen[:min(nameless, len(unseen))]), dead)
	differ("held", fates[account.Held], nil)
	if tr.swept {
		differ("left after the barrier", nil, tr.left["work"])
	}
	if target != consumer.Target { // no ack of a share group's passes another record
		differ("lost", fates[account.Lost], nil)
	}
	tally[target+" scenarios"]++
	for name, fate := range map[string]account.Fate{
		"done": account.Done, "duplicated": account.Duplicated, "stored": account.Stored, "dead-lettered": account.DeadLettered,
		"discarded": account.Discarded, "lost": account.Lost,
	} {
		tally[target+" "+name] += len(fates[fate])
	}
	return faults
}

type checkedDriver struct {
	drivers.Driver
	trial *trial
}

func (d checkedDriver) Open(ctx context.Context, on drivers.Server, c drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	opened, err := d.Driver.Open(ctx, on, c, evidence)
	if err != nil {
		return nil, err
	}
	return checkedSession{opened.(*session), d.trial, c.Target}, nil
}

type checkedSession struct {
	*session
	trial  *trial
	target string
}

func (s checkedSession) Close(ctx context.Context) error {
	if err := s.session.Close(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	s.trial.left, s.trial.err = map[string][]int{}, nil
	for _, name := range []string{"dead", "work"} { // what the client takes from work on a last delivery can become a dead letter
		if s.trial.err == nil {
			s.trial.left[name], s.trial.err = s.drain(ctx, s.queues[name].group)
		}
	}
	return nil
}

// drain ends each partition of a group's topic with a record that has no number, and reads as a member until it has them all.
func (s checkedSession) drain(ctx context.Context, group *cell.Group) (numbers []int, err error) {
	options := []kgo.Opt{kgo.ConsumeTopics(group.Topics...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchMaxWait(100 * time.Millisecond)}
	if s.target == consumer.Target {
		options = append(options, kgo.ConsumerGroup(group.ID), kgo.FetchIsolationLevel(wire.Isolation(group.ReadCommitted)))
	} else {
		options = append(options, kgo.ShareGroup(group.ID))
	}
	client, err := s.cell.Dialer.Client(options...)
	if err != nil {
		return nil, err
	}
	defer client.Abort()
	partitions := max(group.Queue.Shards, 1)
	for i := range int32(partitions) {
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: group.Topics[0], Partition: i, Value: []byte("end")}).FirstErr(); err != nil {
			return nil, err
		}
	}
	for ended := map[int32]bool{}; len(ended) < partitions; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for record := range fetches.RecordsAll() {
			if string(record.Value) == "end" {
				ended[record.Partition] = true
				continue
			}
			n, _ := strconv.Atoi(string(record.Value)) // 0 for a record with no body
			numbers = append(numbers, n)
		}
	}
	return numbers, nil
}
