package queue

import (
	"context"
	"strconv"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Fence is the barrier for quorum queues. It is safe for concurrent use.
type Fence struct {
	vhost *vhost.Vhost
	conns *vhost.Conns

	mu    sync.Mutex
	queue string // empty until one has been made
	made  int
}

// NewFence returns a fence that makes its queue when it is first passed.
func NewFence(v *vhost.Vhost, conns *vhost.Conns) *Fence { return &Fence{vhost: v, conns: conns} }

const fencePrefix = "brokerlab.fence."

// Pass returns once the write-ahead log, which a node's quorum queues share, has written what it
// was given before the call. No harmless request goes through a queue's own log, so it purges an empty
// queue kept for the purpose. That sends no message that a policy could dead-letter.
func (f *Fence) Pass(ctx context.Context) error {
	f.mu.Lock()
	name, fresh := f.queue, f.queue == ""
	if fresh {
		f.made++
		name = fencePrefix + strconv.Itoa(f.made)
	}
	f.mu.Unlock()

	err := f.conns.Tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		if fresh {
			if _, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
				return err
			}
			f.vhost.MadeOwnQueue()
		}
		_, err := ch.QueuePurge(name, false)
		return err
	})

	f.mu.Lock()
	f.queue = name
	if err != nil {
		f.queue = "" // it may have expired by a policy, or lost its majority
	}
	f.mu.Unlock()
	if !fresh && vhost.IsRefusal(err, amqp.NotFound) {
		return f.Pass(ctx)
	}
	return kit.OwnTrouble("the barrier's fence queue", err)
}
