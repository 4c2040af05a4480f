package consume

import (
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	// unbounded is the batch of a consumer without a prefetch.
	unbounded = 1_000_000_000
	// pullLife is how long a pull lasts where it must be renewed: to keep a pin, or because a node
	// that fails forgets its pulls and tells nobody.
	pullLife = time.Second
	// checkEvery is how often a puller looks for lost pulls.
	checkEvery = 250 * time.Millisecond
)

// puller sends the pull requests of one subscription, and keeps account of them. The cursor's mu guards it.
type puller struct {
	account     *wire.Account
	cursor      *Cursor
	options     drivers.Consumer
	conn        *wire.Conn
	inboxPrefix string
	queued      func() int // counts the deliveries in line for the handler

	renews     bool // it renews its pulls, which a fetch does not
	halted     bool // its subscription is cancelled or frozen
	asked      int  // messages that its open pulls may still bring
	holding    int  // deliveries that are not finished
	taken      int  // deliveries so far
	pulls      int  // pull requests so far, which numbers them
	writtenOff int  // pulls up to this one are written off
	idleChecks int  // checks since the server last sent anything
	pin        string
	closing    *drivers.Refusal // the status that ended a fetch
	// The last request, since most are the same.
	lastBatch int
	lastBody  []byte
}

// take counts a message that has arrived.
func (p *puller) take(m *nats.Msg) {
	p.asked = max(p.asked-1, 0)
	p.taken++
	p.holding++
	if p.cursor.pinned {
		p.pin = m.Header.Get(wire.PinHeader)
	}
}

// release counts a delivery as finished, and pulls for the room that it leaves.
func (p *puller) release() {
	p.holding--
	p.topUp()
}

func (p *puller) hasRoom() bool { return p.asked > 0 || p.free() > 0 }

// free returns how many more messages the puller may ask for.
func (p *puller) free() int {
	if p.halted || !p.renews {
		return 0
	}
	free := unbounded
	if p.options.Prefetch > 0 {
		free = p.options.Prefetch - p.holding
	}
	if p.options.StopAfter > 0 {
		free = min(free, p.options.StopAfter-p.taken)
	}
	return free - p.asked
}

// topUp pulls for the room that there is, once that is at least what is still asked for: few pulls are
// open at a time, and never none while there is room. Where speed is measured it also waits for the
// handler to work off half of what is queued, as the client's own Consume does.
func (p *puller) topUp() {
	free, ahead := p.free(), p.asked
	if p.account.Plan.Timed {
		ahead += p.queued()
	}
	if free > 0 && free >= ahead {
		p.pull(free, nil)
	}
}

// pull asks for a batch. A status names neither the pull nor always its batch, so the inbox does.
func (p *puller) pull(batch int, extra jsapi.Settings) {
	if batch != p.lastBatch || p.cursor.pinned {
		p.lastBatch, p.lastBody = batch, wire.JSON(p.request(batch, extra))
	}
	if p.pulls == 0 {
		p.account.Evidence.Call(p.cursor.pullSubject, string(p.lastBody))
	}
	p.pulls++
	p.asked += batch
	reply := p.inboxPrefix + strconv.Itoa(p.pulls) + "." + strconv.Itoa(batch)
	_ = p.conn.PublishRequest(p.cursor.pullSubject, reply, p.lastBody) // watch reports a lost connection
}

func (p *puller) request(batch int, extra jsapi.Settings) jsapi.Settings {
	request := jsapi.Settings{"batch": batch}
	if p.renews && (p.cursor.pinned || p.account.Plan.Faults) {
		request["expires"] = int64(pullLife)
	}
	if p.cursor.group != "" {
		request["group"] = p.cursor.group
	}
	if p.pin != "" {
		request["id"] = p.pin
	}
	if p.options.Priority != nil {
		request["priority"] = *p.options.Priority
	}
	return p.options.Native.Section("pull").Over(drivers.Native(extra).Over(request))
}

// onStatus takes back the credit of a pull that the server has ended. It reports whether the status ends the subscription.
func (p *puller) onStatus(m *nats.Msg, status *drivers.Refusal) (fatal bool) {
	if !p.renews && status.Code != "100" {
		p.closing = status
	}
	first, second, _ := strings.Cut(strings.TrimPrefix(m.Subject, p.inboxPrefix), ".")
	pull, _ := strconv.Atoi(first)
	unused, _ := strconv.Atoi(second)
	if pending, err := strconv.Atoi(m.Header.Get("Nats-Pending-Messages")); err == nil {
		unused = pending
	}
	if status.Code == "100" || pull <= p.writtenOff { // a heartbeat, or the end of a pull that was written off
		return false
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
	case status.Code == "503" && p.account.Clustered(), status.Code == "503" && p.account.Plan.Faults:
		// The consumer is between leaders. These are left to check, or they would spin.
	default:
		return true
	}
	return false
}

func (p *puller) writeOff() { p.asked, p.writtenOff = 0, p.pulls }

// check runs every checkEvery. It writes off pulls that a failed node has forgotten, and repeats one that found nobody.
func (p *puller) check() {
	p.idleChecks++
	if p.account.Plan.Faults && p.renews && p.idleChecks > int(3*pullLife/checkEvery) {
		p.idleChecks = 0
		p.writeOff()
	}
	p.topUp()
}
