package worker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const (
	// These are the pauses between two looks at how much work a program has left.
	supplyPause       = 50 * time.Millisecond
	ledgerSupplyPause = 250 * time.Millisecond
	// supplyRate is the most spare messages in a second, so that a quick program does not use them up at once.
	supplyRate = 200
)

// supply keeps a program at work with a feed step's spare messages, as the moment of a strike may be seconds away.
type supply struct {
	*app
	strike      *strike
	send        func([]*Message) error
	sent, spare []*Message

	lookedAt time.Time
	dealt    int // of those sent, at that look
}

// refill sends enough to last until some looks from now. It sends nothing until ready, which it calls with the lock held.
func (p *supply) refill(ready func() bool) error {
	pause := supplyPause
	if p.Ledger != "" {
		pause = ledgerSupplyPause
	}
	if time.Since(p.lookedAt) < pause {
		return nil
	}
	if err := p.readLedger(); err != nil {
		return err
	}
	s, dealt := p.strike, 0
	p.mu.Lock()
	for _, m := range p.sent {
		if p.messages[m.N].has(facts.Finished, facts.Forwarded, facts.Acked) {
			dealt++
		}
	}
	if s.working.IsZero() && ready() {
		s.working = time.Now()
	}
	s.idle = len(p.spare) == 0 && dealt == len(p.sent)
	p.mu.Unlock()
	least := s.Count
	if s.Blow == facts.Rebalance { // there is only one hand-over, which must not fall into a pause of the lab's
		least *= 3
	}
	wanted := max(least, 3*(dealt-p.dealt)) - (len(p.sent) - dealt)
	p.lookedAt, p.dealt = time.Now(), dealt
	if s.working.IsZero() {
		return nil
	}
	allowed := int(time.Since(s.working).Seconds()*supplyRate) - (s.Spare - len(p.spare))
	more := p.spare[:max(0, min(wanted, allowed, len(p.spare)))]
	p.sent, p.spare = append(p.sent, more...), p.spare[len(more):]
	if len(more) == 0 {
		return nil
	}
	return p.send(more)
}

// keepBusy is await, with the program kept at work. It also ends when the patience has passed since ready, or the program has
// dealt with the last spare message. It calls ready and until with the lock held.
func (p *supply) keepBusy(ready, until func() bool) (*waiting, error) {
	for {
		var over bool
		var failure error
		end, err := p.await(true, func() bool {
			failure = p.refill(ready)
			p.mu.Lock()
			defer p.mu.Unlock()
			over = until() || !p.strike.working.IsZero() && time.Since(p.strike.working) > p.Patience
			return over || failure != nil
		})
		if end.timeUp && end.record.AllFinished() { // it only never commits
			end.timeUp, over = false, true
		}
		if err = cmp.Or(err, failure); err != nil || over || end.timeUp || len(p.spare) == 0 || end.record.Loops() {
			return end, err
		}
	}
}

// awaitMoment returns when the strike's moment has come, or will not.
func (p *supply) awaitMoment() (*waiting, error) {
	struck := func() bool { return p.strike.copy != nil }
	if p.strike.Spare > 0 {
		return p.keepBusy(func() bool {
			return slices.ContainsFunc(p.copies, func(c *appCopy) bool { return c.run != nil && c.run.hasRead })
		}, struck)
	}
	return p.await(false, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return struck()
	})
}

// join starts another copy, and keeps the others at work until that one has had a message. A group that shares out several
// topics may leave the whole queue where it was, and then a further copy joins.
func (p *supply) join() (Result, error) {
	if err := p.addCopy(fmt.Sprintf("%s-%d", p.Name, len(p.copies)+1)); err != nil {
		return Result{}, err
	}
	c, s := p.copies[len(p.copies)-1], p.strike
	p.cell.Go(c.supervise)
	connected := func() bool {
		working, _ := c.relay.Open()
		return working > 0
	}
	var slow bool
	end, err := p.keepBusy(connected, func() bool {
		slow = c.slowToStart()
		return slow || c.hadWork || c.sidelined
	})
	p.mu.Lock()
	if err == nil && c.sidelined && !end.timeUp && len(p.spare) > 0 {
		s.Spare, s.working = len(p.spare), time.Now()
		p.mu.Unlock()
		return p.join()
	}
	s.idle = s.idle || !c.hadWork || c.sidelined
	p.recordStrike(s)
	p.mu.Unlock()
	switch {
	case err != nil:
		return Result{}, err
	case slow:
		return Result{}, c.unfit(fmt.Sprintf("it did not read the queue %s within %v", p.Queue, p.StartWithin))
	case end.timeUp:
		return p.endWait(end)
	}
	return Result{}, nil
}
