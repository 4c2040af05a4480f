package consume

import (
	"fmt"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

// givenBack remembers the messages that the lab took without being asked to, and returned. The broker counts that as a
// delivery, and the scenario must not see it as one. It is safe for concurrent use.
type givenBack struct {
	mu       sync.Mutex
	messages map[messageIn]*ownReturns
	limited  error
}

type messageIn struct {
	part string
	n    int
}

type ownReturns struct {
	times int
	fresh bool // nobody else has had the message
}

// add notes a return. The delivery must have been through undo.
func (g *givenBack) add(q *queue.Queue, part string, d drivers.Delivery) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if q.Kind == queue.Quorum && q.InForce.Limit("delivery-limit") != nil {
		g.limited = drivers.Unproved(fmt.Sprintf("the lab had to give message %d back to %s, which counts that towards its delivery limit", d.N, q.Name))
	}
	if g.messages == nil {
		g.messages = map[messageIn]*ownReturns{}
	}
	own := &ownReturns{times: 1, fresh: !d.Redelivered}
	if earlier := g.messages[messageIn{part, d.N}]; earlier != nil {
		own.times += earlier.times
	}
	g.messages[messageIn{part, d.N}] = own
}

// undo takes the lab's own returns out of a delivery.
func (g *givenBack) undo(part string, d *drivers.Delivery) {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.messages[messageIn{part, d.N}]
	if own == nil || !d.Redelivered {
		return
	}
	d.Redelivered, own.fresh = !own.fresh, false
	if d.Attempt > own.times {
		d.Attempt -= own.times
	}
	for _, name := range codec.CountHeaders {
		if count, ok := d.Headers[name].(int64); ok && count > int64(own.times) {
			d.Headers[name] = count - int64(own.times)
		} else {
			delete(d.Headers, name)
		}
	}
}

// harm says what a return has done that cannot be undone, or is nil.
func (g *givenBack) harm() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limited
}
