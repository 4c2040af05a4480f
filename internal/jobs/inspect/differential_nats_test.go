package inspect_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// account is a file of JetStream's.
type account struct {
	Streams []struct {
		Config jetstream.StreamConfig `json:"config"`
	} `json:"streams"`
	Consumers []struct {
		Stream string                   `json:"stream_name"`
		Config jetstream.ConsumerConfig `json:"config"`
	} `json:"consumers"`
}

const streamLimit = 25

// randomStream returns a stream, whose subjects begin with its name, and its consumers.
func randomStream(seed int) (stream object, consumers []object) {
	d, name := diceOf(seed), fmt.Sprint("S", seed)
	var subjects []string
	for _, rest := range oneOf(d, []string{".>"}, []string{".*"}, []string{".a", ".b"}, []string{".a", ".b.*"}) {
		subjects = append(subjects, name+rest)
	}
	config := object{"name": name, "subjects": subjects, "storage": "file", "retention": oneOf(d, "limits", "limits", "interest", "workqueue")}
	if d.chance(50) {
		config["max_msgs"], config["discard"] = streamLimit, oneOf(d, "old", "new")
	}
	if d.chance(25) {
		config["max_age"] = time.Hour
	}
	for i := range oneOf(d, 0, 1, 1, 2, 2, 3) {
		c := object{"durable_name": fmt.Sprint("c", i), "ack_policy": oneOf(d, "explicit", "explicit", "explicit", "all", "none"), "max_deliver": oneOf(d, -1, 3)}
		if c["ack_policy"] == "none" {
			delete(c, "max_deliver")
		}
		if filter := oneOf(d, "", "", ".a", ".b", ".*", ".b.>", ".*.a"); filter != "" {
			c["filter_subject"] = name + filter
		}
		if d.chance(20) {
			c["inactive_threshold"] = time.Hour
		}
		consumers = append(consumers, object{"stream_name": name, "config": c})
	}
	return object{"config": config}, consumers
}

// bareStream is one stream in the hands of a bare client. It words what it sees as the kind and subject of a finding.
type bareStream struct {
	t         *testing.T
	js        jetstream.JetStream
	config    jetstream.StreamConfig
	stream    jetstream.Stream
	consumers map[string]jetstream.Consumer // by queue
	ways      map[string]string             // by queue, a subject that it gets
	saw       map[string]bool
}

func (b *bareStream) see(kind inspect.Kind, subject, what string) {
	b.saw[fmt.Sprint(kind, " ", subject, ": ", what)] = true
}

func (b *bareStream) publish(subject string) (seq uint64, taken bool) {
	ack, err := b.js.Publish(b.t.Context(), subject, nil)
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return 0, false
	}
	testkit.Check(b.t, err)
	return ack.Sequence, true
}

func (b *bareStream) holds(seq uint64) bool {
	_, err := b.stream.GetMsg(b.t.Context(), seq)
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		testkit.Check(b.t, err)
	}
	return err == nil
}

func (b *bareStream) until(done func() bool) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	testkit.Check(b.t, poll.Until(ctx, poll.Doubling(time.Millisecond, 5*time.Millisecond), func() (bool, error) { return done(), nil }))
}

// work answers all that a consumer has, each in a way that the server confirms, and returns how many came.
func (b *bareStream) work(queue string, answer string, most int) (deliveries int) {
	consumer := b.consumers[queue]
	b.until(func() bool {
		for m := range testkit.Must(consumer.FetchNoWait(1))(b.t).Messages() {
			if deliveries++; deliveries >= most {
				answer = "+ACK"
			}
			if consumer.CachedInfo().Config.AckPolicy != jetstream.AckNonePolicy {
				testkit.Must(b.js.Conn().Request(m.Reply(), []byte(answer), time.Minute))(b.t)
			}
		}
		// Its own count of what is pending lags behind a publish, so the stream is asked.
		info := testkit.Must(consumer.Info(b.t.Context()))(b.t)
		_, err := b.stream.GetMsg(b.t.Context(), info.Delivered.Stream+1, jetstream.WithGetMsgSubject(cmp.Or(info.Config.FilterSubject, ">")))
		return errors.Is(err, jetstream.ErrMsgNotFound) && (info.NumAckPending == 0 || deliveries == info.Config.MaxDeliver && answer == "-NAK")
	})
	return deliveries
}

func (b *bareStream) workOthers(but string) {
	for queue := range b.consumers {
		if queue != but {
			b.work(queue, "+ACK", 0)
		}
	}
}

func (b *bareStream) purge() {
	testkit.Check(b.t, b.stream.Purge(b.t.Context()))
}

func (b *bareStream) route() {
	name := b.config.Name
	for _, rest := range []string{".a", ".b", ".z", ".a.a", ".b.a", ".b.z", ".z.z", ".z.z.z"} {
		if !slices.ContainsFunc(b.config.Subjects, func(pattern string) bool { return natsd.SubjectsCollide(pattern, name+rest) }) {
			continue
		}
		seq, _ := b.publish(name + rest)
		taken := false
		for queue := range b.consumers {
			if b.work(queue, "+ACK", 0) > 0 {
				b.ways[queue], taken = name+rest, true
			}
		}
		switch {
		case len(b.consumers) > 0 && !taken:
			b.see(inspect.Stuck, name, "filter takes")
		case len(b.consumers) > 0:
		case b.holds(seq):
			b.ways[name] = name + rest
		default:
			b.see(inspect.Dropped, name, "no consumer")
		}
	}
}

func (b *bareStream) answer(queue string) {
	takesAcks := b.consumers[queue].CachedInfo().Config.AckPolicy != jetstream.AckNonePolicy
	b.purge()
	b.publish(b.ways[queue])
	switch deliveries := b.work(queue, "-NAK", enough); {
	case !takesAcks && deliveries == 1:
		b.see(inspect.Dropped, queue, "takes no acks")
		return
	case deliveries >= enough:
		b.see(inspect.Endless, queue, "comes again")
	default:
		b.see(inspect.Stuck, queue, fmt.Sprint("After ", deliveries, " deliveries"))
	}
	b.purge()
	seq, _ := b.publish(b.ways[queue])
	b.workOthers(queue)
	if b.work(queue, "+TERM", enough); b.config.Retention != jetstream.LimitsPolicy {
		b.until(func() bool { return !b.holds(seq) }) // the stream hears of it a moment later
	}
	if !b.holds(seq) {
		b.see(inspect.Dropped, queue, "is rejected")
	}
}

func (b *bareStream) overflow(queue string) {
	b.purge()
	first, taken := b.publish(b.ways[queue])
	for range streamLimit {
		_, taken = b.publish(b.ways[queue])
	}
	if !b.holds(first) {
		b.see(inspect.Dropped, queue, "is the oldest")
	}
	if b.workOthers(""); !taken && b.config.Retention == jetstream.LimitsPolicy && b.config.MaxAge == 0 {
		if _, taken = b.publish(b.ways[queue]); !taken {
			b.see(inspect.Fills, b.config.Name, "for good")
		}
	}
}

// age brings the times of the stream and its consumers near.
func (b *bareStream) age() {
	const soon = 100 * time.Millisecond
	if b.config.MaxAge > 0 {
		b.purge()
		seqs := map[string]uint64{}
		for queue, subject := range b.ways {
			seqs[queue], _ = b.publish(subject)
		}
		b.config.MaxAge, b.config.Duplicates = soon, soon
		testkit.Must(b.js.UpdateStream(b.t.Context(), b.config))(b.t)
		for queue, seq := range seqs {
			b.until(func() bool { return !b.holds(seq) })
			b.see(inspect.Dropped, queue, "is older than")
		}
	}
	for queue, consumer := range b.consumers {
		if config := consumer.CachedInfo().Config; config.InactiveThreshold > 0 {
			config.InactiveThreshold = soon
			testkit.Must(b.stream.UpdateConsumer(b.t.Context(), config))(b.t)
			b.until(func() bool {
				_, err := consumer.Info(b.t.Context())
				return errors.Is(err, jetstream.ErrConsumerNotFound)
			})
			b.see(inspect.Deleted, queue, "deletes it")
		}
	}
}

// observeStream makes one stream of a file, and tries it.
func observeStream(t *testing.T, js jetstream.JetStream, file *account, name string) map[string]bool {
	b := &bareStream{t: t, js: js, consumers: map[string]jetstream.Consumer{}, ways: map[string]string{}, saw: map[string]bool{}}
	for _, stream := range file.Streams {
		if stream.Config.Name == name {
			b.config, b.stream = stream.Config, testkit.Must(js.CreateStream(t.Context(), stream.Config))(t)
		}
	}
	defer func() { testkit.Check(t, js.DeleteStream(t.Context(), name)) }()
	for _, c := range file.Consumers {
		if c.Stream != name {
			continue
		}
		if consumer, err := b.stream.CreateConsumer(t.Context(), c.Config); err == nil {
			b.consumers[name+"/"+c.Config.Durable] = consumer
		} else {
			b.see(inspect.Refused, name+"/"+c.Config.Durable, "does not take")
		}
	}
	b.route()
	for queue := range b.consumers {
		if b.ways[queue] == "" {
			b.see(inspect.Unreachable, queue, "leads a message to it")
		} else {
			b.answer(queue)
		}
	}
	for queue := range b.ways {
		if b.config.MaxMsgs > 0 {
			b.overflow(queue)
		}
	}
	b.age()
	return b.saw
}

func bareJetStream(t *testing.T) jetstream.JetStream {
	server := testkit.Must(natsd.NewServer(&natsd.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir()}))(t)
	server.Start()
	t.Cleanup(server.Shutdown)
	conn := testkit.Must(natsgo.Connect("", natsgo.InProcessServer(server), natsgo.Timeout(time.Minute)))(t)
	t.Cleanup(conn.Close)
	return testkit.Must(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))(t)
}

func readAccount(t *testing.T, path string) (file *account) {
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile(path))(t), &file))
	return file
}

func TestJetStreamAgreesWithABareClient(t *testing.T) {
	t.Parallel()
	js := bareJetStream(t)
	var counts tally
	for _, seeds := range seedsInBatches(25) {
		var streams, consumers []object
		for _, seed := range seeds {
			stream, its := randomStream(seed)
			streams, consumers = append(streams, stream), append(consumers, its...)
		}
		path := save(t, t.TempDir(), "all.json", jsonOf(t, object{"streams": streams, "consumers": consumers}))
		out, _, ended := inspectBatch(t, &counts, path, "--launcher", "local")
		if !ended {
			continue
		}
		found := topologyIn(t, out)
		var all errgroup.Group
		all.SetLimit(8)
		for _, seed := range seeds {
			all.Go(func() error {
				t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { checkStream(t, js, &counts, seed, found.Variants[0].Findings, path, out) })
				return nil
			})
		}
		testkit.Check(t, all.Wait())
	}
	counts.report(t, "losses that are in a finding", "findings shown")
}

func checkStream(t *testing.T, js jetstream.JetStream, counts *tally, seed int, findings []inspect.Finding, path, out string) {
	name := fmt.Sprint("S", seed)
	findings = slices.DeleteFunc(slices.Clone(findings), func(f inspect.Finding) bool { return !strings.HasPrefix(f.Subject+"/", name+"/") })
	tells := func(f inspect.Finding, seen string) bool {
		words, is := strings.CutPrefix(seen, fmt.Sprint(f.Kind, " ", f.Subject, ": "))
		return is && strings.Contains(f.Text, words)
	}
	saw := observeStream(t, js, readAccount(t, path), name)
	seen := slices.Sorted(maps.Keys(saw))
	for _, one := range seen {
		if counts.add("losses that are in a finding"); !slices.ContainsFunc(findings, func(f inspect.Finding) bool { return tells(f, one) }) {
			t.Errorf("no finding has this: %s", one)
		}
	}
	for _, f := range findings {
		counts.add(string(f.Level) + "s")
		if counts.add("findings shown"); !slices.ContainsFunc(seen, func(one string) bool { return tells(f, one) }) {
			t.Errorf("a bare client cannot show %s on %s: %s", f.Kind, f.Subject, f.Text)
		}
	}
	if counts.add("topologies"); slices.ContainsFunc(findings, func(f inspect.Finding) bool { return f.FixTried }) {
		counts.add("mended files")
		for one := range observeStream(t, js, readAccount(t, filepath.Join(out, "mended", "nats.json")), name) {
			// A consumer that a fix has added gets messages that were all dropped before.
			if !saw[one] && !strings.Contains(one, "/worker:") || slices.ContainsFunc(findings, func(f inspect.Finding) bool { return f.FixTried && tells(f, one) }) {
				t.Errorf("the mended file has this: %s", one)
			}
		}
	}
	if t.Failed() {
		stream, consumers := randomStream(seed)
		t.Logf("%s\n%s", jsonOf(t, stream), jsonOf(t, consumers))
	}
}
