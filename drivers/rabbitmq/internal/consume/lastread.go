package consume

import (
	"context"
	"errors"
	"math"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// ReadBack reads all that a queue will still deliver. That empties all but a stream.
func (s *Stock) ReadBack(ctx context.Context, name string, found func(drivers.Delivery)) error {
	q, err := s.directory.Find(ctx, name)
	if err != nil {
		return err
	}
	if err := s.publishers.Flush(ctx); err != nil {
		return err
	}
	for _, waiting := range s.directory.WaitingFor(q) { // first, as what leaves them goes to the queue
		if err := s.empty(ctx, waiting, waiting.Name, found); err != nil {
			return err
		}
	}
	for _, part := range q.Parts {
		if q.Kind == queue.Stream {
			err = s.scanner.ReadOwed(ctx, q, part, found)
		} else {
			err = s.empty(ctx, q, part, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const readBackTag = "brokerlab.read-back"

// empty consumes all that a classic or quorum queue has. It attaches before the other consumers go,
// and leaves their connections open, so that auto-delete and exclusive queues stay.
func (s *Stock) empty(ctx context.Context, q *queue.Queue, part string, found func(drivers.Delivery)) (err error) {
	conn := q.Owner
	if conn == nil || conn.Closed() {
		node := 0
		if q.Kind == queue.Quorum {
			// On another node it is the follower that delivers, and it may lag behind the leader's counts.
			if node, err = s.vhost.MemberOf(ctx, part, 0); err != nil {
				return err
			}
		}
		if conn, err = s.conns.Admin(ctx, node); err != nil {
			return err
		}
	}
	channel, err := conn.Channel(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			conn.Reset()
		}
	}()
	r := &lastRead{
		vhost: s.vhost, directory: s.directory, registry: s.registry, counter: s.counter,
		conn: conn, channel: channel, queue: q, part: part, found: found,
	}
	if slices.ContainsFunc(s.registry.consumersOf(part), func(c *consumer) bool { return c.options.Native["exclusive"] == true }) {
		if err := r.dismissConsumers(ctx); err != nil { // it lets no other in
			return err
		}
	}
	r.source, err = amqpconn.Call(ctx, conn, func() (<-chan amqp.Delivery, error) {
		if err := channel.Qos(math.MaxUint16, 0, false); err != nil {
			return nil, err
		}
		// The highest priority keeps messages that come back from going to a consumer that is about to go.
		return channel.Consume(part, readBackTag, false, false, false, false, amqp.Table{"x-priority": int64(math.MaxInt32)})
	})
	if err != nil {
		return s.vhost.Explain(err)
	}
	if err := r.dismissConsumers(ctx); err != nil {
		return err
	}
	return kit.OwnTrouble("reading back", r.run(ctx))
}

// lastRead is ReadBack at work on one part.
type lastRead struct {
	vhost     *vhost.Vhost
	directory *queue.Directory
	registry  *Registry
	counter   *Counter

	conn    *amqpconn.Conn
	channel *amqp.Channel
	source  <-chan amqp.Delivery
	queue   *queue.Queue
	part    string
	found   func(drivers.Delivery)

	dismissed   bool
	read, acked uint64
}

// dismissConsumers closes the consumers' channels, which gives back what they hold.
func (r *lastRead) dismissConsumers(ctx context.Context) error {
	for _, c := range r.registry.consumersOf(r.part) {
		c.pump.Leave()
		c.pump.Drop()
		err := c.landAcks(ctx)
		if err == nil {
			err = c.conn.Run(ctx, c.channel.Close)
		}
		if err != nil && !c.channel.IsClosed() {
			c.conn.Reset()
		}
		c.pump.End()
		r.dismissed = true
	}
	return ctx.Err()
}

func (r *lastRead) run(ctx context.Context) error {
	// The part is empty when it has nothing ready and no consumer but this one. That it counts this one
	// shows that the answer is a leader's.
	err := kit.Until(ctx, func() (bool, error) {
		if err := r.takeWaiting(); err != nil {
			return false, err
		}
		stranded, err := r.registry.stranded(ctx, r.part)
		if err != nil {
			return false, err
		}
		n, err := r.counter.CountOn(ctx, r.conn, r.queue, r.part)
		return n.Ready == 0 && n.consumers >= 1 && n.consumers <= 1+stranded, errors.Join(err, n.Absent)
	})
	if err != nil {
		return err
	}
	if err := r.collect(ctx); err != nil {
		return err
	}
	if err := r.conn.Run(ctx, func() error { return r.channel.Cancel(readBackTag, false) }); err != nil {
		return err
	}
	for m := range r.source {
		r.take(&m)
	}
	if r.channel.IsClosed() {
		return errCutShort
	}
	// Giving them back would count as a delivery, and could send them on to a queue that is read next.
	return r.ack()
}

var errCutShort = errors.New("the connection ended during the last read")

// collect returns once all that the part has sent has arrived.
func (r *lastRead) collect(ctx context.Context) error {
	if r.queue.Kind == queue.Classic {
		// It answers a cancel in turn, behind its deliveries and behind what came back to it.
		return nil
	}
	// A quorum queue takes back what reaches the channel after a cancel, so that must be nothing.
	deadLetters := slices.ContainsFunc(r.directory.All(), (*queue.Queue).DeadLetters) // may be on their way in or out
	rounds := 2
	if r.queue.KeepsDeadLetters() {
		rounds += 2 // through its worker
	}
	for range rounds {
		if r.dismissed || r.vhost.Server.Attached != nil || deadLetters {
			if err := r.counter.flushLog(ctx, r.queue, r.part); err != nil {
				return err
			}
		}
		if err := r.conn.RoundTrip(ctx, r.channel); err != nil {
			return err
		}
	}
	return nil
}

func (r *lastRead) takeWaiting() error {
	for {
		select {
		case m, open := <-r.source:
			if !open {
				return errCutShort
			}
			// Acks wait until the window is half full, so that a read that fails can mostly be repeated.
			r.take(&m)
			if r.read-r.acked > math.MaxUint16/2 {
				if err := r.ack(); err != nil {
					return err
				}
			}
		default:
			return nil
		}
	}
}

func (r *lastRead) take(m *amqp.Delivery) {
	r.read = m.DeliveryTag
	r.found(r.directory.Delivery(m, r.queue.ShardOf(r.part)))
}

func (r *lastRead) ack() error {
	if r.read == r.acked {
		return nil
	}
	r.acked = r.read
	return r.channel.Ack(r.read, true)
}
