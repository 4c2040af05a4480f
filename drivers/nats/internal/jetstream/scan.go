package jetstream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	scanHeartbeat = 100 * time.Millisecond // the shortest that the server allows
	scanLinger    = 2 * time.Second        // the server removes the consumer this long after its reader has gone
	sizeHeader    = "Nats-Msg-Size"        // stands for the body that was left out
)

// scan visits a stream's messages in order. They come in bulk through a consumer, and a walk then takes
// what the stream's leader has beyond the last of them. So the read ends on the leader's word, and works
// too where the server allows no consumer.
func (s *session) scan(ctx context.Context, stream *streamInfo, within span, bodies bool, visit func(*stored)) error {
	r := s.newBulkRead(within, visit)
	// When any consumer of an interest stream goes, the server sweeps out the messages that no other wants.
	if stream.Config.Retention != "interest" {
		if err := s.readInBulk(ctx, stream, bodies || s.NeedsBodies(), r); err != nil && wire.RefusalIn(err) == nil {
			return err
		}
	}
	return s.walk(ctx, stream.Config.Name, r.within, func(m *stored) bool {
		visit(m)
		return true
	})
}

func (s *session) readInBulk(ctx context.Context, stream *streamInfo, bodies bool, r *bulkRead) error {
	conn, err := s.Shared(ctx, 0)
	if err != nil {
		return err
	}
	config := scanConfig(stream, r.within.first, bodies)
	inbox := nats.NewInbox()
	config["deliver_subject"] = inbox
	var made consumerInfo
	name := stream.Config.Name
	err = r.receive(ctx, conn, inbox, func() error {
		return s.API(ctx, "CONSUMER.CREATE."+name, settings{"stream_name": name, "config": config}, &made)
	})
	if err == nil && !s.Clustered() { // a cluster's API does not know of direct consumers
		err = s.API(ctx, "CONSUMER.DELETE."+cursorID{name, made.Name}.String(), nil, nil)
	}
	return err
}

// scanConfig asks for a direct consumer, the kind that a mirror uses. It runs on the stream's leader, and
// neither a work queue's rules nor max_consumers apply to it.
func scanConfig(stream *streamInfo, first uint64, bodies bool) settings {
	config := settings{
		"direct": true, "deliver_policy": "by_start_sequence", "opt_start_seq": first, "headers_only": !bodies,
		"ack_policy": "none", "flow_control": true, "idle_heartbeat": scanHeartbeat, "inactive_threshold": scanLinger,
	}
	if !stream.keepsFinished() { // a delivery without acks would remove the message
		config["ack_policy"], config["max_ack_pending"], config["ack_wait"] = "all", -1, time.Hour
	}
	return config
}

// bulkRead takes the messages of a push consumer.
type bulkRead struct {
	visit func(*stored)
	ended chan error

	mu     sync.Mutex
	within span // what is left to read
	turn   uint64
	over   bool
}

func (s *session) newBulkRead(within span, visit func(*stored)) *bulkRead {
	return &bulkRead{within: within, ended: make(chan error, 1), visit: func(m *stored) {
		s.Relabel(&m.Msg)
		visit(m)
	}}
}

// receive listens on the consumer's subject, calls begin, and returns when the read has ended. No message is visited after that.
func (r *bulkRead) receive(ctx context.Context, conn *wire.Conn, inbox string, begin func() error) error {
	sub, err := conn.Subscribe(inbox, r.take)
	if err != nil {
		return conn.Explain(err)
	}
	defer func() {
		_ = sub.Unsubscribe() // fails only when the connection is gone
		r.mu.Lock()
		defer r.mu.Unlock()
		r.over = true
	}()
	if err := sub.SetPendingLimits(-1, -1); err != nil { // the server's flow control bounds the buffer
		return conn.Explain(err)
	}
	if err := begin(); err != nil {
		return err
	}
	select {
	case err := <-r.ended:
		return err
	case <-conn.Done():
		return conn.Cause()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *bulkRead) take(m *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return
	}
	if done, err := r.handle(m); done || err != nil {
		r.over = true
		r.ended <- err
	}
}

func (r *bulkRead) handle(m *nats.Msg) (done bool, err error) {
	at := readAckSubject(m.Reply)
	switch stalled := m.Header.Get("Nats-Consumer-Stalled"); {
	case at.seq > 0:
	case m.Reply != "": // flow control
		return false, m.Respond(nil)
	case stalled != "":
		m.Reply = stalled
		return false, m.Respond(nil)
	default: // a heartbeat, which an idle consumer sends
		return true, nil
	}
	if r.turn++; at.turn != r.turn {
		return false, fmt.Errorf("delivery %d of a bulk read never came", r.turn)
	}
	if at.seq <= r.within.last {
		delete(m.Header, sizeHeader)
		r.visit(&stored{nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}, at.seq})
	}
	r.within.first = at.seq + 1
	return at.last || at.seq >= r.within.last, nil
}
