package rabbitmq

import (
	"context"
	"strconv"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fence is the barrier for quorum queues. It is safe for concurrent use.
type fence struct {
	*pool

	mu    sync.Mutex
	queue string // empty until one has been made
	made  int
}

const fencePrefix = "brokerlab.fence."

// pass returns once the write-ahead log, which a node's quorum queues share, has written what it
// was given before the call. No harmless request goes through a queue's own log, so it purges an empty
// queue kept for the purpose. That sends no message that a policy could dead-letter.
func (f *fence) pass(ctx context.Context) error {
	f.mu.Lock()
	name, fresh := f.queue, f.queue == ""
	if fresh {
		f.made++
		name = fencePrefix + strconv.Itoa(f.made)
	}
	f.mu.Unlock()

	err := f.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		if fresh {
			if _, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
				return err
			}
			f.hasOwnQueue.Store(true)
		}
		_, err := ch.QueuePurge(name, false)
		return err
	})

	f.mu.Lock()
	if f.queue = name; err != nil {
		f.queue = "" // it may have expired by a policy, or lost its majority
	}
	f.mu.Unlock()
	if !fresh && isRefusal(err, amqp.NotFound) {
		return f.pass(ctx)
	}
	return ownTrouble("the barrier's fence queue", err)
}
