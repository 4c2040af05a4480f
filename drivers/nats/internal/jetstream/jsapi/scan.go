package jsapi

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

// Scan visits a stream's messages in order. They come in bulk through a consumer, and a walk then takes
// what the stream's leader has beyond the last of them. So the leader says where the read ends, and it
// works too where the server allows no consumer.
func (js *Client) Scan(ctx context.Context, stream *StreamInfo, within Span, bodies bool, visit func(*Message)) error {
	r := js.newBulkRead(within, visit)
	// When any consumer of an interest stream goes, the server sweeps out the messages that no other wants.
	if stream.Config.Retention != "interest" {
		if err := js.readInBulk(ctx, stream, bodies || js.account.Labels.NeedsBodies(), r); err != nil && wire.RefusalIn(err) == nil {
			return err
		}
	}
	return js.Walk(ctx, stream.Config.Name, r.within, func(m *Message) bool {
		visit(m)
		return true
	})
}

func (js *Client) readInBulk(ctx context.Context, stream *StreamInfo, bodies bool, r *bulkRead) error {
	conn, err := js.account.Shared(ctx, 0)
	if err != nil {
		return err
	}
	config := scanConfig(stream, r.within.First, bodies)
	inbox := nats.NewInbox()
	config["deliver_subject"] = inbox
	var made ConsumerInfo
	name := stream.Config.Name
	err = r.receive(ctx, conn, inbox, func() error {
		return js.account.API(ctx, "CONSUMER.CREATE."+name, Settings{"stream_name": name, "config": config}, &made)
	})
	if err == nil && !js.account.Clustered() { // a cluster's API does not know of direct consumers
		err = js.account.API(ctx, "CONSUMER.DELETE."+ConsumerID{name, made.Name}.String(), nil, nil)
	}
	return err
}

// scanConfig asks for a direct consumer, the kind that a mirror uses. It runs on the stream's leader, and
// neither a work queue's rules nor max_consumers apply to it.
func scanConfig(stream *StreamInfo, first uint64, bodies bool) Settings {
	config := Settings{
		"direct": true, "deliver_policy": "by_start_sequence", "opt_start_seq": first, "headers_only": !bodies,
		"ack_policy": "none", "flow_control": true, "idle_heartbeat": scanHeartbeat, "inactive_threshold": scanLinger,
	}
	if !stream.KeepsFinished() { // a delivery without acks would remove the message
		config["ack_policy"], config["max_ack_pending"], config["ack_wait"] = "all", -1, time.Hour
	}
	return config
}

// bulkRead takes the messages of a push consumer.
type bulkRead struct {
	visit func(*Message)
	ended chan error

	mu         sync.Mutex
	within     Span // what is left to read
	deliveries uint64
	done       bool
}

func (js *Client) newBulkRead(within Span, visit func(*Message)) *bulkRead {
	return &bulkRead{within: within, ended: make(chan error, 1), visit: func(m *Message) {
		js.account.Labels.Restore(&m.Msg)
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
		r.done = true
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
	if r.done {
		return
	}
	if done, err := r.handle(m); done || err != nil {
		r.done = true
		r.ended <- err
	}
}

func (r *bulkRead) handle(m *nats.Msg) (done bool, err error) {
	at := ReadAckSubject(m.Reply)
	switch stalled := m.Header.Get("Nats-Consumer-Stalled"); {
	case at.Seq > 0:
	case m.Reply != "": // flow control
		return false, m.Respond(nil)
	case stalled != "":
		m.Reply = stalled
		return false, m.Respond(nil)
	default: // a heartbeat, which an idle consumer sends
		return true, nil
	}
	r.deliveries++
	if at.delivery != r.deliveries {
		return false, fmt.Errorf("delivery %d of a bulk read never came", r.deliveries)
	}
	if at.Seq <= r.within.Last {
		delete(m.Header, sizeHeader)
		r.visit(&Message{nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}, at.Seq})
	}
	r.within.First = at.Seq + 1
	return at.drained || at.Seq >= r.within.Last, nil
}
