package jetstream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// confirmTimeout is the client's own default for a confirmed ack.
const confirmTimeout = 5 * time.Second

var (
	ackBody  = []byte("+ACK")
	termBody = []byte("+TERM")
	busyBody = []byte("+WPI")
	// noAck is no kind of ack, so the server only answers it, in turn behind the real ones.
	noAck = []byte("?")
)

// delivery is one delivery in a cursor's ledger, and its receipt.
type delivery struct {
	puller  *puller
	msg     *nats.Msg
	seq     uint64
	attempt int

	// Guarded by the cursor's mu.
	released bool      // it no longer counts against the prefetch
	dropped  bool      // the handler will never see it
	due      time.Time // when it comes back, if it was requeued with a delay
	orphaned time.Time // when a barrier first found it on its last attempt, with nobody to answer
}

func newDelivery(p *puller, m *nats.Msg) *delivery {
	at := readAckSubject(m.Reply)
	return &delivery{puller: p, msg: m, attempt: int(at.attempt), seq: at.seq}
}

// ackSubject is what the reply subject of a delivery says.
type ackSubject struct {
	attempt, seq uint64
	turn         uint64 // counts the consumer's deliveries
	last         bool   // the consumer had nothing more to deliver
}

// readAckSubject reads $JS.ACK, in its longer form a domain and an account, then the stream, the consumer,
// the count of deliveries, the stream's sequence, the consumer's, a time, and how many are pending.
func readAckSubject(subject string) ackSubject {
	skip := 4
	if strings.Count(subject, ".") > 8 {
		skip = 6
	}
	for range skip {
		_, subject, _ = strings.Cut(subject, ".")
	}
	var words [5]string
	for i := range words {
		words[i], subject, _ = strings.Cut(subject, ".")
	}
	number := func(word string) uint64 {
		n, _ := strconv.ParseUint(word, 10, 64)
		return n
	}
	return ackSubject{attempt: number(words[0]), seq: number(words[1]), turn: number(words[2]), last: words[4] == "0"}
}

func (d *delivery) decode() drivers.Delivery {
	delivery := wire.Decode(d.msg)
	delivery.Redelivered, delivery.Attempt, delivery.Offset, delivery.Receipt = d.attempt > 1, d.attempt, int64(d.seq), d
	return delivery
}

// release makes room for another message. The caller holds the cursor's mu.
func (d *delivery) release() {
	if !d.released {
		d.released = true
		d.puller.holding--
		d.puller.topUp()
	}
}

// send sends an ack without waiting. The caller holds the cursor's mu.
func (d *delivery) send(body []byte) error {
	d.puller.lastAck = d.msg.Reply
	return d.puller.conn.Explain(d.puller.conn.Publish(d.msg.Reply, body))
}

// request sends an ack and waits for the server to confirm it. Some versions pass over an ack without
// a word; the next barrier then shows what became of it.
func (d *delivery) request(body []byte) error {
	p := d.puller
	ctx, cancel := context.WithTimeout(p.session.ctx, confirmTimeout)
	defer cancel()
	_, err := p.conn.RequestWithContext(ctx, d.msg.Reply, body)
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, nats.ErrNoResponders) {
		return p.conn.Explain(err)
	}
	p.session.Evidence.Note(fmt.Sprintf("An ack of %s had no confirmation within %v, and it went on.", p.consumer.Name, confirmTimeout))
	p.locked(func() { p.lastAck = d.msg.Reply })
	return nil
}

// finish sends an ack of some kind, if the consumer has acks, and enters it in the ledger.
func (d *delivery) finish(body []byte, confirmed bool, enter func()) (err error) {
	p := d.puller
	if p.consumer.AutoAck && !p.consumer.Uses.Several {
		return nil
	}
	if p.cursor.acks && confirmed {
		err = d.request(body)
	}
	p.cursor.mu.Lock()
	defer p.cursor.mu.Unlock()
	if p.cursor.acks && !confirmed || !p.cursor.acks && p.consumer.Uses.Several {
		err = d.send(body)
	}
	p.cursor.changes++
	enter()
	d.release()
	return err
}

func (d *delivery) forget() { delete(d.puller.cursor.unacked, d.seq) }

// conclude enters an ack or a terminate in the trail, before it is sent. Under the ack policy all it passes the earlier
// messages too, but for those that a limit has removed. Only now can the stream tell which those are.
func (d *delivery) conclude(end ending) {
	s, c := d.puller.session, d.puller.cursor
	c.trail.ended(d.seq, end)
	if !c.cumulative || s.Plan.Timed || s.Plan.Faults {
		return
	}
	var earlier []uint64
	d.puller.locked(func() {
		for seq := range c.unacked {
			if last, _ := c.trail.at(seq); seq < d.seq && last.end == open {
				earlier = append(earlier, seq)
				delete(c.unacked, seq)
			}
		}
	})
	for _, seq := range earlier {
		if m, err := s.next(s.ctx, c.stream, seq, ">"); err == nil && m != nil && m.seq == seq {
			c.trail.ended(seq, passed)
		}
	}
}

func (d *delivery) Ack() error {
	d.conclude(acked)
	return d.finish(ackBody, d.puller.doubleAck, d.forget)
}

// AckAll is a plain ack, which the consumer's ack policy makes cover every earlier sequence.
func (d *delivery) AckAll() error {
	p := d.puller
	if !p.cursor.cumulative {
		p.session.Evidence.Note("The consumer's ack policy is not all, so the server took ack-all for an ack of one message.")
		return d.Ack()
	}
	p.locked(func() {
		for _, own := range p.inHand {
			if !own.released { // else it has had another answer
				p.cursor.trail.ended(own.seq, acked)
			}
		}
	})
	d.conclude(acked)
	return d.finish(ackBody, p.doubleAck, func() {
		for _, earlier := range p.inHand {
			earlier.release()
		}
		p.inHand = nil
		d.forget()
	})
}

func (d *delivery) KeepAlive() error {
	d.puller.session.Evidence.Call("$JS.ACK", string(busyBody))
	return d.puller.conn.Explain(d.puller.conn.Publish(d.msg.Reply, busyBody))
}

func (d *delivery) Retry(delay time.Duration) error { return d.Requeue(delay) }

func (d *delivery) Reject() error {
	d.puller.session.Evidence.Call("$JS.ACK", string(termBody))
	d.conclude(rejected)
	return d.finish(termBody, d.puller.doubleAck, d.forget)
}

// Requeue waits for the server, which reads acks and pulls from separate queues: the next pull could
// overtake the nak, and what it brought would be chance.
func (d *delivery) Requeue(delay time.Duration) error {
	body := "-NAK"
	if delay > 0 {
		body += " " + string(wire.JSON(settings{"delay": int64(delay)}))
	}
	d.puller.session.Evidence.Call("$JS.ACK", body)
	due := time.Now().Add(delay)
	return d.finish([]byte(body), true, func() { d.due = due })
}

func (d *delivery) Reply([]byte) error { return noReplies }

func (d *delivery) Republish(topic string) (drivers.Outcome, error) {
	return d.puller.session.store(d.puller.conn, wire.Copy(d.msg, topic))
}

// flushAcks returns when the server has acted on the acks sent so far.
func (p *puller) flushAcks(ctx context.Context) error {
	var subject string
	p.locked(func() { subject = p.lastAck })
	if subject == "" {
		return nil
	}
	err := p.session.barrier(ctx, p.conn, func(ctx context.Context) error {
		_, err := p.conn.RequestWithContext(ctx, subject, noAck)
		return p.conn.Explain(err)
	})
	p.locked(func() {
		if err == nil && p.lastAck == subject {
			p.lastAck = ""
		}
	})
	return err
}

func (d *delivery) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{Retry: d.Retry, AckAll: d.AckAll, KeepAlive: d.KeepAlive}
}
