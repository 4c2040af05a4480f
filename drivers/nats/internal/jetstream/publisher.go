package jetstream

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// publishers opens the publishers of a cell, and keeps those that the barrier must wait for.
type publishers struct {
	account *wire.Account

	mu          sync.Mutex
	unconfirmed map[*publisher]struct{} // those whose step does not wait for acks
}

func (ps *publishers) open(ctx context.Context, publishing drivers.Publishing) (drivers.Publisher, error) {
	conn, err := ps.account.SharedAs(ctx, publishing.User, publishing.Node)
	if err != nil {
		return nil, err
	}
	p := &publisher{
		account: ps.account, all: ps, conn: conn, atomic: publishing.Atomic, confirm: publishing.Confirm != drivers.ConfirmNone,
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
	ps.account.Evidence.Call("HPUB", call)
	if p.sub, err = conn.Subscribe(p.inbox+"*", p.onAck); err != nil {
		return nil, conn.Explain(err)
	}
	if !p.confirm {
		ps.mu.Lock()
		ps.unconfirmed[p] = struct{}{}
		ps.mu.Unlock()
	}
	return p, nil
}

// settle waits until the streams have dealt with all that was sent without confirms.
func (ps *publishers) settle(ctx context.Context) error {
	ps.mu.Lock()
	waiting := slices.Collect(maps.Keys(ps.unconfirmed))
	ps.mu.Unlock()
	for _, p := range waiting {
		if err := p.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (ps *publishers) remove(p *publisher) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.unconfirmed, p)
}

// publisher sends a batch at once, each message with a numbered reply subject for its ack.
type publisher struct {
	account *wire.Account
	all     *publishers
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

func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	for i := range batch {
		outcomes[i] = drivers.Outcome{Routed: p.account.Routes.Match(batch[i].Topic)}
	}
	if err := p.send(ctx, batch, outcomes); !p.confirm {
		return err
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.outcomes, p.due = nil, 0
		if p.atomic == drivers.Commit {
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
	} else if p.account.Plan.Timed {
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
			jsapi.ReadPublishAck(m, &p.outcomes[i])
		}
	}
	p.due--
	if p.due == 0 {
		select {
		case p.done <- struct{}{}:
		default:
		}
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
	wait, cancel := p.account.Patience(ctx)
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
	p.all.remove(p)
	_ = p.sub.Unsubscribe() // fails only when the connection is gone
	return nil
}
