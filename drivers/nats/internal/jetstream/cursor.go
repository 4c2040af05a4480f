package jetstream

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// cursorID names a JetStream consumer.
type cursorID struct{ stream, name string }

func (id cursorID) String() string { return id.stream + "." + id.name }

// cursor is a JetStream consumer, with the ledger of what its clients hold. A scenario's consumers,
// here called pullers, share it.
type cursor struct {
	cursorID
	config                 settings // as asked for
	pullSubject            string
	filters                []string
	start                  uint64 // the sequence before the first that it could deliver
	acks                   bool
	cumulative             bool   // an ack covers all earlier sequences, whoever holds them
	pushSubject, pushGroup string // of a push consumer
	maxDeliver             int
	group                  string // its priority group, if any
	pinned                 bool
	queue                  string
	deadLetter             string
	advised                bool // its advisories matter
	trail                  *trail

	mu      sync.Mutex // guards the pullers' state too
	pullers map[*puller]struct{}
	unacked map[uint64]*delivery // the latest delivery of each sequence
	changes uint64               // counts arrivals, receipts and advisories
}

func newCursor(id cursorID, queue string, config settings, info *consumerInfo) *cursor {
	return &cursor{
		cursorID: id, queue: queue, config: config, pullSubject: wire.APIPrefix + "CONSUMER.MSG.NEXT." + id.String(), start: info.Delivered.Seq,
		acks: info.Config.AckPolicy != "none", cumulative: info.Config.AckPolicy == "all",
		pushSubject: info.Config.DeliverSubject, pushGroup: info.Config.DeliverGroup,
		pullers: map[*puller]struct{}{}, unacked: map[uint64]*delivery{},
	}
}

// configure takes in the settings that can change while the consumer lives.
func (c *cursor) configure(deadLetter string, info *consumerInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.filters, c.maxDeliver, c.deadLetter = info.filters(), info.deliveryLimit(), deadLetter
	c.advised = deadLetter != "" || c.maxDeliver > 0
	if len(c.pullers) == 0 { // a client that is attached does not learn of a new group
		c.group, c.pinned = "", info.Config.PriorityPolicy == "pinned_client"
		if len(info.Config.PriorityGroups) > 0 {
			c.group = info.Config.PriorityGroups[0]
		}
	}
}

// forgetAll empties the ledger, when the messages have gone.
func (c *cursor) forgetAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.unacked)
	c.changes++
}

func (c *cursor) state() (pullers []*puller, changes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.pullers)), c.changes
}

// probe sends a malformed pull request, which changes nothing. The server reads pulls in order, and
// its refusal leaves through the queue that deliveries and advisories take. So when probe returns, the
// connection's earlier pulls are in force, and its callbacks have had all that was sent before.
func (c *cursor) probe(ctx context.Context, conn *wire.Conn) error {
	if p := c.libraryOn(conn); p != nil {
		return p.probeBesideLibrary(ctx)
	}
	if _, err := conn.RequestWithContext(ctx, c.pullSubject, []byte("{")); err != nil {
		return conn.Explain(err)
	}
	passed := make(chan struct{})
	if err := conn.Barrier(func() { close(passed) }); err != nil {
		return conn.Explain(err)
	}
	select {
	case <-passed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hasRoom says whether the server could deliver to some puller. The caller holds mu.
func (c *cursor) hasRoom(info *consumerInfo) bool {
	room := false
	for p := range c.pullers {
		if p.cancelled || !p.session.Reachable(p.conn) {
			continue
		}
		if p.pin != "" && len(info.PriorityGroups) > 0 && p.pin == info.PriorityGroups[0].Pin {
			return p.hasRoom() && !info.Paused
		}
		room = room || p.hasRoom()
	}
	return room && !info.Paused
}

// timerGrace is how long after an ack wait the server's timer may still give up on a message. Depending on its version and the
// limit, it may instead leave that to the next pull, and nothing shows which.
const timerGrace = time.Second

// owes says whether the server awaits an ack that no live puller can give, and will act on that: by
// delivering again where there is room, or by giving up on a message that has a dead-letter queue. That is
// overdue if the server has let its ack wait pass. The caller holds mu.
func (c *cursor) owes(info *consumerInfo, room bool) (owes, overdue bool) {
	accounted, dying, now := 0, false, time.Now()
	for seq, d := range c.unacked {
		switch {
		case seq <= info.AckFloor.Seq:
			delete(c.unacked, seq)
		case !d.due.IsZero(): // like a TTL, a delay is not waited for
			if d.due.After(now) {
				accounted++
			}
		case !d.dropped && !d.puller.gone:
			accounted++
		case c.deadLetter != "" && c.maxDeliver > 0 && d.attempt >= c.maxDeliver:
			if d.orphaned.IsZero() {
				d.orphaned = now
			}
			late := now.Sub(d.orphaned) > slices.Max(append(info.Config.Backoff, info.Config.AckWait))+timerGrace
			dying, overdue = dying || !late, overdue || late
		}
	}
	unanswered := info.NumAckPending > accounted
	return unanswered && (room || dying), unanswered && overdue
}
