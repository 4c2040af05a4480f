package jetstream

import (
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	// unbounded is the batch of a consumer without a prefetch.
	unbounded = 1_000_000_000
	// pullLife is how long a pull lasts where it must be renewed: to keep a pin, or because a node
	// that fails forgets its pulls without a word.
	pullLife = time.Second
	// patrolEvery is how often a puller looks for lost pulls, and repeats one that found nobody.
	patrolEvery = 250 * time.Millisecond
)

// credit is a puller's account of its pull requests.
type credit struct {
	standing bool // it renews its pulls, which a fetch does not
	asked    int  // messages that its open pulls may still bring
	holding  int  // deliveries that are not finished
	taken    int  // deliveries so far
	pulls    int  // pull requests so far, which numbers them
	void     int  // pulls up to this one are written off
	silence  int  // patrols since the server last sent anything
	pin      string
	closing  *drivers.Refusal // the status that ended a fetch
	// The last request, since most are the same.
	lastBatch int
	lastBody  []byte
}

// free returns how many more messages the puller may ask for.
func (p *puller) free() int {
	if p.cancelled || p.frozen || !p.standing {
		return 0
	}
	free := unbounded
	if p.consumer.Prefetch > 0 {
		free = p.consumer.Prefetch - p.holding
	}
	if p.consumer.StopAfter > 0 {
		free = min(free, p.consumer.StopAfter-p.taken)
	}
	return free - p.asked
}

func (p *puller) hasRoom() bool {
	switch {
	case p.cancelled:
		return false
	case p.client == pushClient:
		return true
	case p.client == consumeClient:
		return p.libraryHasRoom()
	}
	return p.asked > 0 || p.free() > 0
}

// topUp pulls for the room that there is, once that is at least what is still asked for: few pulls are
// open at a time, and never none while there is room. Where speed is measured it also waits for the
// handler to work off half of what is queued, as the client's own Consume does.
func (p *puller) topUp() {
	free, ahead := p.free(), p.asked
	if p.session.Plan.Timed {
		ahead += len(p.waiting)
	}
	if free > 0 && free >= ahead {
		p.pull(free, nil)
	}
}

// pull asks for a batch. A status names neither the pull nor always its batch, so the inbox does.
func (p *puller) pull(batch int, extra settings) {
	if batch != p.lastBatch || p.cursor.pinned {
		p.lastBatch, p.lastBody = batch, wire.JSON(p.request(batch, extra))
	}
	if p.pulls == 0 {
		p.session.Evidence.Call(p.cursor.pullSubject, string(p.lastBody))
	}
	p.pulls++
	p.asked += batch
	reply := p.inbox + strconv.Itoa(p.pulls) + "." + strconv.Itoa(batch)
	_ = p.conn.PublishRequest(p.cursor.pullSubject, reply, p.lastBody) // watch reports a lost connection
}

func (p *puller) request(batch int, extra settings) settings {
	request := settings{"batch": batch}
	if p.standing && (p.cursor.pinned || p.session.Plan.Faults) {
		request["expires"] = int64(pullLife)
	}
	if p.cursor.group != "" {
		request["group"] = p.cursor.group
	}
	if p.pin != "" {
		request["id"] = p.pin
	}
	if p.consumer.Priority != nil {
		request["priority"] = *p.consumer.Priority
	}
	return p.consumer.Native.Section("pull").Over(drivers.Native(extra).Over(request))
}

// receive is the client's callback for the inbox.
func (p *puller) receive(m *nats.Msg) {
	c := p.cursor
	c.mu.Lock()
	defer c.mu.Unlock()
	p.silence = 0
	if p.gone {
		return
	}
	if status := wire.Status(m); status != nil {
		p.onStatus(m, status)
	} else {
		p.enter(m)
	}
}

// enter puts a message into the ledger, and in line for the handler. The caller holds the cursor's mu.
func (p *puller) enter(m *nats.Msg) {
	c := p.cursor
	d := newDelivery(p, p.session.Relabel(m))
	c.changes++
	p.asked = max(p.asked-1, 0)
	p.taken++
	p.holding++
	if c.pinned {
		p.pin = m.Header.Get(wire.PinHeader)
	}
	end := open
	if !c.acks || p.consumer.AutoAck {
		end = passed
	}
	c.trail.delivered(d.seq, wire.NumberOf(m), d.attempt, end)
	if c.acks && p.consumer.AutoAck {
		_ = d.send(ackBody) // watch reports a lost connection
	} else if c.acks {
		c.unacked[d.seq] = d
	}
	if p.consumer.StopAfter > 0 && p.taken > p.consumer.StopAfter {
		d.dropped = true // from a pull that was written off
		return
	}
	p.waiting = append(p.waiting, d)
	p.backlog++
	p.arrived.Signal()
	p.topUp()
}

// onStatus takes back the credit of a pull that the server has ended.
func (p *puller) onStatus(m *nats.Msg, status *drivers.Refusal) {
	if p.client != pullClient {
		p.onOtherStatus(m, status)
		return
	}
	if !p.standing && status.Code != "100" {
		p.closing = status
	}
	first, second, _ := strings.Cut(strings.TrimPrefix(m.Subject, p.inbox), ".")
	pull, _ := strconv.Atoi(first)
	unused, _ := strconv.Atoi(second)
	if pending, err := strconv.Atoi(m.Header.Get("Nats-Pending-Messages")); err == nil {
		unused = pending
	}
	if status.Code == "100" || pull <= p.void { // a heartbeat, or old news
		return
	}
	p.asked = max(p.asked-unused, 0)
	switch words := strings.ToLower(status.Words); {
	case status.Code == "423":
		p.pin = ""
		p.topUp()
	case status.Code == "408" && words == "request timeout", words == "batch completed":
		p.topUp()
	case words == "leadership change", words == "server shutdown":
		p.writeOff()
	case status.Code == "404", status.Code == "408", words == "exceeded maxwaiting", words == "message size exceeds maxbytes":
	case status.Code == "503" && p.session.Clustered(), status.Code == "503" && p.session.Plan.Faults:
		// The consumer is between leaders. These are left to the patrol, or they would spin.
	default:
		p.depart(status)
	}
}

func (p *puller) writeOff() { p.asked, p.void = 0, p.pulls }

// watch reports the loss of the connection, and patrols until then.
func (p *puller) watch() {
	patrol := time.NewTicker(patrolEvery)
	defer patrol.Stop()
	for {
		select {
		case <-p.conn.Done():
			cause := p.conn.Cause()
			p.locked(func() { p.depart(cause) })
			return
		case <-patrol.C:
			p.locked(func() {
				if p.silence++; p.session.Plan.Faults && p.standing && p.silence > int(3*pullLife/patrolEvery) {
					p.silence = 0
					p.writeOff()
				}
				p.topUp()
			})
		}
	}
}
