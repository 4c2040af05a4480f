package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// needs is what the facts and figures at the end of a scenario ask of the last read.
type needs struct {
	exprs         []*expression.Expr
	fates, bodies []string
	everyQueue    bool
}

func needsOf(s *scenario.Scenario) (n needs) {
	n.exprs = exprsOf(slices.Concat(s.Observe, s.Measure))
	for _, expr := range n.exprs {
		n.fates, n.bodies, n.everyQueue = append(n.fates, expr.Fates...), append(n.bodies, expr.Bodies...), n.everyQueue || expr.EveryQueue
	}
	return n
}

func (n needs) lastRead() bool { return n.everyQueue || len(n.fates)+len(n.bodies) > 0 }

// names lists the queues that are asked about, in the form that package account takes.
func (n needs) names(h facts.History) []string {
	names := slices.Concat(n.fates, n.bodies)
	if n.everyQueue {
		names = append(names, account.Queues(h)...)
	}
	return names
}

// observe takes the last readings of a settled cell, whose consumers are frozen and whose programs have been ended.
func (t *cellRun) observe(survey *surveyor) error {
	needs := needsOf(t.Scenario)
	if err := t.checkCleanUp(needs); err != nil {
		return err
	}
	if err := t.count(needs.exprs...); err != nil || !needs.lastRead() {
		return err
	}
	if err := survey.catchUp(); err != nil {
		return err
	}
	for _, c := range t.consumers {
		c.recordRevoked()
	}
	history := t.log.History()
	r := &lastRead{cellRun: t, needs: needs, names: needs.names(history), found: facts.Tables[bool]{}, guard: newGuard(history)}
	if t.extras.Narrow != nil {
		r.finished = finishedOffsets(history)
		for _, queue := range account.Limited(history) {
			delete(r.finished, t.log.Name(queue))
		}
	}
	if err := r.run(); err != nil {
		return err
	}
	if unrouted := account.Unrouted(t.log.History()); len(unrouted) > 0 && survey.ask != nil {
		t.evidence.Note("The broker confirmed these messages, and no queue took them, so they have no fate: " + facts.Format(facts.Normalize(unrouted)))
	}
	return nil
}

// lastRead looks for the messages that the queues still keep.
type lastRead struct {
	*cellRun
	needs    needs
	names    []string
	finished facts.Tables[int64] // by queue, one more than the offset at which a message was finished
	found    facts.Tables[bool]
	fresh    int // how many were found for the first time
	guard    guard

	last       drivers.Delivery // most dead letters of a queue tell the same story
	lastDetail facts.DetailID
}

func (r *lastRead) run() error {
	queues, loops := account.ToRead(r.log.History(), r.names...)
	for _, queue := range r.guard.expiringFirst(queues) {
		if err := r.readFirst(queue); err != nil {
			return err
		}
	}
	// In a loop, a dead letter can go from a queue that has yet to be read to one that has been.
	for loops && r.fresh > 0 {
		r.fresh = 0
		if err := r.readAgain(queues...); err != nil {
			return err
		}
	}
	var withheld map[string]int64
	for again := false; !again || r.fresh > 0; again = true {
		var err error
		if withheld, err = r.askWhatIsWithheld(); err != nil {
			return err
		}
		// What the broker counts may have come after the read, as a publish with no answer can at any time.
		// After a partition they come one by one, seconds apart. Each round finds a new one, so the rounds end.
		r.fresh = 0
		if err := r.readAgain(slices.DeleteFunc(slices.Clone(queues), func(queue string) bool { return withheld[queue] == 0 })...); err != nil {
			return err
		}
	}
	if withheld != nil {
		r.routes.recordOnward()
	}
	for _, queue := range queues {
		r.recordSpent(queue)
		r.log.Add(facts.Event{
			Kind: facts.ReadBack, Queue: r.log.Name(queue), Flag: r.bringsBodies(queue),
			Value: withheld[queue], Count: int32(max(0, r.guard.of(queue).unread-withheld[queue])),
		})
	}
	return nil
}

// recordSpent records the messages that the driver saw end, and that the last read did not find.
func (r *lastRead) recordSpent(queue string) {
	if r.extras.Spent == nil {
		return
	}
	name, spent := r.log.Name(queue), r.extras.Spent(queue)
	for _, n := range slices.Sorted(maps.Keys(spent)) {
		if !*r.found.At(name, int32(n)) {
			r.log.Add(facts.Event{Kind: facts.Spent, Queue: name, N: int32(n), Value: int64(spent[n])})
		}
	}
}

// askWhatIsWithheld asks the broker how many messages it withholds in each queue that lacks some. It returns nil if no
// message is missing.
func (r *lastRead) askWhatIsWithheld() (map[string]int64, error) {
	lacking := account.Lacking(r.log.History(), r.names...)
	if len(lacking) == 0 {
		return nil, nil
	}
	withheld := map[string]int64{}
	for i := 0; r.extras.Withheld != nil && i < len(lacking); i++ {
		err := r.persist(r.ctx, func(ctx context.Context) (err error) {
			withheld[lacking[i]], err = r.extras.Withheld(ctx, lacking[i])
			return err
		})
		if err != nil {
			return nil, facts.Doubtf("the broker would not say whether %s keeps more than the last read found: %v", lacking[i], err)
		}
	}
	return withheld, nil
}

func (r *lastRead) readAgain(queues ...string) error {
	for _, queue := range queues {
		if err := r.read(queue, true); err != nil {
			return err
		}
	}
	return nil
}

// record notes that a queue keeps a message, which it may have lent to a consumer.
func (r *lastRead) record(queue facts.Name, d drivers.Delivery, lent bool, body facts.Body) {
	d.Headers = nil
	if d.Reason != r.last.Reason || !slices.Equal(d.Deaths, r.last.Deaths) {
		r.last, r.lastDetail = d, r.detailOfDelivery(&d)
	}
	*r.found.At(queue, int32(d.N)), r.fresh = true, r.fresh+1
	r.log.Add(facts.Event{Kind: facts.Found, Queue: queue, N: int32(d.N), Flag: lent, Detail: r.lastDetail, Body: body, Value: int64(d.Prospect)})
}

// bringsBodies reports whether the read of a queue has the bodies. A driver leaves them out only when it is told that it may.
func (r *lastRead) bringsBodies(queue string) bool {
	return r.extras.Narrow == nil || slices.Contains(r.needs.bodies, queue)
}

func (r *lastRead) bodyOf(d *drivers.Delivery, read bool) facts.Body {
	if !read {
		return facts.Unchecked
	}
	return r.checkBody(d)
}

func (r *lastRead) read(queue string, again bool) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the last read of %s: %w", queue, err)
		}
	}()
	name, guarded := r.log.Name(queue), r.guard.of(queue)
	finished, withBodies := r.finished[name], r.bringsBodies(queue)
	if r.extras.Narrow != nil {
		r.extras.Narrow(queue, drivers.Part{Skip: r.skippable(name), SkipBodies: !withBodies})
	}
	found := func(d drivers.Delivery) {
		switch {
		case guarded.comesBack(d):
		case again && *r.found.At(name, int32(d.N)), finished != nil && d.Offset >= 0 && *finished.At(int32(d.N)) == d.Offset+1:
		default:
			guarded.unread--
			body := r.bodyOf(&d, withBodies)
			if !r.sentByTheRead(guarded, d, body) {
				r.record(name, d, false, body)
			}
		}
	}
	err = r.persist(r.ctx, func(ctx context.Context) error {
		defer func() { again = true }() // a try that fails may have found some
		return r.session.ReadBack(ctx, queue, found)
	})
	if !calls.IsRefusal(err) {
		return err
	}
	// Only a queue that is gone keeps nothing. One that is out of reach may still have every message.
	if exists, unknown := r.cellRun.read(r.ctx, facts.CounterOf{Counter: facts.ExistsCounter, Queue: queue}); unknown != nil || exists == 1 {
		return facts.Doubtf("the broker would not say what it keeps: %v", err)
	}
	r.evidence.Note(fmt.Sprintf("At the end there was no queue %s to read.", queue))
	return nil
}

// finishedOffsets finds where each queue keeps the messages that its workers have acked.
func finishedOffsets(h facts.History) facts.Tables[int64] {
	finished, got, cursors := facts.Tables[int64]{}, facts.Tables[int64]{}, map[facts.Name]bool{}
	for event := range h.All() {
		switch {
		case event.Kind == facts.Joined:
			cursors[event.Actor] = event.Flag
		case event.Kind == facts.Delivered:
			*got.At(event.Actor, event.N) = event.Value + 1
		case event.Kind == facts.Acked && !cursors[event.Actor]:
			*finished.At(event.Queue, event.N) = *got.At(event.Actor, event.N)
		}
	}
	return finished
}

// skippable lists the offsets that are not in doubt. After a fault or a live change, an offset may have
// been given to another message.
func (r *lastRead) skippable(queue facts.Name) (spans []drivers.Span) {
	if r.finished[queue] == nil || r.plan.Faults || r.plan.Live {
		return nil
	}
	var offsets []int64
	for _, next := range r.finished[queue].All() {
		if *next > 0 {
			offsets = append(offsets, *next-1)
		}
	}
	slices.Sort(offsets)
	for _, offset := range offsets {
		if last := len(spans) - 1; last >= 0 && offset <= spans[last].Last+1 {
			spans[last].Last = offset
		} else {
			spans = append(spans, drivers.Span{First: offset, Last: offset})
		}
	}
	return spans
}
