package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

// A retry waits in a queue that nobody reads, one for each delay, whose TTL dead-letters it back. Each direction has
// a fanout exchange of its own, so the routing key stays and no other queue gets a copy.
const (
	waitingPrefix = "brokerlab.wait."
	returnPrefix  = "brokerlab.return."
)

// NoStreamRetry says why a stream's consumer cannot retry.
const NoStreamRetry = "A stream is a log: a copy that came back for a retry would be there for every reader."

func isWaiting(part string) bool { return strings.HasPrefix(part, waitingPrefix) }

// WaitingQueue names the queue in which a retry waits, and the exchange before it.
func WaitingQueue(part string, delay time.Duration) string {
	return fmt.Sprintf("%s%d.%s", waitingPrefix, delay.Milliseconds(), part)
}

// DeclareWaiting makes the waiting queues of a consumer's retries.
func (e *Editor) DeclareWaiting(ctx context.Context, q *Queue, c drivers.Consumer) error {
	if c.Uses.Retry == nil {
		return nil
	}
	if q.Kind == Stream {
		return drivers.Unsupported(NoStreamRetry)
	}
	defer e.directory.Changed()
	part := q.PartFor(c)
	d := e.declaration(drivers.Queue{Durable: true, Node: c.Node}, q.Owner)
	if err := d.fanOut(ctx, returnPrefix+part, part); err != nil {
		return err
	}
	for _, delay := range c.Uses.Retry {
		name := WaitingQueue(part, delay)
		waiting := &Queue{Name: name, Kind: q.Kind, Parts: []string{name}, Private: true, waitsFor: q.Name, arguments: map[string]any{
			"x-queue-type": string(q.Kind), "x-message-ttl": delay.Milliseconds(), "x-dead-letter-exchange": returnPrefix + part,
		}}
		if err := d.queue(ctx, name, waiting.arguments); err != nil {
			return err
		}
		if err := d.fanOut(ctx, name, name); err != nil {
			return err
		}
		waiting.InForce = settingsOf(q.Kind, waiting.arguments, nil)
		e.directory.keep(waiting)
	}
	return nil
}

func (d declaration) fanOut(ctx context.Context, exchange, part string) error {
	if err := d.exchange(ctx, exchange, amqp.ExchangeFanout, nil); err != nil {
		return err
	}
	return d.bind(ctx, part, exchange, "", nil)
}

// WaitingFor lists the queues that hold a queue's retries.
func (d *Directory) WaitingFor(q *Queue) []*Queue {
	return slices.DeleteFunc(d.All(), func(other *Queue) bool { return other.waitsFor != q.Name })
}
