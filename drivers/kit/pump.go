package kit

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrEnded is the cause of a [Pump.Life] that the lab itself has ended.
var ErrEnded = errors.New("the subscription has ended")

// Pump hands one subscription's deliveries to its handler, one at a time and in order. A subscription that embeds it
// has the Backlog and Lost of the contract.
//
// Deliveries come in one of two ways. If the client has a buffer of its own, the driver calls [Pump.Pass] from the
// client's goroutine, and sets Arrived. Otherwise it calls [Pump.Push], and starts [Pump.Run].
//
// A Pump is safe for concurrent use. Only Pass, PassNext, Run, Drain, CancelWith and Wait can wait for the handler, so a
// driver may call the other methods under a lock that its handler takes.
type Pump[T any] struct {
	// Arrived counts the deliveries that have reached the client, those in its own buffer included. It is set before the
	// first one comes. Without it the pump counts what is pushed.
	Arrived func() int64

	handle func(T)
	quota  int64

	session, life context.Context
	end           context.CancelCauseFunc
	lost          chan error
	leaving       atomic.Bool

	turn sync.Mutex // held while the handler runs

	pushed, skipped, begun, handled atomic.Int64
	dropping                        atomic.Bool

	mu      sync.Mutex // guards waiting and frozen, and is never held with the handler
	waiting []T
	frozen  bool
	wake    chan struct{}
}

// NewPump returns a pump that ends with session at the latest. The handler gets stopAfter deliveries; 0 is no end.
func NewPump[T any](session context.Context, stopAfter int, handle func(T)) *Pump[T] {
	p := &Pump[T]{handle: handle, quota: int64(stopAfter), session: session, lost: make(chan error, 1), wake: make(chan struct{}, 1)}
	if stopAfter == 0 {
		p.quota = math.MaxInt64
	}
	p.Arrived = p.pushed.Load
	p.life, p.end = context.WithCancelCause(session)
	return p
}

// Quota is how many deliveries the handler may get in all.
func (p *Pump[T]) Quota() int64 { return p.quota }

// Handled counts the deliveries whose handler has returned.
func (p *Pump[T]) Handled() int64 { return p.handled.Load() }

// Backlog counts the deliveries that the handler has in hand or will get.
func (p *Pump[T]) Backlog() int {
	handled := p.handled.Load() // first, so that a delivery on the move is counted rather than missed
	if p.Dropping() {
		return int(p.begun.Load() - handled)
	}
	done := handled + p.skipped.Load()
	return int(min(p.Arrived(), p.quota) - done)
}

// Pass hands a delivery to the handler, and returns when that does. It reports false if the handler does not get it,
// because it is past the quota or the pump is dropping.
func (p *Pump[T]) Pass(delivery T) bool {
	p.turn.Lock()
	defer p.turn.Unlock()
	if p.Dropping() || p.begun.Load() >= p.quota {
		return false
	}
	p.begun.Add(1)
	defer p.handled.Add(1)
	p.handle(delivery)
	return true
}

// Push puts a delivery in line for the handler, and never waits. It reports false as Pass does.
func (p *Pump[T]) Push(delivery T) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pushed.Add(1) > p.quota || p.Dropping() {
		return false
	}
	p.waiting = append(p.waiting, delivery)
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return true
}

// Run hands over what is pushed, until the pump ends.
func (p *Pump[T]) Run() {
	for {
		for p.PassNext() {
		}
		select {
		case <-p.wake:
		case <-p.life.Done():
			return
		}
	}
}

// PassNext hands over the first delivery in line, and reports whether there was one to hand over. A driver calls it in
// place of Run where the client's own callback sets the pace.
func (p *Pump[T]) PassNext() bool {
	p.turn.Lock()
	defer p.turn.Unlock()
	p.mu.Lock()
	if len(p.waiting) == 0 || p.frozen || p.Ended() {
		p.mu.Unlock()
		return false
	}
	delivery := p.shift()
	p.begun.Add(1) // under mu, so that Drop either returns a delivery or finds it begun
	p.mu.Unlock()
	defer p.handled.Add(1)
	p.handle(delivery)
	return true
}

func (p *Pump[T]) shift() (first T) {
	first, p.waiting[0] = p.waiting[0], first
	p.waiting = p.waiting[1:]
	return first
}

// Next returns the first delivery in line, and leaves it there.
func (p *Pump[T]) Next() (first T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) == 0 {
		return first, false
	}
	return p.waiting[0], true
}

// SkipNext takes the first delivery out of the line, as one that the client has lost.
func (p *Pump[T]) SkipNext() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) > 0 {
		p.shift()
		p.skipped.Add(1)
	}
}

// Waiting lists the deliveries in line.
func (p *Pump[T]) Waiting() []T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.waiting)
}

// Queued counts the deliveries in line.
func (p *Pump[T]) Queued() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting)
}

// Freeze leaves what is in line, and what is pushed later, where it is.
func (p *Pump[T]) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}

// Drop keeps all further deliveries from the handler, and returns those that were in line.
func (p *Pump[T]) Drop() (dropped []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropping.Store(true)
	dropped, p.waiting = p.waiting, nil
	return dropped
}

// Dropping reports whether the handler gets no more, after Drop or the pump's end.
func (p *Pump[T]) Dropping() bool { return p.dropping.Load() || p.Ended() }

// Drain waits until the backlog has been handled.
func (p *Pump[T]) Drain(ctx context.Context) error {
	return Until(ctx, func() (bool, error) { return p.Backlog() == 0, nil })
}

// CancelWith is the Cancel of the contract. When withdraw returns, the broker must send no more, and all that it sent
// must have arrived. Its error does not count if the subscription has ended anyway.
func (p *Pump[T]) CancelWith(ctx context.Context, drain bool, withdraw func() error) error {
	if !drain {
		p.Drop()
	}
	if err := withdraw(); err != nil && !p.Ended() {
		return err
	}
	if !drain {
		return nil
	}
	return p.Drain(ctx)
}

// Leave says that the lab is ending the subscription, so that Lost will not report its end. It returns false if the
// subscription was leaving already, or has been lost.
func (p *Pump[T]) Leave() bool { return !p.leaving.Swap(true) }

// Leaving reports whether Leave or Lose has been called.
func (p *Pump[T]) Leaving() bool { return p.leaving.Load() }

// Lose ends the pump. Lost yields the cause, unless the lab is ending the subscription or the session anyway.
func (p *Pump[T]) Lose(cause error) {
	if p.Leave() && p.session.Err() == nil {
		p.lost <- cause
	}
	p.end(cause)
}

// Lost yields the cause of the first Lose.
func (p *Pump[T]) Lost() <-chan error { return p.lost }

// End ends the pump as the lab's own doing, with the cause [ErrEnded]. It does not wait for the handler.
func (p *Pump[T]) End() {
	p.Leave()
	p.end(ErrEnded)
}

// Ended reports whether the pump or its session has ended.
func (p *Pump[T]) Ended() bool { return p.life.Err() != nil }

// Life ends when the pump does. It bounds the calls of receipts, which take no context.
func (p *Pump[T]) Life() context.Context { return p.life }

// Wait returns once the handler has returned from the delivery that it has in hand.
func (p *Pump[T]) Wait() {
	p.turn.Lock()
	defer p.turn.Unlock()
}
