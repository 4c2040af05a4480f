package publish

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// connection is a publisher's connections. It outlives the step, so that the next can use them and Sync can
// wait for what was sent without confirms.
type connection struct {
	vhost    *vhost.Vhost
	conns    *vhost.Conns
	node     int
	user     string
	tx       bool // its channel is in transaction mode
	confirms bool // off only for a timed step that asks for none; otherwise they are the barrier
	busy     bool // guarded by the mutex of publisherPool

	mu         sync.Mutex // guards what follows against Sync; the publisherConn's one user may read without it
	conn       *amqpconn.Conn
	channel    *sendChannel
	streamConn *streamconn.Conn
	producers  map[producerKey]*producer
	unheard    []*amqp.DeferredConfirmation // the confirms that no step waits for
	unflushed  bool                         // messages were sent with no confirms at all
}

// sendChannel is a channel with the news that comes on it.
type sendChannel struct {
	*amqp.Channel
	writing sync.Mutex // the client would let a round trip split a message's frames
	closed  <-chan *amqp.Error
	returns <-chan amqp.Return
	replies map[bool]inbox // by whether it is a reply queue
}

func (c *connection) hangUp() {
	if c.conn != nil {
		if reason := c.conn.Blocked(); reason != "" {
			c.vhost.Evidence.Note("The broker sent connection.blocked (" + reason + "). A client learns that only if it listens for it.")
		}
		c.conn.Reset()
	}
	if c.streamConn != nil {
		c.streamConn.Cut()
	}
}

// amqp returns an open channel. A refused publish closes the last one.
func (c *connection) amqp(ctx context.Context) (_ *sendChannel, err error) {
	conn := c.conn
	if conn == nil || conn.Closed() {
		if conn, err = c.conns.Dial(ctx, c.user, c.node); err != nil {
			return nil, err
		}
	} else if !c.channel.IsClosed() {
		return c.channel, nil
	}
	channel, err := conn.Channel(ctx)
	if err == nil && c.confirms {
		err = conn.Run(ctx, func() error { return channel.Confirm(false) })
	}
	if err == nil && c.tx {
		c.vhost.Evidence.Call("tx.select", "")
		err = conn.Run(ctx, channel.Tx)
	}
	if err != nil {
		conn.Reset()
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn, c.channel = conn, &sendChannel{
		Channel: channel, replies: map[bool]inbox{},
		closed:  channel.NotifyClose(make(chan *amqp.Error, 1)),
		returns: channel.NotifyReturn(make(chan amqp.Return, maxBatch)),
	}
	return c.channel, nil
}

// leaveToSync notes messages whose confirms the step does not wait for.
func (c *connection) leaveToSync(confirms []*amqp.DeferredConfirmation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.confirms {
		c.unflushed = true
		return
	}
	for len(c.unheard) > 0 && answered(c.unheard[0]) {
		c.unheard = c.unheard[1:]
	}
	c.unheard = append(c.unheard, confirms...)
}

func answered(confirm *amqp.DeferredConfirmation) bool {
	select {
	case <-confirm.Done():
		return true
	default:
		return false
	}
}

func (c *connection) flush(ctx context.Context, unconfirmed *atomic.Int64) error {
	c.mu.Lock()
	conn, channel, unflushed, unheard := c.conn, c.channel, c.unflushed, slices.Clone(c.unheard)
	producers := slices.Collect(maps.Values(c.producers))
	c.unflushed = false
	c.mu.Unlock()

	for _, confirm := range unheard {
		if _, err := confirm.WaitContext(ctx); err != nil {
			return err
		}
	}
	for _, p := range producers {
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	if !unflushed {
		return nil
	}
	unconfirmed.Add(1)
	err := conn.Run(ctx, func() error {
		channel.writing.Lock()
		defer channel.writing.Unlock()
		return channel.Flow(true)
	})
	if channel.IsClosed() {
		return nil
	}
	if err != nil {
		c.leaveToSync(nil)
	}
	return err
}
