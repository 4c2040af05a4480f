package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

var _ worker.Host = (*session)(nil)

// DeclareForApp also takes a name of the form STREAM/CONSUMER, as a program may have both fixed.
func (s *session) DeclareForApp(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	stream, consumer, named := strings.Cut(q.Name, "/")
	if !named {
		return s.Declare(ctx, q)
	}
	return s.declareAs(ctx, q, appConfig{cursorID: cursorID{stream, consumer}})
}

// appConfig is the stream and the consumer behind a program's queue. A configuration is nil where the lab's will do.
type appConfig struct {
	cursorID
	streamConfig, consumerConfig settings
}

// The answers to a request for what a program has just made, in a way that the server counts as different.
const (
	streamExists   = "10058"
	consumerExists = "10148"
)

// declareAs is Declare with a program's own names and configuration. It leaves alone what exists already.
func (s *session) declareAs(ctx context.Context, q drivers.Queue, b appConfig) (drivers.Limits, error) {
	s.setup.Lock()
	defer s.setup.Unlock()
	defer s.inventory.outdate()
	st := s.streams[q.Name]
	if st.shared || q.Shards > 0 {
		return drivers.Limits{}, drivers.Skipped("The lab cannot follow a program on a stream that it has sharded, or shared between queues.")
	}
	st.first.Name, st.made, st.subjects = b.stream, true, cover(topicsOf(s.Plan, q))
	if b.streamConfig == nil {
		b.streamConfig = s.streamConfig(st, q, st.subjects)
	}
	if err := s.configure(ctx, "", "STREAM.CREATE."+b.stream, b.streamConfig, nil, nil); err != nil && !wire.Refused(err, streamExists) {
		return drivers.Limits{}, err
	}
	if b.consumerConfig == nil {
		b.consumerConfig = s.labConsumer(q, b.cursorID)
	}
	made := &queue{Queue: q, stream: b.stream}
	c, err := s.makeCursor(ctx, "", b.cursorID, made, b.consumerConfig, "create")
	if wire.Refused(err, consumerExists) {
		c, err = s.track(ctx, b.cursorID, made)
	}
	if err != nil {
		return drivers.Limits{}, err
	}
	c.config, made.cursors = b.consumerConfig, []*cursor{c}
	if replicas, _ := b.streamConfig["num_replicas"].(int64); replicas > 1 {
		if err := s.place(ctx, made); err != nil {
			return drivers.Limits{}, err
		}
	}
	s.add(made)
	return limitsOf(b.streamConfig, b.consumerConfig), s.Spread(ctx)
}

func (s *session) labConsumer(q drivers.Queue, id cursorID) settings {
	return consumerConfig(id, q, s.filters(q, 0), nil)
}

// track begins to keep track of a consumer that is there.
func (s *session) track(ctx context.Context, id cursorID, q *queue) (*cursor, error) {
	info, err := s.consumerInfo(ctx, id.stream, id.name)
	if err != nil {
		return nil, err
	}
	return s.adopt(ctx, id, q, settings{"durable_name": id.name}, &info)
}

// entrance is a program's way to a consumer.
type entrance struct {
	*wire.Entrance
	session *session
	app     worker.App
	told    cursorID // the names that the program is given

	making sync.Mutex // held while the lab's stream or consumer makes way; guards makingWay
	handover

	mu       sync.Mutex
	reads    cursorID // the consumer that the program was last seen to read, and at first the one that it is told
	anyName  bool     // each consumer of that stream is the program's queue, unless it is foreign
	foreign  map[string]bool
	policies map[cursorID]policy
	asked    bool // the program has asked about the lab's consumer, and may copy its settings
	ownWait  bool // the program has made a consumer without having asked
}

// policy is how a consumer delivers, and what it makes of an ack.
type policy struct {
	ack, pushSubject string
	labsWait         bool // its ack wait is that of the queue's step, and no choice of the program's
}

func (s *session) Admit(ctx context.Context, app worker.App) (worker.Access, error) {
	shared, err := s.Entrance()
	if err != nil {
		return nil, err
	}
	e := &entrance{Entrance: shared, session: s, app: app, foreign: map[string]bool{}, policies: map[cursorID]policy{}}
	stream, consumer, _ := strings.Cut(app.Queue, "/")
	e.told = cursorID{stream, cmp.Or(consumer, stream)}
	if q := s.queue(app.Queue); q != nil && len(q.cursors) > 1 {
		return nil, drivers.Skipped("The lab cannot follow a program that reads a sharded queue.")
	} else if q != nil && len(q.cursors) == 1 {
		e.told = q.cursors[0].cursorID
	}
	e.reads, e.plan.cursorID = e.told, e.told
	e.open = app.Yield && !s.streams[app.Queue].shared
	if info, err := s.consumerInfo(ctx, e.told.stream, e.told.name); err == nil {
		e.learn(e.told.stream, &info)
	}
	return e, nil
}

func (e *entrance) Address(relay netip.AddrPort) worker.Address {
	names := map[string]string{"QUEUE": e.app.Queue, "STREAM": e.told.stream, "CONSUMER": e.told.name}
	if e.app.Declared != nil && len(e.app.Declared.Topics) > 0 {
		names["SUBJECT"] = e.app.Declared.Topics[0]
	}
	return e.AddressWith(relay, names)
}

func (e *entrance) learn(stream string, info *consumerInfo) {
	e.mu.Lock()
	defer e.mu.Unlock()
	labsWait := e.app.Declared != nil && info.Config.AckWait == e.app.Declared.AckTimeout && info.Config.Backoff == nil && !e.ownWait
	e.policies[cursorID{stream, info.Name}] = policy{info.Config.AckPolicy, info.Config.DeliverSubject, labsWait}
}

// isQueue reports whether a consumer stands for the program's queue, and then notes that the program reads it.
func (e *entrance) isQueue(id cursorID) (_ policy, is bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if is = id == e.reads || e.anyName && id.stream == e.reads.stream && !e.foreign[id.name]; is {
		e.reads = id
	}
	return e.policies[id], is
}

func (e *entrance) consumer() cursorID {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reads
}

func (e *entrance) Attached(ctx context.Context) error {
	if err := e.adoptConsumer(ctx); err != nil {
		return err
	}
	return e.makeOutput(ctx)
}

// adoptConsumer has the session keep track of the consumer that the program reads.
func (e *entrance) adoptConsumer(ctx context.Context) error {
	s, id := e.session, e.consumer()
	e.making.Lock()
	e.open = false
	way := e.handover
	e.making.Unlock()
	if way.trouble != nil {
		return fmt.Errorf("making way for the program's own stream or consumer: %s", way.trouble.Error())
	}
	s.inventory.outdate()
	if !way.yielded() && s.queue(e.app.Queue) != nil {
		return nil
	}
	q := &queue{Queue: drivers.Queue{Name: e.app.Queue}, stream: id.stream}
	if e.app.Declared != nil {
		q.Queue = *e.app.Declared
		if err := e.checkStream(ctx, id.stream); err != nil {
			return err
		}
	}
	s.mu.Lock()
	delete(s.cursors, e.told)
	s.mu.Unlock()
	c, err := s.track(ctx, id, q)
	if missing(err) {
		return worker.Unfit(fmt.Sprintf("it asks %s/%s for messages, and neither it nor a step has made that consumer", id.stream, id.name))
	} else if err != nil {
		return err
	}
	q.cursors = []*cursor{c}
	s.add(q)
	return nil
}

// checkStream checks that the program's own stream will serve for the queue's step.
func (e *entrance) checkStream(ctx context.Context, name string) error {
	info, err := e.session.streamInfo(ctx, name)
	switch step := e.app.Declared; {
	case err != nil:
		return err
	case len(step.Topics) > 0 && !wire.Overlap(step.Topics, info.Config.Subjects):
		return worker.Unfit(fmt.Sprintf("its stream %s takes %s, and the lab sends to %s; name a topic that it takes",
			name, strings.Join(info.Config.Subjects, " and "), strings.Join(step.Topics, " and ")))
	case step.Replicas > 1 && len(info.Cluster.Replicas) == 0:
		return drivers.Skipped("The program makes its stream with one replica, so there is none to take over.")
	}
	return nil
}

func (e *entrance) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	e.making.Lock()
	way := e.handover
	e.making.Unlock()
	if !way.yielded() {
		return e.session.DeclareForApp(ctx, q)
	}
	return e.session.declareAs(ctx, q, way.plan)
}

func (e *entrance) Busy(ctx context.Context) (bool, error) {
	s, id := e.session, e.consumer()
	info, err := s.consumerInfo(ctx, id.stream, id.name)
	if missing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	owed := info.NumAckPending
	if c := s.cursor(id); c != nil {
		c.mu.Lock()
		owed -= len(c.unacked) // the lab's own consumers hold these
		c.mu.Unlock()
	}
	if owed > 0 {
		return true, nil
	}
	return s.hasFresh(ctx, &cursor{cursorID: id}, &info)
}

// Left has nothing to wait for, as JetStream ties no message to a connection.
func (e *entrance) Left(context.Context) error { return nil }
