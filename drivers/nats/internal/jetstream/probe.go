package jetstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// anyKey labels a trip: a consumer treats all its subjects alike.
const anyKey = "any subject"

// prober tries the streams and consumers that a load step has set up, with a client on every consumer.
type prober struct {
	*session
	progress     func(string)
	infos        map[string]*streamInfo // of the streams, as they were loaded
	clients      []drivers.Subscription
	ways         map[string]string // by queue or stream, a subject that leads there
	keepsNothing map[string]bool   // the streams that drop each message at once
	seen         topology.Probed

	mu       sync.Mutex
	messages []*marker
	advised  map[string]bool // the subjects of the advisories that have reached a client
}

// marker is one of a probe's messages. Queues that one subject leads to share one, or each would get those of all the others.
type marker struct {
	n       int
	subject string
	enters  string                                                       // the stream that has the subject
	seqs    map[string]uint64                                            // by the queues that it is meant for, its sequence in their streams
	answer  func(m *marker, queue string, receipt drivers.Receipt) error // there; any other acks it
	got     map[string]int                                               // deliveries, by queue
}

func (s *session) Probe(ctx context.Context, probe topology.Probe, progress func(string)) (topology.Probed, error) {
	p := &prober{
		session: s, progress: progress, seen: topology.NewProbed(),
		infos: map[string]*streamInfo{}, ways: map[string]string{}, keepsNothing: map[string]bool{}, advised: map[string]bool{},
	}
	discover := []func(context.Context) error{p.survey, p.attach, p.route}
	stages := map[topology.Probe][]func(context.Context) error{
		topology.ProbePaths:     append(discover[:3:3], p.reject, p.poison, p.detach, p.overflow, p.outliveConsumers),
		topology.ProbeExpiry:    append(discover[:3:3], p.detach, p.expire),
		topology.ProbeRestart:   append(discover[:3:3], p.detach, p.leaveMessages),
		topology.ProbeRestarted: {p.findMessages, p.detach},
	}
	for _, stage := range stages[probe] {
		if err := stage(ctx); err != nil {
			return p.seen, errors.New("probing: " + err.Error()) // a refusal here answers the lab, not the file
		}
	}
	return p.seen, nil
}

func (p *prober) doing(format string, count int) {
	if count > 0 {
		p.progress(fmt.Sprintf(format, count))
	}
}

func (p *prober) streamNames() []string { return slices.Sorted(maps.Keys(p.loaded.streams)) }

// queuesOn lists a stream's consumers. A stream that has none stands for itself.
func (p *prober) queuesOn(stream string) (names []string) {
	for _, q := range p.loaded.queues {
		if q.stream == stream {
			names = append(names, q.Name)
		}
	}
	if names == nil {
		return []string{stream}
	}
	return names
}

const advisoryPrefix = "$JS.EVENT.ADVISORY."

// survey describes the queues, and lifts the streams' limits until a trial is about them.
func (p *prober) survey(ctx context.Context) error {
	for _, name := range p.streamNames() {
		info, err := p.streamInfo(ctx, name)
		if err != nil {
			return err
		}
		p.infos[name] = &info
		config := &info.Config
		described := topology.ProbedQueue{
			Type: config.Retention, Log: info.keepsFinished(),
			Bound:  config.Transform != nil || slices.ContainsFunc(config.origins(), func(from source) bool { return from.Transforms != nil }),
			Notice: len(config.Subjects) > 0 && strings.HasPrefix(config.Subjects[0], "$JS.EVENT."),
		}
		if config.MaxAge > 0 {
			described.MaxAge = config.MaxAge.String()
		}
		for _, queue := range p.queuesOn(name) {
			described.Unread, described.Temporary = queue == name, p.loaded.streams[name]["storage"] == "memory"
			if q := p.queue(queue); q != nil && q.cursors[0].config["mem_storage"] == true {
				described.Temporary = true
			}
			p.seen.Queues[queue] = described
		}
		if err := p.limit(ctx, name, nil); err != nil {
			return err
		}
	}
	return nil
}

// limit updates a stream so that it has no limits but these.
func (p *prober) limit(ctx context.Context, stream string, limits drivers.Native) error {
	none := drivers.Native{"max_age": 0, "max_msgs": -1, "max_bytes": -1, "max_msgs_per_subject": -1, "max_msg_size": -1, "discard_new_per_subject": nil}
	config := limits.Over(none.Over(p.loaded.streams[stream]))
	if limits != nil {
		p.Evidence.Call(wire.APIPrefix+"STREAM.UPDATE."+stream, string(wire.JSON(limits)))
	}
	p.inventory.outdate()
	return p.API(ctx, "STREAM.UPDATE."+stream, config, nil)
}

func (p *prober) attach(ctx context.Context) error {
	for _, q := range p.loaded.queues {
		if err := p.read(ctx, q); err != nil {
			return fmt.Errorf("reading %s: %w", q.Name, err)
		}
	}
	return nil
}

// read attaches a client, which asks for one message at a time, as any max_batch allows that.
func (p *prober) read(ctx context.Context, q *queue) error {
	options := drivers.Consumer{Name: "probe", Queue: q.Name}
	if q.cursors[0].pushSubject == "" {
		options.Prefetch = 1
	}
	client, err := p.Subscribe(ctx, options, func(d drivers.Delivery) {
		p.mu.Lock()
		defer p.mu.Unlock()
		answer := func() error { return d.Receipt.Ack() }
		if d.N == 0 {
			p.advised[d.Topic] = true
		} else if d.N <= len(p.messages) {
			m := p.messages[d.N-1]
			m.got[q.Name]++
			if _, meant := m.seqs[q.Name]; meant && m.answer != nil {
				m.seqs[q.Name], answer = uint64(d.Offset), func() error { return m.answer(m, q.Name, d.Receipt) }
			}
		}
		_ = answer() // the barrier fails on a connection that has ended
	})
	if err == nil {
		p.clients = append(p.clients, client)
	}
	return err
}

func (p *prober) detach(ctx context.Context) (err error) {
	for _, client := range p.clients {
		err = errors.Join(err, client.Close(ctx))
	}
	p.clients = nil
	return err
}

// settle returns when the clients have answered all that the server has for them.
func (p *prober) settle(ctx context.Context) error {
	idle := func() bool {
		return !slices.ContainsFunc(p.clients, func(client drivers.Subscription) bool { return client.Backlog() > 0 })
	}
	if err := p.awaitCopies(ctx); err != nil {
		return err
	}
	err := wire.Poll(ctx, func() (bool, error) {
		if !idle() {
			return false, nil
		}
		quiet, err := p.Sync(ctx)
		return quiet && idle(), err
	})
	for _, client := range p.clients {
		if len(client.Lost()) > 0 {
			return <-client.Lost()
		}
	}
	return err
}

// send publishes a marker, and returns the server's refusal if there is one.
func (p *prober) send(ctx context.Context, subject string, m *marker, size int) (*drivers.Refusal, error) {
	p.mu.Lock()
	p.messages = append(p.messages, m)
	m.n, m.subject, m.got = len(p.messages), subject, map[string]int{}
	p.mu.Unlock()
	conn, err := p.Shared(ctx, 0)
	if err != nil {
		return nil, err
	}
	message := new(wire.Encoder).Encode(&drivers.Message{N: m.n, Topic: subject, Body: make([]byte, size)}, "")
	for name, config := range p.loaded.streams {
		if config["no_ack"] == true && (address{subject: subject}).matches(p.infos[name].Config.Subjects) {
			return nil, p.sendUnanswered(ctx, name, func() error { return conn.PublishMsg(message) })
		}
	}
	outcome, err := p.store(conn, message)
	if err == nil && outcome.Result == drivers.Unknown {
		err = errors.New("no answer to a publish to " + subject)
	}
	return outcome.Refusal, err
}

// sendUnanswered serves a stream that sends no acks, whose last sequence must show the message.
func (p *prober) sendUnanswered(ctx context.Context, stream string, publish func() error) error {
	before, err := p.streamInfo(ctx, stream)
	if err = errors.Join(err, publish()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	_ = wire.Poll(ctx, func() (bool, error) { // a full stream turns it away in silence
		now, err := p.streamInfo(ctx, stream)
		return now.State.LastSeq > before.State.LastSeq, err
	})
	return nil
}
