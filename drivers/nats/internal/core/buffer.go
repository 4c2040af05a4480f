package core

import (
	"runtime"

	"github.com/nats-io/nats.go"
)

// buffer is where the client keeps a member's messages until its handler takes them. Past its limit
// the client drops them, and reports a slow consumer.
type buffer interface {
	// len counts the messages that wait, and the one being handled.
	len() int
	subscriptions() []*nats.Subscription
}

// callback is the client's usual subscription, for one subject.
type callback struct{ sub *nats.Subscription }

func newCallback(m *member, subject string) (buffer, error) {
	c := m.consumer
	sub, err := m.conn.QueueSubscribe(subject, c.Queue, m.deliver)
	if err != nil {
		return nil, err
	}
	err = sub.SetPendingLimits(
		m.limit("pending_msgs", nats.DefaultSubPendingMsgsLimit), m.limit("pending_bytes", nats.DefaultSubPendingBytesLimit))
	if err == nil && c.StopAfter > 0 {
		err = sub.AutoUnsubscribe(c.StopAfter)
	}
	return callback{sub}, err
}

func (c callback) len() int {
	pending, _, _ := c.sub.Pending() // -1 once the subscription has ended
	return max(pending, 0)
}

func (c callback) subscriptions() []*nats.Subscription { return []*nats.Subscription{c.sub} }

// channel joins several subjects. With a callback each they would run side by side, out of order.
type channel struct {
	member   *member
	subs     []*nats.Subscription
	messages chan *nats.Msg
	idle     chan struct{} // can be read just while no message is in hand
}

func newChannel(m *member, subjects []string) (buffer, error) {
	size := m.limit("pending_msgs", nats.DefaultMaxChanLen)
	if size <= 0 || size > nats.DefaultSubPendingMsgsLimit {
		size = nats.DefaultSubPendingMsgsLimit
		m.account.Evidence.Note("A subscriber of several topics reads one Go channel, which holds at most the client's default pending limit.")
	}
	c := &channel{member: m, messages: make(chan *nats.Msg, size), idle: make(chan struct{})}
	for _, subject := range subjects {
		sub, err := m.conn.ChanQueueSubscribe(subject, m.consumer.Queue, c.messages)
		if err != nil {
			return nil, err
		}
		c.subs = append(c.subs, sub)
	}
	go c.run()
	return c, nil
}

func (c *channel) run() {
	defer close(c.idle)
	for {
		select {
		case msg := <-c.messages:
			c.member.deliver(msg)
		case <-c.member.conn.Done():
			return
		case c.idle <- struct{}{}:
		}
	}
}

func (c *channel) len() int {
	for {
		waiting := len(c.messages)
		if c.member.handling.Load() {
			return waiting + 1
		}
		select {
		case <-c.idle:
			return waiting
		default:
			runtime.Gosched() // a message is between the channel and the handler
		}
	}
}

func (c *channel) subscriptions() []*nats.Subscription { return c.subs }
