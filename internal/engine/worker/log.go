package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// commitWatch is how long a strike lets commits go by that pass only finished work, in case one comes that passes more.
const commitWatch = time.Second

// inLog reports whether the program keeps a position in a log, and acks no single message.
func (a *app) inLog() bool {
	_, is := a.access.(contract.LogAccess)
	return is
}

// runEnded tells the driver of a log that a copy's process has gone.
func (c *appCopy) runEnded() {
	if log, is := c.app.access.(contract.LogAccess); is {
		log.RunEnded(c.number)
	}
}

func (conn *appConn) Committed(numbers []int) {
	defer conn.lock()()
	c, a := conn.copy, conn.copy.app
	conn.reachCommit(facts.BeforeAck, numbers)
	if conn.muted() {
		return
	}
	for _, n := range numbers {
		isNew := c.addOf(a.messages[n], facts.Event{Kind: facts.Acked, N: int32(n), Value: facts.AckedByCommit})
		if a.ReportsWork() {
			c.owe(a.messages[n], n, isNew)
		}
	}
	conn.reachCommit(facts.AtAck, numbers)
}

// reachCommit is reach for a commit, which is one moment for all that it passes. The signal cannot wait for lines, since
// it is aimed at the one message that is still in hand. The caller holds the lock.
func (conn *appConn) reachCommit(moment facts.Moment, numbers []int) {
	a, s := conn.copy.app, conn.copy.app.armed
	if s == nil || s.Moment != moment {
		return
	}
	aim := slices.IndexFunc(numbers, func(n int) bool { return !a.messages[n].has(facts.Finished, facts.Forwarded) })
	if aim < 0 && moment == facts.AtAck && s.Spare > 0 && (s.working.IsZero() || time.Since(s.working) < commitWatch) {
		return
	}
	if aim < 0 {
		aim = len(numbers) - 1
	}
	s.left, s.hasty = 1, true
	conn.reach(moment, numbers[aim])
}

func (conn *appConn) Skipped(d drivers.Delivery, atEnd bool) {
	defer conn.lock()()
	a := conn.copy.app
	n := cmp.Or(d.N, a.recognize(d))
	if a.fed.messages[n] == nil {
		return
	}
	event := facts.Event{Kind: facts.Acked, N: int32(n), Value: facts.SkippedBySeek}
	if atEnd {
		event.Value = facts.SkippedAtStart
	}
	a.messages[n] = cmp.Or(a.messages[n], &appMessage{})
	conn.copy.addOf(a.messages[n], event)
}

func (conn *appConn) Sidelined() {
	defer conn.lock()()
	conn.copy.sidelined = true
}

// has reports whether the history has an event of any of some kinds for the message, which may be nil.
func (m *appMessage) has(kinds ...facts.Kind) bool {
	return m != nil && slices.ContainsFunc(m.kinds, func(kind facts.Kind) bool { return slices.Contains(kinds, kind) })
}
