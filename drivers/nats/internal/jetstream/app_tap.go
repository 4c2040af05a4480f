package jetstream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

const (
	ackPrefix  = "$JS.ACK."
	pullPrefix = wire.APIPrefix + "CONSUMER.MSG.NEXT."
)

// holdings is what one copy of a program has yet to answer. It may answer on another connection than it got a message on.
type holdings struct {
	mu      sync.Mutex
	byReply map[string]holding
}

type holding struct {
	n          int
	seq        uint64
	trail      *trail
	cumulative bool // an ack of it covers all before it
}

func (e *entrance) Taps() func(int, worker.Watcher) worker.Tap {
	held := &holdings{byReply: map[string]holding{}}
	return func(_ int, watcher worker.Watcher) worker.Tap {
		return tap.Tap{Listener: &listener{entrance: e, held: held, watcher: watcher}}
	}
}

// listener follows one connection of a program.
type listener struct {
	entrance   *entrance
	held       *holdings
	watcher    worker.Watcher
	subscribed sync.Map // the subjects that have no wildcard, as a push consumer's has none
}

func (l *listener) Published(ctx context.Context, m *nats.Msg) {
	if request, ok := strings.CutPrefix(m.Subject, wire.APIPrefix); ok {
		l.entrance.Overhear(m.Subject)
		l.entrance.beforeRequest(ctx, strings.Split(request, "."), m.Data)
	}
	if names, ok := strings.CutPrefix(m.Subject, pullPrefix); ok {
		stream, consumer, _ := strings.Cut(names, ".")
		l.reads(cursorID{stream, consumer})
	} else if strings.HasPrefix(m.Subject, ackPrefix) {
		l.answer(m.Subject, m.Data)
	} else {
		wire.Forwarded(l.watcher, m)
	}
}

func (l *listener) reads(id cursorID) {
	if _, ours := l.entrance.isQueue(id); ours {
		l.watcher.Reading()
	} else {
		l.watcher.Remark(fmt.Sprintf("It reads %s/%s.", id.stream, id.name))
	}
}

func (l *listener) Subscribed(subject string) {
	if !strings.ContainsAny(subject, "*>") {
		l.subscribed.Store(subject, true)
		l.findPushes()
	}
}

// findPushes looks for a push consumer that delivers to this connection. Clients subscribe before or after they ask for it.
func (l *listener) findPushes() {
	l.entrance.mu.Lock()
	policies := maps.Clone(l.entrance.policies)
	l.entrance.mu.Unlock()
	for id, p := range policies {
		if _, ok := l.subscribed.LoadAndDelete(p.pushSubject); ok {
			l.reads(id)
		}
	}
}

func (l *listener) answer(reply string, body []byte) {
	answer, delay := worker.Acked, time.Duration(0)
	switch word, rest := string(body[:min(4, len(body))]), bytes.TrimSpace(body[min(4, len(body)):]); word {
	case "", "+ACK", "+OK", "+NXT":
	case "+TER":
		answer = worker.Rejected
	case "-NAK":
		var options struct{ Delay time.Duration }
		if json.Unmarshal(rest, &options) != nil {
			options.Delay, _ = time.ParseDuration(string(rest)) // to the server, too, a malformed delay is none
		}
		answer, delay = worker.Requeued, options.Delay
	default:
		return
	}
	own, covered, known := l.held.release(reply, answer)
	for _, h := range covered {
		h.trail.ended(h.seq, acked)
		l.watcher.Answered(h.n, worker.AckedWithLater, 0)
	}
	if known {
		own.trail.ended(own.seq, endings[answer])
		l.watcher.Answered(own.n, answer, delay)
	}
}

var endings = map[worker.Answer]ending{worker.Acked: acked, worker.Rejected: rejected, worker.Requeued: open}

// release returns the delivery that an answer is for, and the earlier ones that it covers, in order. To the server a
// terminate is an ack too.
func (h *holdings) release(reply string, answer worker.Answer) (own holding, covered []holding, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	own, known = h.byReply[reply]
	delete(h.byReply, reply)
	if !own.cumulative || answer == worker.Requeued {
		return own, nil, known
	}
	for reply, earlier := range h.byReply {
		if earlier.seq < own.seq {
			delete(h.byReply, reply)
			covered = append(covered, earlier)
		}
	}
	slices.SortFunc(covered, func(a, b holding) int { return int(a.seq - b.seq) })
	return own, slices.Compact(covered), known
}

func (l *listener) Received(m *nats.Msg) {
	if meta := tap.Metadata(m.Reply); meta != nil {
		l.delivered(m, meta)
	} else if status := wire.Status(m); status != nil && status.Words == "Consumer Deleted" {
		l.watcher.Stopped(status)
	} else if m.Reply == "" && bytes.Contains(m.Data, []byte(`"io.nats.jetstream.api.v1.`)) {
		l.answered(m.Data)
	}
}

func (l *listener) delivered(m *nats.Msg, meta *nats.MsgMetadata) {
	id := cursorID{meta.Stream, meta.Consumer}
	p, ours := l.entrance.isQueue(id)
	if !ours {
		return
	}
	d := wire.Decode(l.entrance.session.Relabel(m))
	d.Offset, d.Attempt, d.Redelivered = int64(meta.Sequence.Stream), int(meta.NumDelivered), meta.NumDelivered > 1
	n, seq, trail := l.watcher.Delivered(d), meta.Sequence.Stream, l.entrance.session.trail(id)
	trail.delivered(seq, n, d.Attempt, open)
	if p.ack == "none" {
		trail.ended(seq, acked)
		l.watcher.Answered(n, worker.AckedOnDelivery, 0)
		return
	}
	if p.labsWait {
		l.watcher.Lent(n, func() { l.entrance.extend(m.Reply) })
	}
	l.held.mu.Lock()
	defer l.held.mu.Unlock()
	l.held.byReply[m.Reply] = holding{n, seq, trail, p.ack == "all"}
}

// answered reads an answer of the API.
func (l *listener) answered(body []byte) {
	var answer struct {
		consumerInfo
		Stream string `json:"stream_name"`
	}
	if refusal := wire.APIError(body); refusal != nil {
		l.watcher.Remark(fmt.Sprintf("The server refused one of its requests: %v.", refusal))
	} else if json.Unmarshal(body, &answer) == nil && answer.Stream != "" && answer.Name != "" {
		l.entrance.learn(answer.Stream, &answer.consumerInfo)
		l.findPushes()
	}
}

func (l *listener) Objected(words string) { l.watcher.Remark("The server told it: " + words + ".") }

func (p *puller) Suspend(ctx context.Context) error {
	defer p.conn.Hush()
	return p.flushAcks(ctx)
}

func (p *puller) Heal() { p.conn.Heal() }
