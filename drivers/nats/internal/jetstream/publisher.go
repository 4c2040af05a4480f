package jetstream

import (
	"bytes"
	"context"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// publisher sends a batch at once, each message with a numbered reply subject for its ack.
type publisher struct {
	session *session
	conn    *wire.Conn
	confirm bool
	atomic  drivers.Atomic
	encoder wire.Encoder
	inbox   string
	sub     *nats.Subscription
	reply   []byte
	done    chan struct{} // signals that the batch has all its acks

	mu       sync.Mutex
	sent     int               // reply subjects given out
	first    int               // the number of outcomes[0]
	outcomes []drivers.Outcome // of the batch that waits
	due      int               // acks that the batch, or without confirms the next barrier, waits for
}

func (s *session) Publisher(ctx context.Context, publishing drivers.Publishing) (drivers.Publisher, error) {
	conn, err := s.SharedAs(ctx, publishing.User, publishing.Node)
	if err != nil {
		return nil, err
	}
	p := &publisher{
		session: s, conn: conn, atomic: publishing.Atomic, confirm: publishing.Confirm != drivers.ConfirmNone,
		inbox: nats.NewInbox() + ".", done: make(chan struct{}, 1),
	}
	call := publishing.Topic
	if p.confirm {
		call += " _INBOX.*"
	}
	if publishing.TTL != nil {
		p.encoder.Fixed = nats.Header{"Nats-TTL": {publishing.TTL.String()}}
		call += " Nats-TTL: " + publishing.TTL.String()
	}
	if p.atomic != "" {
		call += " " + wire.BatchHeader + ", " + wire.BatchPlaceHeader
	}
	if p.atomic == drivers.Commit {
		call += ", and on the last " + wire.BatchCommitHeader
	}
	s.Evidence.Call("HPUB", call)
	if p.sub, err = conn.Subscribe(p.inbox+"*", p.onAck); err != nil {
		return nil, conn.Explain(err)
	}
	if !p.confirm {
		s.mu.Lock()
		s.publishers[p] = struct{}{}
		s.mu.Unlock()
	}
	return p, nil
}

func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	for i := range batch {
		outcomes[i] = drivers.Outcome{Routed: p.session.Routes.Match(batch[i].Topic)}
	}
	if err := p.send(ctx, batch, outcomes); !p.confirm {
		return err
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.outcomes, p.due = nil, 0; p.atomic == drivers.Commit {
			shareAnswer(outcomes)
		}
	}()
	for !p.answered() {
		select {
		case <-p.done:
		case <-p.conn.Done():
			return p.conn.Cause()
		case <-ctx.Done():
			return nil
		}
	}
	if p.conn.IsClosed() {
		return p.conn.Cause()
	}
	return nil
}

// send publishes a batch. Without confirms it asks for acks all the same, and shows them to nobody:
// only an ack proves that the stream has worked off its inbox. Where speed is measured, it asks for
// one a batch.
func (p *publisher) send(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	p.mu.Lock()
	first, result := p.sent, drivers.Unconfirmed
	p.sent += len(batch)
	quiet := 0 // how many go without a reply subject
	if p.confirm {
		p.first, p.outcomes, result = first, outcomes, drivers.Unknown
	} else if p.session.Plan.Timed {
		quiet = max(len(batch)-1, 0)
	}
	p.due += len(batch) - quiet
	p.mu.Unlock()

	var gone error
	for i := range batch {
		reply := ""
		if i >= quiet {
			p.reply = strconv.AppendInt(append(p.reply[:0], p.inbox...), int64(first+i), 10)
			reply = string(p.reply)
		}
		var outcome drivers.Outcome
		if gone == nil {
			gone = p.conn.Send(ctx, p.encode(batch, i, reply), &outcome, result)
		}
		if !p.confirm || outcome.Result == drivers.Refused { // so no ack will write there
			outcomes[i].Result, outcomes[i].Refusal = outcome.Result, outcome.Refusal
		}
		if reply != "" && (gone != nil || outcome.Result == drivers.Refused) {
			p.mu.Lock()
			p.due--
			p.mu.Unlock()
		}
	}
	return gone
}

func (p *publisher) encode(batch []drivers.Message, i int, reply string) *nats.Msg {
	m := p.encoder.Encode(&batch[i], reply)
	if p.atomic != "" {
		m.Header.Set(wire.BatchHeader, "batch-"+strconv.Itoa(batch[0].N))
		m.Header.Set(wire.BatchPlaceHeader, strconv.Itoa(i+1))
	}
	if p.atomic == drivers.Commit && i == len(batch)-1 {
		m.Header.Set(wire.BatchCommitHeader, "1")
	}
	return m
}

// shareAnswer gives the staged messages of a batch the answer to its commit. A server without batches has
// answered each by itself.
func shareAnswer(outcomes []drivers.Outcome) {
	commit := outcomes[len(outcomes)-1]
	for i := range outcomes {
		if outcomes[i].Result == drivers.Unconfirmed {
			outcomes[i].Result, outcomes[i].Refusal = commit.Result, commit.Refusal
		}
	}
}

func (p *publisher) onAck(m *nats.Msg) {
	number, _ := strconv.Atoi(m.Subject[len(p.inbox):])
	p.mu.Lock()
	defer p.mu.Unlock()
	i := number - p.first
	if i < 0 { // given up on
		return
	}
	if p.confirm {
		if i >= len(p.outcomes) || p.outcomes[i].Result != drivers.Unknown {
			return
		}
		if p.atomic != "" && len(m.Data) == 0 && wire.Status(m) == nil {
			p.outcomes[i].Result = drivers.Unconfirmed // staged
		} else {
			readAck(m, &p.outcomes[i])
		}
	}
	if p.due--; p.due == 0 {
		select {
		case p.done <- struct{}{}:
		default:
		}
	}
}

func readAck(m *nats.Msg, outcome *drivers.Outcome) {
	refusal := wire.Status(m)
	if refusal == nil {
		refusal = wire.APIError(m.Data)
	}
	if refusal != nil {
		outcome.Result, outcome.Refusal = drivers.Refused, refusal
		return
	}
	outcome.Result = drivers.Confirmed
	if bytes.Contains(m.Data, []byte(`"duplicate":`)) { // the field is left out when false
		outcome.Routed, outcome.Duplicate = nil, true
	}
}

func (p *publisher) answered() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.due <= 0
}

// settle waits until the streams have dealt with what was sent without confirms. Where nodes fail an
// ack may never come, and the messages stay as unconfirmed as they were.
func (p *publisher) settle(ctx context.Context) error {
	p.mu.Lock()
	sent := p.sent
	p.mu.Unlock()
	wait, cancel := p.session.Patience(ctx)
	defer cancel()
	if wire.Poll(wait, func() (bool, error) { return p.answered() || p.conn.IsClosed(), nil }) != nil && ctx.Err() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.sent == sent {
			p.first, p.due = sent, 0
		}
	}
	return ctx.Err()
}

func (p *publisher) Close(ctx context.Context) error {
	if err := p.settle(ctx); err != nil {
		return err
	}
	s := p.session
	s.mu.Lock()
	delete(s.publishers, p)
	s.mu.Unlock()
	_ = p.sub.Unsubscribe() // fails only when the connection is gone
	return nil
}

// store publishes one message on behalf of a handler or a recipe, and waits for its ack.
func (s *session) store(conn *wire.Conn, m *nats.Msg) (drivers.Outcome, error) {
	ctx, cancel := s.Patience(s.ctx)
	defer cancel()
	outcome := drivers.Outcome{Routed: s.Routes.Match(m.Subject)}
	ack, err := conn.Ask(ctx, conn.Fit(m))
	if err == nil {
		readAck(ack, &outcome)
		return outcome, nil
	}
	err = conn.Unanswered(ctx, err, &outcome)
	return outcome, err
}
