package consume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Cursor is a JetStream consumer, with the ledger of what its clients hold. The subscriptions of a queue share it.
type Cursor struct {
	account    *wire.Account
	js         *jsapi.Client
	advisories *advisories

	jsapi.ConsumerID
	Config                 jsapi.Settings // as asked for
	pullSubject            string
	Filters                []string
	Start                  uint64 // the sequence before the first that it could deliver
	Acks                   bool
	Cumulative             bool   // an ack covers all earlier sequences, whoever holds them
	PushSubject, pushGroup string // of a push consumer
	MaxDeliver             int
	group                  string // its priority group, if any
	pinned                 bool
	queue                  string
	deadLetter             string
	needsAdvisories        bool // it has a delivery limit or a dead-letter queue
	log                    *Log

	mu            sync.Mutex // guards the state of its subscriptions too
	subscriptions map[*subscription]struct{}
	unacked       map[uint64]*delivery // the latest delivery of each sequence
	changes       uint64               // counts arrivals, receipts and advisories
}

// configure takes in the settings that can change while the consumer lives.
func (c *Cursor) configure(deadLetter string, info *jsapi.ConsumerInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Filters, c.MaxDeliver, c.deadLetter = info.Filters(), info.DeliveryLimit(), deadLetter
	c.needsAdvisories = deadLetter != "" || c.MaxDeliver > 0
	if len(c.subscriptions) == 0 { // a client that is attached does not learn of a new group
		c.group, c.pinned = "", info.Config.PriorityPolicy == "pinned_client"
		if len(info.Config.PriorityGroups) > 0 {
			c.group = info.Config.PriorityGroups[0]
		}
	}
}

// ForgetAll empties the ledger, when the messages have gone.
func (c *Cursor) ForgetAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.unacked)
	c.changes++
}

// Attached reports whether the cursor has a subscription.
func (c *Cursor) Attached() bool {
	subs, _ := c.snapshot()
	return len(subs) > 0
}

// Unacked counts the messages that were delivered to the lab's own subscriptions, and await an ack.
func (c *Cursor) Unacked() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unacked)
}

func (c *Cursor) snapshot() (subs []*subscription, changes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.subscriptions)), c.changes
}

// deletionPatience bounds the wait for the end of a deleted consumer's pulls, for which no barrier is left.
const deletionPatience = 2 * time.Second

// AwaitDeletion waits until each client with an open pull has been told that its consumer is gone.
func (c *Cursor) AwaitDeletion(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, deletionPatience)
	defer cancel()
	err := wire.Poll(ctx, func() (bool, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for s := range c.subscriptions {
			if c.PushSubject == "" && s.hasRoom() {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		c.account.Evidence.Note(fmt.Sprintf("This rests on a time limit: a client of %s was not told of the delete within %v.", c.Name, deletionPatience))
	}
}
