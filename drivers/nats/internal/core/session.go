package core

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

type session struct {
	*wire.Account
	life context.Context // ends with the session
	end  context.CancelFunc

	mu      sync.Mutex
	groups  map[string]drivers.Queue
	members map[*member]struct{}
}

// Open starts a cell.
func Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	if server.Attached != nil && len(Mappings(cell.Plan)) > 0 {
		return nil, drivers.Skipped("Shards need a subject mapping in the account, which the lab cannot add to an attached server.")
	}
	account, err := wire.Open(ctx, server, cell, evidence)
	if err != nil {
		return nil, err
	}
	s := &session{Account: account, groups: map[string]drivers.Queue{}, members: map[*member]struct{}{}}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

func (s *session) MakeUser(_ context.Context, user drivers.User) error {
	return s.NoteUser(user, Permissions(s.Plan, user))
}

// Declare only remembers the topics, for the members to subscribe to.
func (s *session) Declare(_ context.Context, q drivers.Queue) (drivers.Limits, error) {
	s.Evidence.Note("A queue group is not declared: it exists just while it has members, and stores nothing.")
	if q.AckTimeout > 0 {
		s.Evidence.Note("ack_timeout has no effect: Core NATS has no acks.")
	}
	if q.Shards > 0 {
		for _, topic := range q.Topics {
			s.Evidence.Call("account mapping", topic+" -> "+wire.Partition(topic, q.Shards))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[q.Name] = q
	s.Routes.Set(q.Name, q.Topics)
	return drivers.Limits{}, nil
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

// Sync is always quiet, as the server holds nothing back. A server has queued a message for its
// subscribers before it answers the publisher's ping, and answers their pings behind that message.
func (s *session) Sync(ctx context.Context) (bool, error) {
	if err := s.Unlabelled(); err != nil {
		return false, err
	}
	s.mu.Lock()
	members := slices.Collect(maps.Keys(s.members))
	s.mu.Unlock()
	members = slices.DeleteFunc(members, func(m *member) bool { return !s.Reachable(m.conn) })

	senders := s.Publishers()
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
	if s.Clustered() {
		beside, err := s.Beside(ctx, to)
		if err == nil {
			err = wire.Cross(ctx, senders, beside)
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
	err := s.API(ctx, "STREAM.INFO."+queue, nil, &info)
	return info.State.Messages, err
}

func (s *session) planned(name string) bool {
	return slices.ContainsFunc(s.Plan.Queues, func(q drivers.Queue) bool { return q.Name == name }) ||
		slices.ContainsFunc(s.Plan.Consumers, func(c drivers.Consumer) bool { return c.Name == name || c.Queue == name })
}

// ReadBack finds nothing, as a queue group has no store to read.
func (s *session) ReadBack(context.Context, string, func(drivers.Delivery)) error { return nil }

func (s *session) Exists(ctx context.Context, queue string) (bool, error) {
	return s.HasGroup(ctx, queue)
}

func (s *session) Leader(context.Context, string) (int, error) {
	return 0, drivers.Unsupported("On nats-core no node can be named as a queue's leader.")
}

func (s *session) Close(ctx context.Context) error {
	s.end()
	s.mu.Lock()
	for m := range s.members {
		m.left.Store(true)
	}
	s.mu.Unlock()
	return s.Account.Close(ctx)
}

func (s *session) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{Request: s.Request, Call: s.Call, MakeUser: s.MakeUser, Exists: s.Exists, Leader: s.Leader, ReadReplicas: s.ReadReplicas}
}

func (s *session) ReadReplicas(context.Context, string, func(int, drivers.Delivery)) ([]int, error) {
	return nil, drivers.Skipped("A queue group stores nothing, so it has no replicas to read.")
}
