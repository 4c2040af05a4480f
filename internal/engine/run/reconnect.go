package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const (
	// explainTimeout is how long a failed receipt waits for the subscription to give the real cause.
	explainTimeout = time.Second
	// A consumer that has been refused for refusalPatience on end keeps trying, but no longer holds up settle.
	refusalPatience = 5 * time.Second
)

// watch deals with the loss of a consumer's connection. Under faults, and after a cut or a stall, it
// reconnects, as a real client would. Otherwise the loss ends the cell, unless the step may fail.
func (c *consumer) watch() {
	defer close(c.watched)
	for {
		l := c.link.Load()
		cause := c.awaitLoss(l)
		if cause == nil {
			return
		}
		c.disconnected(cause)
		returns := c.t.plan.Faults || c.severed.Load()
		if !returns && !c.mayFail {
			c.t.fail(fmt.Errorf("consumer %s lost its connection: %w", c.options.Name, cause))
			return
		}
		if errors.Is(cause, relay.ErrCut) {
			c.reset(l)
		} else {
			c.discard(l)
		}
		if !returns || !c.reconnect() {
			return
		}
	}
}

func (c *consumer) disconnected(cause error) { c.t.disconnected(c.name, cause) }

func (t *cellRun) disconnected(client facts.Name, cause error) {
	t.log.Add(facts.Event{Kind: facts.Disconnected, Actor: client, Detail: t.log.Detail(calls.Detail(cause))})
}

// awaitLoss waits until the connection is lost, and returns the cause. It returns nil if the consumer leaves first.
func (c *consumer) awaitLoss(l *link) error {
	for {
		// A loss that is already known is handled before the consumer reports that it rests, or settle could miss the
		// loss.
		resting := c.resting
		if len(l.broken) > 0 {
			resting = nil
		}
		select {
		case cause := <-l.sub.Lost():
			return cause
		default:
		}
		select {
		case <-c.attached.Done():
			return nil
		case cause := <-l.sub.Lost():
			return cause
		case cause := <-l.broken:
			if errors.Is(cause, relay.ErrCut) {
				return cause
			}
			select {
			case cause = <-l.sub.Lost():
			case <-time.After(explainTimeout):
			}
			return cause
		case <-resting:
		}
	}
}

// discard closes a dead connection, after the handler has had what reached the client.
func (c *consumer) discard(l *link) {
	_ = poll.Until(c.attached, calls.UpTo(calls.HistoryPause), func() (bool, error) { // it ends early only when the consumer leaves
		return c.blocked.Load() || l.sub.Backlog() == 0, nil
	})
	c.link.Store(nil)
	ctx, cancel := context.WithTimeout(c.t.ctx, explainTimeout)
	defer cancel()
	_ = l.sub.Close(ctx) // there is nobody left to hear a goodbye
}

// reset ends a connection for a cut step.
func (c *consumer) reset(l *link) {
	c.link.Store(nil)
	if err := c.goodbye(l.sub.Crash); err != nil {
		c.t.fail(fmt.Errorf("cutting the connection of %s: %w", c.options.Name, err))
	}
}

// reconnect subscribes again until that succeeds. It returns false if the consumer wants no more messages.
func (c *consumer) reconnect() bool {
	if c.blocked.Load() || c.inTurn(c.resume) != nil || c.options.StopAfter < 0 {
		return false
	}
	c.returning = true
	var refusedSince time.Time
	for {
		err := calls.Attempt(c.attached, c.subscribe)
		if err == nil {
			return true
		}
		if !calls.IsRefusal(err) {
			refusedSince = time.Time{}
		} else if refusedSince.IsZero() {
			refusedSince = time.Now()
		}
		var resting chan struct{}
		if refused := !refusedSince.IsZero() && time.Since(refusedSince) > refusalPatience; refused {
			c.t.evidence.Note(fmt.Sprintf("%s was refused for %v when it tried to come back: %v", c.options.Name, refusalPatience, err))
			resting = c.resting
		} else if !c.t.reachable(c.options.Node) {
			resting = c.resting
		}
		for again := time.After(calls.RetryPause); again != nil; {
			select {
			case <-c.attached.Done():
				return false
			case <-resting:
			case <-again:
				again = nil
			}
		}
	}
}

// resume makes the next subscription go on where the last one ended. A negative StopAfter is none left.
func (c *consumer) resume() {
	c.options.From = c.cursor.start()
	if c.options.StopAfter > 0 {
		if c.options.StopAfter -= c.handled - c.resumedAt; c.options.StopAfter == 0 {
			c.options.StopAfter = -1
		}
		c.resumedAt = c.handled
	}
}

// reachable reports whether a client of that node, or of any if it is 0, has one to connect to.
func (t *cellRun) reachable(node int) bool {
	nodes := t.deployment.Server().Nodes
	if nodes == nil {
		return true
	}
	up := nodes.Up()
	return slices.Contains(up, node) || node == 0 && len(up) > 0
}
