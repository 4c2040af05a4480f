package lastread

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Needs is what the facts and figures at the end of a scenario ask of the broker.
type Needs struct {
	Exprs         []*expression.Expr
	Counters      []facts.CounterOf
	Fates, Bodies []string // queues
	EveryQueue    bool
}

// NeedsOf gathers the needs of a scenario.
func NeedsOf(s *scenario.Scenario) (n Needs) {
	for _, named := range slices.Concat(s.Observe, s.Measure) {
		expr := named.Expr
		n.Exprs, n.Counters = append(n.Exprs, expr), append(n.Counters, expr.Counters...)
		n.Fates, n.Bodies, n.EveryQueue = append(n.Fates, expr.Fates...), append(n.Bodies, expr.Bodies...), n.EveryQueue || expr.EveryQueue
	}
	return n
}

// Read reports whether any queue must be read.
func (n Needs) Read() bool { return n.EveryQueue || len(n.Fates)+len(n.Bodies) > 0 }

// Names lists the queues that are asked about, in the form that package account takes.
func (n Needs) Names(h facts.History) []string {
	names := slices.Concat(n.Fates, n.Bodies)
	if n.EveryQueue {
		names = append(names, account.Queues(h)...)
	}
	return names
}

// CheckCleanUp doubts a cell whose readings would show what came of ending its programs. What those held has gone
// back to the queue, which may have dropped or dead-lettered it.
func (n Needs) CheckCleanUp(history facts.History, programs []facts.Name) error {
	if len(programs) == 0 {
		return nil
	}
	counted := func(queue string) bool {
		return slices.Contains(n.Counters, facts.CounterOf{Counter: facts.StoredCounter, Queue: queue})
	}
	read := n.Names(history)
	if n.Read() {
		read = append(read, account.Limited(history)...) // a dead letter can push another out
	}
	for _, queue := range account.DropOnReturn(history, programs) {
		downstream := account.Hazards(history)[queue].Downstream
		if counted(queue) || slices.ContainsFunc(downstream, func(next string) bool { return counted(next) || slices.Contains(read, next) }) {
			return facts.Doubtf("a program still had a message that %s drops when it comes back, so ending the program has changed the queues; end it with a step", queue)
		}
	}
	return nil
}
