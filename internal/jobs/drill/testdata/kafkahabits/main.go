// Kafkahabits is a Kafka worker whose flags give it good and bad habits. It keeps a ledger of its own.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	commit = flag.String("commit", "each", "after each record, after the batch, first, never or in a transaction; "+
		"or by a timer, what it has finished, or what it has stored as it began")
	interval = flag.Duration("interval", time.Second, "of that timer")
	pool     = flag.Int("pool", 1, "how many it works on at once")
	work     = flag.Duration("work", 50*time.Millisecond, "how long each takes; in a pool, each other takes three times that")
	start    = flag.String("start", "earliest", "where a group with no commit begins: earliest or latest")
	protocol = flag.String("protocol", "cooperative", "eager, cooperative, consumer or lopsided")
	bad      = flag.String("bad", "skip", "what it does with a bad body: skip, park, retry, crash, close or hang")
	retry    = flag.Bool("retry", false, "each fifth message fails once, and goes to a retry topic")
	delay    = flag.Duration("delay", 0, "of a retry")
	graceful = flag.Bool("graceful", false, "after SIGTERM it finishes its batch, commits and leaves")
	drops    = flag.Bool("drops", false, "when it loses partitions, it commits all that it has polled, and drops that")
	topics   = flag.String("topics", os.Getenv("TOPIC"), "that it reads, with commas")
	pattern  = flag.Bool("pattern", false, "those are regular expressions")
	group    = flag.String("group", os.Getenv("GROUP"), "its name, or random")
	output   = flag.String("output", "", "the topic of its results")
	ledger   = flag.String("ledger", os.DevNull, "the file to which it appends each finished number")
	send     = flag.String("send", "", "it is a sender of this number")
)

var (
	client  *kgo.Client
	polled  atomic.Pointer[[]*kgo.Record]
	dropped atomic.Bool // what it has polled
	ctx     = context.Background()
)

func main() {
	flag.Parse()
	options := []kgo.Opt{
		kgo.SeedBrokers(os.Getenv("KAFKA_BROKERS")), kgo.FetchMaxWait(500 * time.Millisecond), kgo.RequestTimeoutOverhead(3 * time.Second),
		kgo.MetadataMinAge(time.Second), kgo.AllowAutoTopicCreation(),
	}
	var err error
	if *send != "" {
		client, err = kgo.NewClient(options...)
		check(err)
		publish(&kgo.Record{Topic: *topics, Key: []byte("same"), Value: []byte(`{"n":` + *send + `}`)})
		return
	}
	polling := ctx
	if *graceful {
		polling, _ = signal.NotifyContext(ctx, syscall.SIGTERM)
	}
	if options = append(options, groupOptions()...); *commit == "transaction" {
		transact(options)
	}
	client, err = kgo.NewClient(append(options, commitOptions()...)...)
	check(err)
	for polling.Err() == nil {
		handleBatch(client.PollFetches(polling).Records())
	}
	commitMarked()
	client.Close()
}

func groupOptions() []kgo.Opt {
	if *group == "random" {
		*group = rand.Text()
	}
	read := strings.Split(*topics, ",")
	if *retry || *bad == "retry" {
		read = append(read, read[0]+"-retry")
	}
	options := []kgo.Opt{kgo.ConsumerGroup(*group), kgo.ConsumeTopics(read...), kgo.HeartbeatInterval(500 * time.Millisecond)}
	if *start == "latest" {
		options = append(options, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	}
	if *pattern {
		options = append(options, kgo.ConsumeRegex())
	}
	switch *protocol {
	case "eager":
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	case "consumer":
		options = append(options, kgo.ServerSideBalancer())
	case "lopsided":
		options = append(options, kgo.Balancers(lopsided{kgo.RangeBalancer(), read[1:]}))
	}
	return options
}

// lopsided gives the second of two members none of the first topic, as the broker's own assignor does by chance.
type lopsided struct {
	kgo.GroupBalancer
	others []string
}

func (l lopsided) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	leader, _ := client.GroupMetadata()
	for i, m := range members {
		if len(members) == 2 && m.MemberID != leader {
			members[i].ProtocolMetadata = l.JoinGroupMetadata(l.others, nil, 0)
		}
	}
	return l.GroupBalancer.MemberBalancer(members)
}

func commitOptions() []kgo.Opt {
	if *commit != "finished" && *commit != "stored" {
		*interval = time.Hour
	}
	return []kgo.Opt{
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(*interval), kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {}),
		kgo.OnPartitionsRevoked(func(_ context.Context, client *kgo.Client, lost map[string][]int32) {
			if batch := polled.Load(); *drops && len(lost) > 0 && batch != nil {
				dropped.Store(true)
				client.MarkCommitRecords(*batch...)
			}
			_ = client.CommitMarkedOffsets(ctx) // the next owner repeats the work
		}),
	}
}

func handleBatch(batch []*kgo.Record) {
	dropped.Store(false)
	polled.Store(&batch)
	if *commit == "first" {
		commitMarked(batch...)
	}
	var working sync.WaitGroup
	threads := make(chan struct{}, *pool)
	for _, record := range batch {
		threads <- struct{}{}
		working.Go(func() {
			defer func() { <-threads }()
			if *commit == "stored" {
				client.MarkCommitRecords(record)
			}
			handle(record)
			switch *commit {
			case "each":
				commitMarked(record)
			case "finished":
				client.MarkCommitRecords(record)
			}
		})
	}
	working.Wait()
	if *commit == "batch" {
		commitMarked(batch...)
	}
}

// commitMarked never moves an offset back. If it fails, a later commit or the partition's next owner makes up for that.
func commitMarked(records ...*kgo.Record) {
	client.MarkCommitRecords(records...)
	for range 3 {
		if client.CommitMarkedOffsets(ctx) == nil {
			return
		}
	}
}

func transact(options []kgo.Opt) {
	session, err := kgo.NewGroupTransactSession(append(options, kgo.TransactionalID("habits"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	check(err)
	client = session.Client()
	_, _, err = client.ProducerID(ctx) // this aborts what an earlier run has left open
	check(err)
	for {
		batch := session.PollFetches(ctx).Records()
		check(session.Begin())
		for _, record := range batch {
			handle(record)
		}
		_, err := session.End(ctx, kgo.TryCommit)
		check(err)
	}
}

func handle(record *kgo.Record) {
	topic, retried := strings.CutSuffix(record.Topic, "-retry")
	forward := func(suffix string) {
		publish(&kgo.Record{Topic: topic + suffix, Value: record.Value, Headers: record.Headers})
	}
	if retried {
		time.Sleep(time.Until(record.Timestamp.Add(*delay)))
	}
	var job struct{ N int }
	readable := json.Unmarshal(record.Value, &job) == nil
	switch {
	case dropped.Load(), strings.HasSuffix(topic, "-dlt"):
	case readable && *retry && job.N%5 == 2 && !retried, !readable && *bad == "retry" && !retried:
		forward("-retry")
	case readable:
		finish(job.N)
	case *bad == "park", *bad == "retry":
		forward("-dlt")
	case *bad == "close": // as a client does that commits its position when it is closed
		commitMarked(*polled.Load()...)
		log.Fatal("cannot read it")
	case *bad == "crash":
		log.Fatal("cannot read it")
	case *bad == "hang":
		time.Sleep(time.Hour)
	}
}

func finish(n int) {
	time.Sleep(*work)
	if *pool > 1 && n%2 == 0 {
		time.Sleep(2 * *work)
	}
	if dropped.Load() || !reachesDependency() {
		return
	}
	if *output != "" {
		publish(&kgo.Record{Topic: *output, Value: fmt.Appendf(nil, "the result of %d", n)})
	}
	file, err := os.OpenFile(*ledger, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	_, err = fmt.Fprintln(file, n)
	fmt.Println("done", n)
	check(err)
	check(file.Close())
}

func reachesDependency() bool {
	if os.Getenv("DEPENDENCY_PORT") == "" {
		return true
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(os.Getenv("DEPENDENCY_HOST"), os.Getenv("DEPENDENCY_PORT")))
	if err != nil {
		return false
	}
	_, err = conn.Read(make([]byte, 1))
	return errors.Join(err, conn.Close()) == nil
}

func publish(record *kgo.Record) { check(client.ProduceSync(ctx, record).FirstErr()) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
