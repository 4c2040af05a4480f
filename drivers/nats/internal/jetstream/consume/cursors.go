// Package consume reads from JetStream consumers. It keeps a ledger of what each client holds, and sets that beside the
// server's state to prove that nothing more will come, and to tell what a consumer will still deliver.
//
// By default it sends pull requests of its own, since nats.go would pull ahead of what a scenario's consumer may hold.
package consume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Cursors is the JetStream consumers that a cell keeps track of. It is safe for concurrent use.
type Cursors struct {
	account    *wire.Account
	js         *jsapi.Client
	advisories *advisories
	logs       sync.Map // each jsapi.ConsumerID's *Log

	mu   sync.Mutex
	byID map[jsapi.ConsumerID]*Cursor
}

// NewCursors returns a set with no consumer in it.
func NewCursors(account *wire.Account, js *jsapi.Client) *Cursors {
	cs := &Cursors{account: account, js: js, byID: map[jsapi.ConsumerID]*Cursor{}}
	cs.advisories = newAdvisories(account, js, cs.Get)
	return cs
}

// Configure creates or updates a JetStream consumer, as action says. A user's request has its filter in the
// subject, as clients send it, since that is all that permissions can see.
func (cs *Cursors) Configure(ctx context.Context, user string, id jsapi.ConsumerID, q drivers.Queue, config jsapi.Settings, action string) (*Cursor, error) {
	var info jsapi.ConsumerInfo
	request := jsapi.Settings{"stream_name": id.Stream, "config": config, "action": action}
	subject := "CONSUMER.CREATE." + id.String()
	if filter, ok := config["filter_subject"].(string); ok && user != "" {
		subject += "." + filter
	}
	if err := cs.js.Configure(ctx, user, subject, request, config, &info); err != nil {
		return nil, err
	}
	return cs.Adopt(ctx, id, q, config, &info)
}

// Track asks the server for a consumer that exists, and adopts it.
func (cs *Cursors) Track(ctx context.Context, id jsapi.ConsumerID, q drivers.Queue) (*Cursor, error) {
	info, err := cs.js.ConsumerInfo(ctx, id)
	if err != nil {
		return nil, err
	}
	return cs.Adopt(ctx, id, q, jsapi.Settings{"durable_name": id.Name}, &info)
}

// Adopt keeps track of a JetStream consumer as it now is.
func (cs *Cursors) Adopt(ctx context.Context, id jsapi.ConsumerID, q drivers.Queue, config jsapi.Settings, info *jsapi.ConsumerInfo) (*Cursor, error) {
	cs.mu.Lock()
	c := cs.byID[id]
	if c == nil {
		c = cs.newCursor(id, q.Name, config, info)
		cs.byID[id] = c
	}
	cs.mu.Unlock()
	c.configure(q.DeadLetter, info)
	if q.DeadLetter != "" {
		cs.account.Evidence.Emulated(deadLetterRecipe)
	}
	if c.Cumulative {
		cs.account.Evidence.Note(fmt.Sprintf("%s has the ack policy all, so every ack covers all earlier messages, whoever holds them. "+
			"Those never come again, so they are lost unless their holder finishes them.", c.Name))
	}
	if !c.needsAdvisories {
		return c, nil
	}
	_, err := cs.advisories.listen(ctx)
	return c, err
}

func (cs *Cursors) newCursor(id jsapi.ConsumerID, queue string, config jsapi.Settings, info *jsapi.ConsumerInfo) *Cursor {
	return &Cursor{
		account: cs.account, js: cs.js, advisories: cs.advisories, log: cs.Log(id),
		ConsumerID: id, queue: queue, Config: config, pullSubject: jsapi.PullPrefix + id.String(), Start: info.Delivered.Seq,
		Acks: info.Config.AckPolicy != "none", Cumulative: info.Config.AckPolicy == "all",
		PushSubject: info.Config.DeliverSubject, pushGroup: info.Config.DeliverGroup,
		subscriptions: map[*subscription]struct{}{}, unacked: map[uint64]*delivery{},
	}
}

// Forget stops keeping track of a consumer.
func (cs *Cursors) Forget(id jsapi.ConsumerID) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.byID, id)
}

// Get returns a consumer that is kept track of, or nil.
func (cs *Cursors) Get(id jsapi.ConsumerID) *Cursor {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.byID[id]
}

// All lists the consumers, in no order.
func (cs *Cursors) All() []*Cursor {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Collect(maps.Values(cs.byID))
}

// Log returns the deliveries of any consumer, also of a program's that has yet to be adopted.
func (cs *Cursors) Log(id jsapi.ConsumerID) *Log {
	log, known := cs.logs.Load(id)
	if !known {
		log, _ = cs.logs.LoadOrStore(id, &Log{bySeq: map[uint64]entry{}})
	}
	return log.(*Log)
}

// Err returns the failure of the dead-letter recipe, if it has had one.
func (cs *Cursors) Err() error {
	if failure := cs.advisories.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Sync compares each consumer's state on the server with its ledger. The comparison counts only if
// no ledger changed meanwhile.
func (cs *Cursors) Sync(ctx context.Context) (bool, error) {
	cursors := cs.All()
	before := countChanges(cursors)
	for _, c := range cursors {
		subs, _ := c.snapshot()
		for _, s := range subs {
			if err := s.flushAcks(ctx); err != nil {
				return false, err
			}
		}
	}
	for _, c := range cursors {
		if quiet, err := c.quiet(ctx); !quiet || err != nil {
			return false, err
		}
	}
	return countChanges(cursors) == before, nil
}

func countChanges(cursors []*Cursor) (sum uint64) {
	for _, c := range cursors {
		_, changes := c.snapshot()
		sum += changes
	}
	return sum
}

// States asks the server about each consumer, and leaves out those that are gone.
func (cs *Cursors) States(ctx context.Context, ids []jsapi.ConsumerID) (all []*State, err error) {
	for _, id := range ids {
		info, err := cs.js.ConsumerInfo(ctx, id)
		if jsapi.Missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if c := cs.Get(id); c != nil {
			if err := cs.advisories.catchUp(ctx, c); err != nil {
				return nil, err
			}
		}
		at := &State{ConsumerInfo: info, log: cs.Log(id), buffered: cs.buffered(id)}
		at.mayHaveForgotten = cs.account.Plan.Faults && info.NumAckPending > at.log.openAfter(info.AckFloor.Seq)
		all = append(all, at)
	}
	return all, nil
}

// buffered returns the sequences that live clients have in line for their handlers.
func (cs *Cursors) buffered(id jsapi.ConsumerID) map[uint64]bool {
	seqs := map[uint64]bool{}
	if c := cs.Get(id); c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for s := range c.subscriptions {
			for _, d := range s.pump.Waiting() {
				seqs[d.seq] = true
			}
		}
	}
	return seqs
}

// Spent gives, by number, the prospects of the messages that ended without a handler's answer.
func (cs *Cursors) Spent(ids []jsapi.ConsumerID) map[int]drivers.Prospect {
	spent := map[int]drivers.Prospect{}
	for _, id := range ids {
		log, buffered := cs.Log(id), cs.buffered(id)
		log.mu.Lock()
		for seq, last := range log.bySeq {
			switch {
			case last.n == 0, last.end != passed && last.end != outOfDeliveries:
			case buffered[seq]:
				spent[int(last.n)] = drivers.Buffered
			case last.end == passed:
				spent[int(last.n)] = drivers.Passed
			default:
				spent[int(last.n)] = drivers.GivenUp
			}
		}
		log.mu.Unlock()
	}
	return spent
}
