package trial

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// trialHeader numbers a trial's messages. A sentinel has a number below zero, and filling has none.
const trialHeader = "brokerlab-probe"

// catcher is one channel with a consumer on many queues. One goroutine uses it.
type catcher struct {
	conn     *amqpconn.Conn
	channel  *amqp.Channel
	closed   <-chan *amqp.Error
	explain  func(error) error
	arrivals chan arrival
	done     chan struct{}

	tags      map[string]string // of the queues that have a consumer
	consumers int
	numbered  int64
	sentinels int64
	handle    func(arrival) error // answers each arrival but a sentinel
	busy      map[string]bool     // the queues that have delivered since they were last passed
	refused   map[string]bool     // those that did not take their last sentinel
}

// arrival is a delivery from a queue.
type arrival struct {
	amqp.Delivery
	queue string
}

func (a *arrival) number() int64 { return kit.Setting(a.Headers, trialHeader, int64(0)) }

func newCatcher(ctx context.Context, v *vhost.Vhost, conns *vhost.Conns) (*catcher, error) {
	c := new(catcher)
	return c, c.open(ctx, v, conns)
}

func (c *catcher) open(ctx context.Context, v *vhost.Vhost, conns *vhost.Conns) (err error) {
	*c = catcher{explain: v.Explain, arrivals: make(chan arrival), done: make(chan struct{}), tags: map[string]string{}, busy: map[string]bool{}}
	c.handle = func(a arrival) error { return a.Ack(false) }
	if c.conn, err = conns.Dial(ctx, "", 0); err != nil {
		return err
	}
	if c.channel, err = c.conn.Channel(ctx); err != nil {
		return err
	}
	c.closed = c.channel.NotifyClose(make(chan *amqp.Error, 1))
	return c.conn.Run(ctx, func() error { return errors.Join(c.channel.Confirm(false), c.channel.Qos(math.MaxUint16, 0, false)) })
}

func (c *catcher) close(ctx context.Context) {
	if c.conn != nil {
		close(c.done)
		c.conn.Close(ctx)
	}
}

// catch attaches a consumer to each queue. A stream is read from its start.
func (c *catcher) catch(ctx context.Context, queues ...*queue.Queue) error {
	for _, q := range queues {
		var arguments amqp.Table
		if q.Kind == queue.Stream {
			arguments = amqp.Table{"x-stream-offset": "first"}
		}
		c.consumers++
		tag := "probe-" + strconv.Itoa(c.consumers)
		source, err := amqpconn.Call(ctx, c.conn, func() (<-chan amqp.Delivery, error) {
			return c.channel.Consume(q.Name, tag, false, false, false, false, arguments)
		})
		if err != nil {
			return c.explain(err)
		}
		c.tags[q.Name] = tag
		go func() {
			for m := range source {
				select {
				case c.arrivals <- arrival{m, q.Name}:
				case <-c.done:
				}
			}
		}()
	}
	return nil
}

// release takes the consumers off some queues, so that messages wait there.
func (c *catcher) release(ctx context.Context, queues ...*queue.Queue) error {
	for _, q := range queues {
		tag := c.tags[q.Name]
		delete(c.tags, q.Name)
		if err := c.conn.Run(ctx, func() error { return c.channel.Cancel(tag, false) }); err != nil {
			return err
		}
	}
	return nil
}

// publish sends a persistent message, and leaves its confirm to the caller.
func (c *catcher) publish(exchange, key string, headers map[string]any, number int64, size int) (*amqp.DeferredConfirmation, error) {
	fields := codec.Table(headers)
	fields[trialHeader] = number
	return c.channel.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Headers: fields, Body: make([]byte, size), DeliveryMode: amqp.Persistent})
}

// toEach sends a message to each queue alone, and returns those that refused it.
func (c *catcher) toEach(ctx context.Context, queues []string, number int64, size int) (refused map[string]bool, err error) {
	confirms := make([]*amqp.DeferredConfirmation, len(queues))
	for i, name := range queues {
		if confirms[i], err = c.publish("", name, nil, number, size); err != nil {
			return nil, err
		}
	}
	refused = map[string]bool{}
	for i, confirm := range confirms {
		if taken, err := c.confirmed(ctx, confirm); err != nil {
			return nil, err
		} else if !taken {
			refused[queues[i]] = true
		}
	}
	return refused, nil
}

func (c *catcher) confirmed(ctx context.Context, confirm *amqp.DeferredConfirmation) (bool, error) {
	taken, err := confirm.WaitContext(ctx)
	if err == nil && c.channel.IsClosed() { // the client then nacks by itself
		err = c.cause(<-c.closed)
	}
	return taken, err
}

func (c *catcher) cause(e *amqp.Error) error {
	if e == nil {
		return amqp.ErrClosed
	}
	return c.explain(e)
}

// pass sends a sentinel through each of some queues that has a consumer, and handles all that arrives until
// they are back. A sentinel follows the channel's earlier answers to its queue, and all that the queue had.
func (c *catcher) pass(ctx context.Context, queues []string) error {
	c.busy = map[string]bool{}
	c.sentinels--
	due := map[string]bool{}
	for _, name := range queues {
		if c.tags[name] != "" {
			due[name] = true
		}
	}
	var err error
	c.refused, err = c.toEach(ctx, slices.Sorted(maps.Keys(due)), c.sentinels, 1)
	maps.DeleteFunc(due, func(name string, _ bool) bool { return c.refused[name] })
	for len(due) > 0 && err == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case e := <-c.closed:
			return c.cause(e)
		case a := <-c.arrivals:
			if a.number() == c.sentinels && a.RoutingKey == a.queue {
				delete(due, a.queue)
			}
			if a.number() <= 0 {
				err = a.Ack(false)
			} else {
				c.busy[a.queue], err = true, c.handle(a)
			}
		}
	}
	return err
}

// quietPasses covers a reject on its way to its queue, one that a busy channel has kept back from a quorum
// queue, and the dead letter on its way to the next queue.
const quietPasses = 3

// settle returns when no message of the trials is on its way to any consumer.
func (c *catcher) settle(ctx context.Context) error {
	for quiet := 0; quiet < quietPasses; quiet++ {
		if err := c.pass(ctx, slices.Collect(maps.Keys(c.tags))); err != nil {
			return err
		}
		if len(c.busy) > 0 {
			quiet = -1
		}
		if err := c.calm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// calm passes through the busy queues alone, until they are idle.
func (c *catcher) calm(ctx context.Context) error {
	for len(c.busy) > 0 {
		if err := c.pass(ctx, slices.Collect(maps.Keys(c.busy))); err != nil {
			return err
		}
	}
	return nil
}
