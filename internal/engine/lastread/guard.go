package lastread

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Reading a queue can change it. Taking its head lets the expired messages behind that go, and what the read takes from
// a consumer can expire or run out of deliveries on its way back. None of that is the broker's doing, so the lab reads
// the dead-letter queues of such a queue before it, and counts the queue before it reads it.

// guard is what the last read knows of its own effects.
type guard struct {
	hazards map[string]account.Hazard
	queues  map[string]*guarded
	turns   int
	doubt   error
}

// guarded is one queue of a guard.
type guarded struct {
	account.Hazard
	begun     bool
	turn      int            // from 1, when its first read ended; 0 until then
	disturbed bool           // reading it may have sent messages away
	held      map[int]bool   // the messages that its consumers had
	lent      map[copyOf]int // how many of those have yet to come back
	unread    int64          // its count before the read, less what has been found
}

// copyOf tells apart the copies of a message that came to one queue by different ways.
type copyOf struct {
	n      int
	deaths string
}

// comesBack reports whether the read has got a message that is on record as a consumer's.
func (g *guarded) comesBack(d drivers.Delivery) bool {
	if !g.held[d.N] {
		return false
	}
	key := copyOf{d.N, fmt.Sprint(d.Deaths)}
	g.lent[key]--
	return g.lent[key] >= 0
}

func newGuard(h facts.History) guard {
	return guard{hazards: account.Hazards(h), queues: map[string]*guarded{}}
}

func (g *guard) of(queue string) *guarded {
	if g.queues[queue] == nil {
		g.queues[queue] = &guarded{Hazard: g.hazards[queue], held: map[int]bool{}, lent: map[copyOf]int{}}
	}
	return g.queues[queue]
}

// expiringFirst orders queues for [reader.readFirst]. Of a loop, the queue that it is given first is read last.
func (g *guard) expiringFirst(queues []string) []string {
	those := func(test func(account.Hazard) bool) []string {
		return slices.DeleteFunc(slices.Clone(queues), func(queue string) bool { return !test(g.hazards[queue]) })
	}
	return slices.Concat(those(func(h account.Hazard) bool { return h.Overdue }), those(func(h account.Hazard) bool { return h.Expires }), queues)
}

// readFirst reads a queue, unless that has begun.
func (r *reader) readFirst(queue string) error {
	g := r.guard.of(queue)
	if g.begun {
		return nil
	}
	g.begun = true
	if err := r.recordHeld(queue); err != nil {
		return err
	}
	if g.Expires || len(g.held) > 0 {
		for _, next := range g.Downstream {
			if err := r.readFirst(next); err != nil {
				return err
			}
		}
		g.disturbed = true
	}
	if g.Expires {
		if err := r.countBefore(queue); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.read(queue, false), r.guard.doubt); err != nil {
		return err
	}
	r.guard.turns++
	g.turn = r.guard.turns
	if !g.Expires {
		return nil
	}
	return r.followExpired(queue)
}

// recordHeld records what the queue's consumers have, seen or not. The read takes that from them, and may never get it.
func (r *reader) recordHeld(queue string) error {
	g := r.guard.of(queue)
	deliveries, err := r.cell.Held(queue)
	for _, d := range deliveries {
		r.record(r.cell.Log.Name(queue), d, true, r.cell.CheckBody(&d))
		g.held[d.N] = true
		g.lent[copyOf{d.N, fmt.Sprint(d.Deaths)}]++
		g.unread--
	}
	return err
}

func (r *reader) countBefore(queue string) error {
	err := r.cell.Persist(r.cell.Context, func(ctx context.Context) error {
		count, err := r.cell.Session.Stored(ctx, queue)
		if err == nil {
			r.guard.of(queue).unread += count
		}
		return err
	})
	if calls.IsRefusal(err) {
		return nil // the read deals with a queue that is gone
	}
	return err
}

// followExpired looks for what has expired since the queues after this one were read.
func (r *reader) followExpired(queue string) error {
	g := r.guard.of(queue)
	read := slices.DeleteFunc(slices.Clone(g.Downstream), func(next string) bool { return r.guard.of(next).turn == 0 })
	if len(read) < len(g.Downstream) && g.unread > 0 {
		return expiredIntoLoop(queue)
	}
	if len(read) == 0 {
		return nil
	}
	if err := r.cell.Settle(); err != nil {
		return err
	}
	return r.readAgain(read...)
}

func expiredIntoLoop(queue string) error {
	return facts.Doubtf("reading %s may have let messages expire into a loop of dead letters, where the lab cannot tell them from earlier ones", queue)
}

// sentByTheRead reports whether a dead letter has left another queue only since the last read began. It then records
// the message in that queue, which is where the scenario left it.
func (r *reader) sentByTheRead(in *guarded, d drivers.Delivery, body facts.Body) bool {
	var from *guarded
	var at int
	for i, death := range d.Deaths {
		g := r.guard.queues[death.Queue]
		switch {
		case g == nil || !g.disturbed || g.turn == 0:
		case g.held[d.N] && (in.turn > 0 || i == len(d.Deaths)-1):
			return true
		case in.turn > 0 && in.turn < g.turn && (from == nil || g.turn >= from.turn):
			from, at = g, i
		case in.turn == 0 && in.Limited && g.Overdue && death.Cause == drivers.CauseExpired && i == len(d.Deaths)-1:
			// What it pushed out can have gone back round the loop, and made up the other queue's count.
			r.guard.doubt = expiredIntoLoop(death.Queue)
		}
	}
	if from == nil {
		return false
	}
	if name := r.cell.Log.Name(d.Deaths[at].Queue); !*r.found.At(name, int32(d.N)) {
		r.record(name, beforeDeath(d, at), false, body)
		from.unread--
	}
	return true
}

// beforeDeath takes one of a message's deaths off its record, and all the later ones.
func beforeDeath(d drivers.Delivery, at int) drivers.Delivery {
	var deaths []drivers.Death
	for _, death := range d.Deaths[at:] {
		death.Count--
		if death.Count > 0 { // it died there in an earlier round too
			deaths = append(deaths, death)
		}
	}
	d.Deaths, d.Reason = append(deaths, d.Deaths[:at]...), ""
	if last := len(d.Deaths) - 1; last >= 0 {
		d.Reason = string(d.Deaths[last].Cause)
	}
	return d
}
