package consume

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// NoReplies is why JetStream has no requests.
const NoReplies drivers.Unsupported = "A stream answers the reply subject with its own ack and does not store it, so a consumer cannot reply."

var (
	ackBody  = []byte("+ACK")
	termBody = []byte("+TERM")
	busyBody = []byte("+WPI")
	// noAck is no kind of ack, so the server only answers it, in turn behind the real ones.
	noAck = []byte("?")
)

// delivery is one delivery in a cursor's ledger, and its receipt.
type delivery struct {
	sub     *subscription
	msg     *nats.Msg
	seq     uint64
	attempt int

	// Guarded by the cursor's mu.
	released bool      // it no longer counts against the prefetch
	dropped  bool      // the handler will never see it
	due      time.Time // when it comes back, if it was requeued with a delay
	orphaned time.Time // when a barrier first found it on its last attempt, with nobody to answer
}

func newDelivery(s *subscription, m *nats.Msg) *delivery {
	at := jsapi.ReadAckSubject(m.Reply)
	return &delivery{sub: s, msg: m, attempt: int(at.Attempt), seq: at.Seq}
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
		d.sub.puller.release()
	}
}

// send sends an ack without waiting. The caller holds the cursor's mu.
func (d *delivery) send(body []byte) error {
	d.sub.unflushedAck = d.msg.Reply
	return d.sub.conn.Explain(d.sub.conn.Publish(d.msg.Reply, body))
}

// request sends an ack and waits for the server to confirm it. Some versions ignore an ack and
// do not answer; the next barrier then shows what became of it.
func (d *delivery) request(body []byte) error {
	s := d.sub
	ctx, cancel := context.WithTimeout(d.sub.account.Lifetime, jsapi.ConfirmTimeout)
	defer cancel()
	_, err := s.conn.RequestWithContext(ctx, d.msg.Reply, body)
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, nats.ErrNoResponders) {
		return s.conn.Explain(err)
	}
	d.sub.account.Evidence.Note(fmt.Sprintf("An ack of %s had no confirmation within %v, and it went on.", s.options.Name, jsapi.ConfirmTimeout))
	s.locked(func() { s.unflushedAck = d.msg.Reply })
	return nil
}

// finish sends an ack of some kind, if the consumer has acks, and enters it in the ledger.
func (d *delivery) finish(body []byte, confirmed bool, enter func()) (err error) {
	s := d.sub
	if s.options.AutoAck && !s.options.Uses.Several {
		return nil
	}
	if s.cursor.Acks && confirmed {
		err = d.request(body)
	}
	s.cursor.mu.Lock()
	defer s.cursor.mu.Unlock()
	if s.cursor.Acks && !confirmed || !s.cursor.Acks && s.options.Uses.Several {
		err = d.send(body)
	}
	s.cursor.changes++
	enter()
	d.release()
	return err
}

func (d *delivery) forget() { delete(d.sub.cursor.unacked, d.seq) }

// logEnd enters an ack or a terminate in the log, before it is sent. Under the ack policy all it passes the earlier
// messages too, but for those that a limit has removed. Only now can the stream tell which those are.
func (d *delivery) logEnd(end Ending) {
	c := d.sub.cursor
	c.log.Ended(d.seq, end)
	if !c.Cumulative || d.sub.account.Plan.Timed || d.sub.account.Plan.Faults {
		return
	}
	var earlier []uint64
	d.sub.locked(func() {
		for seq := range c.unacked {
			if last, _ := c.log.at(seq); seq < d.seq && last.end == Open {
				earlier = append(earlier, seq)
				delete(c.unacked, seq)
			}
		}
	})
	for _, seq := range earlier {
		if m, err := c.js.MessageAt(c.account.Lifetime, c.Stream, seq); err == nil && m != nil {
			c.log.Ended(seq, passed)
		}
	}
}

func (d *delivery) Ack() error {
	d.logEnd(Acked)
	return d.finish(ackBody, d.sub.doubleAck, d.forget)
}

func (d *delivery) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{Retry: d.Requeue, AckAll: d.ackAll, KeepAlive: d.keepAlive}
}

// ackAll is a plain ack, which the consumer's ack policy makes cover every earlier sequence.
func (d *delivery) ackAll() error {
	s := d.sub
	if !s.cursor.Cumulative {
		d.sub.account.Evidence.Note("The consumer's ack policy is not all, so the server took ack-all for an ack of one message.")
		return d.Ack()
	}
	s.locked(func() {
		for _, own := range s.inHand {
			if !own.released { // else it has had another answer
				s.cursor.log.Ended(own.seq, Acked)
			}
		}
	})
	d.logEnd(Acked)
	return d.finish(ackBody, s.doubleAck, func() {
		for _, earlier := range s.inHand {
			earlier.release()
		}
		s.inHand = nil
		d.forget()
	})
}

func (d *delivery) keepAlive() error {
	d.sub.account.Evidence.Call("$JS.ACK", string(busyBody))
	return d.sub.conn.Explain(d.sub.conn.Publish(d.msg.Reply, busyBody))
}

func (d *delivery) Reject() error {
	d.sub.account.Evidence.Call("$JS.ACK", string(termBody))
	d.logEnd(Rejected)
	return d.finish(termBody, d.sub.doubleAck, d.forget)
}

// Requeue waits for the server, which reads acks and pulls from separate queues: the next pull could
// overtake the nak, and what it brought would be chance.
func (d *delivery) Requeue(delay time.Duration) error {
	body := "-NAK"
	if delay > 0 {
		body += " " + string(wire.JSON(jsapi.Settings{"delay": int64(delay)}))
	}
	d.sub.account.Evidence.Call("$JS.ACK", body)
	due := time.Now().Add(delay)
	return d.finish([]byte(body), true, func() { d.due = due })
}

func (d *delivery) Reply([]byte) error { return NoReplies }

func (d *delivery) Republish(topic string) (drivers.Outcome, error) {
	return d.sub.cursor.js.Publish(d.sub.conn, wire.Copy(d.msg, topic))
}
