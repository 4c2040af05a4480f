package core

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

type session struct {
	account *wire.Account

	mu      sync.Mutex
	groups  map[string]drivers.Queue
	members map[*member]struct{}
}

var _ worker.Host = (*session)(nil)

// Open starts a cell.
func Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	if server.Attached != nil && len(Mappings(cell.Plan)) > 0 {
		return nil, drivers.Skipped("Shards need a subject mapping in the account, which the lab cannot add to an attached server.")
	}
	account, err := wire.Open(ctx, server, cell, evidence)
	if err != nil {
		return nil, err
	}
	return &session{account: account, groups: map[string]drivers.Queue{}, members: map[*member]struct{}{}}, nil
}

func (s *session) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{
		Request: s.request, Call: s.account.Call, MakeUser: s.makeUser, Exists: s.account.HasGroup, Leader: s.leader, ReadReplicas: s.readReplicas,
	}
}

func (s *session) makeUser(_ context.Context, user drivers.User) error {
	return s.account.NoteUser(user, Permissions(s.account.Plan, user))
}

// Declare only remembers the topics, for the members to subscribe to.
func (s *session) Declare(_ context.Context, q drivers.Queue) (drivers.Limits, error) {
	s.account.Evidence.Note("A queue group is not declared: it exists just while it has members, and stores nothing.")
	if q.AckTimeout > 0 {
		s.account.Evidence.Note("ack_timeout has no effect: Core NATS has no acks.")
	}
	if q.Shards > 0 {
		for _, topic := range q.Topics {
			s.account.Evidence.Call("account mapping", topic+" -> "+wire.Partition(topic, q.Shards))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[q.Name] = q
	s.account.Routes.Set(q.Name, q.Topics)
	return drivers.Limits{}, nil
}

func (s *session) Subscribe(ctx context.Context, c drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error) {
	user, err := s.userOf(c)
	if err != nil {
		return nil, err
	}
	conn, err := s.account.Dial(ctx, c.Name, user, c.Node)
	if err != nil {
		return nil, err
	}
	m := &member{account: s.account, consumer: c, conn: conn, forget: s.forget}
	m.pump = kit.NewPump(s.account.Lifetime, 0, handle) // the server counts to stop_after
	if err := m.subscribe(ctx, s.subjects(c)); err != nil {
		m.pump.End()
		conn.Reset()
		return nil, err
	}
	s.mu.Lock()
	s.members[m] = struct{}{}
	s.mu.Unlock()
	go func() {
		<-conn.Done()
		m.pump.Lose(conn.Cause())
	}()
	return m, nil
}

func (s *session) forget(m *member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, m)
}

// userOf keeps the lab's barriers from a member whose wildcards would take them. They would count towards its stop_after,
// and fill its buffer.
func (s *session) userOf(c drivers.Consumer) (string, error) {
	switch {
	case c.User != "" || !wildcard.Overlap(s.subjects(c), wire.OwnSubjects):
		return c.User, nil
	case !s.account.Attached():
		return server.Restricted, nil
	case c.StopAfter > 0 || len(c.Native) > 0:
		return "", drivers.Skipped(fmt.Sprintf(
			"On an attached server the lab cannot keep its own markers from the wildcard of %s, and they would count towards its limits.", c.Name))
	}
	return "", nil
}

// subjects returns what a consumer subscribes to.
func (s *session) subjects(c drivers.Consumer) []string {
	s.mu.Lock()
	q, declared := s.groups[c.Queue]
	s.mu.Unlock()
	if !declared {
		return c.Topics
	}
	subjects := slices.Clone(q.Topics)
	if q.Shards > 0 {
		for i, topic := range subjects {
			subjects[i] = wire.ShardSubject(c.Index%q.Shards, topic)
		}
	}
	return subjects
}

func (s *session) Publisher(ctx context.Context, p drivers.Publishing) (drivers.Publisher, error) {
	conn, err := s.account.SharedAs(ctx, p.User, p.Node)
	if err != nil {
		return nil, err
	}
	s.account.Evidence.Call("HPUB", p.Topic)
	if p.Confirm != drivers.ConfirmNone {
		s.account.Evidence.Note("Core NATS has no confirms. Where one is asked for the publisher flushes, which shows only that the server has read the message.")
	}
	if p.HasID {
		s.account.Evidence.Note("The id is sent as Nats-Msg-Id, which only a stream acts on.")
	}
	return &publisher{routes: &s.account.Routes, conn: conn, flush: p.Confirm != drivers.ConfirmNone}, nil
}

func (s *session) request(ctx context.Context, p drivers.Publishing, m drivers.Message) (drivers.Reply, drivers.Outcome, error) {
	outcome := drivers.Outcome{Routed: s.account.Routes.Match(m.Topic)}
	conn, err := s.account.SharedAs(ctx, p.User, p.Node)
	if err != nil {
		return drivers.Reply{}, outcome, err
	}
	s.account.Evidence.Call("HPUB", p.Topic+" _INBOX.*")
	reply, err := conn.Ask(ctx, conn.Fit(new(wire.Encoder).Encode(&m, "")))
	if err == nil {
		outcome.Result = drivers.Confirmed
		return drivers.Reply{From: s.account.Labels.Restore(reply).Header.Get(wire.ReplierHeader), Inbox: reply.Subject, Body: reply.Data}, outcome, nil
	}
	err = conn.Unanswered(ctx, err, &outcome)
	return drivers.Reply{}, outcome, err
}

// Sync is always quiet, as the server holds nothing back. A server has queued a message for its
// subscribers before it answers the publisher's ping, and answers their pings behind that message.
func (s *session) Sync(ctx context.Context) (bool, error) {
	if err := s.account.Labels.Err(); err != nil {
		return false, err
	}
	s.mu.Lock()
	members := slices.Collect(maps.Keys(s.members))
	s.mu.Unlock()
	members = slices.DeleteFunc(members, func(m *member) bool { return !s.account.Reachable(m.conn) })

	senders := s.account.Publishers()
	for _, m := range members {
		if m.sent.Load() {
			senders = append(senders, m.conn)
		}
	}
	for _, sender := range senders {
		if err := sender.Flush(ctx); err != nil {
			return false, unlessClosed(sender, err)
		}
	}
	for _, m := range members {
		if err := s.arrive(ctx, senders, m.conn); err != nil {
			return false, unlessClosed(m.conn, err)
		}
	}
	return true, nil
}

// arrive returns when all that the flushed senders sent to a connection has reached its client.
func (s *session) arrive(ctx context.Context, senders []*wire.Conn, to *wire.Conn) error {
	if s.account.Clustered() {
		beside, err := s.account.OnSameServer(ctx, to)
		if err == nil {
			err = wire.SendMarkers(ctx, senders, beside)
		}
		if err != nil {
			return err
		}
	}
	return to.Flush(ctx)
}

// unlessClosed drops the error of a connection that has ended, which the next round leaves out.
func unlessClosed(conn *wire.Conn, err error) error {
	if conn.IsClosed() {
		return nil
	}
	return err
}

// Stored is 0 for a queue group. Another name is a stream that an api step made.
func (s *session) Stored(ctx context.Context, queue string) (int64, error) {
	if s.planned(queue) {
		return 0, nil
	}
	var info struct{ State struct{ Messages int64 } }
	err := s.account.API(ctx, "STREAM.INFO."+queue, nil, &info)
	return info.State.Messages, err
}

func (s *session) planned(name string) bool {
	return slices.ContainsFunc(s.account.Plan.Queues, func(q drivers.Queue) bool { return q.Name == name }) ||
		slices.ContainsFunc(s.account.Plan.Consumers, func(c drivers.Consumer) bool { return c.Name == name || c.Queue == name })
}

// ReadBack finds nothing, as a queue group has no store to read.
func (s *session) ReadBack(context.Context, string, func(drivers.Delivery)) error { return nil }

func (s *session) leader(context.Context, string) (int, error) {
	return 0, drivers.Unsupported("On nats-core no node can be named as a queue's leader.")
}

func (s *session) readReplicas(context.Context, string, func(int, drivers.Delivery)) ([]int, error) {
	return nil, drivers.Skipped("A queue group stores nothing, so it has no replicas to read.")
}

func (s *session) DeclareForApp(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	return s.Declare(ctx, q)
}

func (s *session) Admit(_ context.Context, app worker.App) (worker.Access, error) {
	if app.Declared == nil || len(app.Declared.Topics) == 0 || app.Declared.Shards > 0 {
		return nil, drivers.Skipped("On Core NATS the lab follows a program by the topics of a queue step that has no shards.")
	}
	if app.Output != "" {
		return nil, drivers.Skipped("Core NATS keeps nothing, so it has no output queue to look in.")
	}
	shared, err := wire.NewAccess(s.account)
	return &access{Access: shared, session: s, queue: *app.Declared}, err
}

func (s *session) Close(ctx context.Context) error { return s.account.Close(ctx) }
