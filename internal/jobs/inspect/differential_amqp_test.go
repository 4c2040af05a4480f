package inspect_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// letter is what a bare client publishes.
type letter struct {
	exchange, key string
	headers       string // the names of those that it has, each with the value "1"
}

// sighting is a copy of a letter in a queue.
type sighting struct {
	letter
	path string // the queues that it has been dead-lettered from, and then this one, each after a space
	key  string // that it had there
}

func (s sighting) queue() string { return s.path[strings.LastIndex(s.path, " ")+1:] }
func (s sighting) from() string  { return s.path[:strings.LastIndex(s.path, " ")] }
func (s sighting) repeats() bool { return strings.Contains(s.from()+" ", " "+s.queue()+" ") }

// bareClient reads every queue of a vhost.
type bareClient struct {
	t       *testing.T
	channel *amqp.Channel
	arrived chan amqp.Delivery // the consumer's tag is its queue's name
	reading map[string]bool
	sent    []letter
	marks   int
	answer  func(sighting, amqp.Delivery) error
}

func dialBare(t *testing.T, url string, queues []string) *bareClient {
	conn := testkit.Must(amqp.Dial(url))(t)
	t.Cleanup(func() { _ = conn.Close() }) // the vhost may be gone
	c := &bareClient{t: t, channel: testkit.Must(conn.Channel())(t), arrived: make(chan amqp.Delivery, 1<<12), reading: map[string]bool{}}
	testkit.Check(t, c.channel.Confirm(false))
	c.read(queues...)
	return c
}

func (c *bareClient) read(queues ...string) {
	for _, queue := range queues {
		source := testkit.Must(c.channel.Consume(queue, queue, false, false, false, false, nil))(c.t)
		c.reading[queue] = true
		go func() {
			for d := range source {
				c.arrived <- d
			}
		}()
	}
}

func (c *bareClient) leave(queues ...string) {
	for _, queue := range queues {
		testkit.Check(c.t, c.channel.Cancel(queue, false))
		delete(c.reading, queue)
	}
}

func (c *bareClient) publish(l letter, id string) *amqp.DeferredConfirmation {
	headers := amqp.Table{}
	for _, name := range l.headers {
		headers[string(name)] = "1"
	}
	return testkit.Must(c.channel.PublishWithDeferredConfirm(l.exchange, l.key, false, false, amqp.Publishing{MessageId: id, Headers: headers}))(c.t)
}

// send publishes one letter after another, as more at once would meet the queues' limits.
func (c *bareClient) send(letters ...letter) {
	for _, l := range letters {
		c.sent = append(c.sent, l)
		c.publish(l, fmt.Sprint(len(c.sent))).Wait()
		for len(c.arrived) > 0 {
			c.take(<-c.arrived)
		}
	}
	c.rest()
}

func (c *bareClient) take(d amqp.Delivery) (isLetter bool) {
	var n int
	if _, err := fmt.Sscan(d.MessageId, &n); err != nil {
		testkit.Check(c.t, d.Ack(false))
		return false
	}
	path := ""
	deaths, _ := d.Headers["x-death"].([]any)
	for _, death := range slices.Backward(deaths) {
		path += " " + death.(amqp.Table)["queue"].(string)
	}
	testkit.Check(c.t, c.answer(sighting{c.sent[n-1], path + " " + d.ConsumerTag, d.RoutingKey}, d))
	return true
}

// rest returns when a mark has gone through every queue that is read three times, with no letter in between.
func (c *bareClient) rest() {
	for quiet := 0; quiet < 3; quiet++ {
		c.marks++
		id, confirms := fmt.Sprint("mark-", c.marks), map[string]*amqp.DeferredConfirmation{}
		for queue := range c.reading {
			confirms[queue] = c.publish(letter{key: queue}, id)
		}
		maps.DeleteFunc(confirms, func(_ string, confirm *amqp.DeferredConfirmation) bool { return !confirm.Wait() })
		for len(confirms) > 0 {
			select {
			case d := <-c.arrived:
				if d.MessageId == id {
					delete(confirms, d.ConsumerTag)
				}
				if c.take(d) {
					quiet = -1
				}
			case <-time.After(time.Minute):
				c.t.Fatalf("no mark came through %v", slices.Collect(maps.Keys(confirms)))
			}
		}
	}
}

// drain waits until some queues that nobody reads are all empty at once.
func (c *bareClient) drain(queues ...string) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	empty := 0
	testkit.Check(c.t, poll.Until(ctx, poll.Doubling(10*time.Millisecond, 50*time.Millisecond), func() (bool, error) {
		empty++
		for _, queue := range queues {
			q, err := c.channel.QueueDeclarePassive(queue, false, false, false, false, nil)
			if err != nil {
				return false, err
			} else if q.Messages > 0 {
				empty = 0
			}
		}
		return empty >= 3, nil
	}))
}

// explore rejects every copy of some letters until it comes to a queue for the second time.
func (c *bareClient) explore(letters []letter) (seen []sighting) {
	c.answer = func(s sighting, d amqp.Delivery) error {
		if seen = append(seen, s); s.repeats() {
			return d.Ack(false)
		}
		return d.Reject(false)
	}
	c.send(letters...)
	return seen
}

// ending is what became of a copy in the last queue of its path.
type ending struct {
	deliveries int
	onward     []sighting
}

// lead brings a copy to where it was once seen, and there answers it. Meanwhile runs after the publish.
func (c *bareClient) lead(to sighting, answer func(deliveries int, d amqp.Delivery) error, meanwhile func()) (end ending) {
	c.answer = func(s sighting, d amqp.Delivery) error {
		switch {
		case s.path == to.path:
			end.deliveries++
			return answer(end.deliveries, d)
		case strings.HasPrefix(to.path, s.path+" "):
			return d.Reject(false)
		case strings.HasPrefix(s.path, to.path+" "):
			end.onward = append(end.onward, s)
		}
		return d.Ack(false)
	}
	c.send(to.letter)
	meanwhile()
	c.rest()
	return end
}

// enough deliveries show that a message would come for ever.
const enough = 25

func giveBack(deliveries int, d amqp.Delivery) error {
	if deliveries >= enough {
		return d.Ack(false)
	}
	return d.Reject(true)
}

func accept(_ int, d amqp.Delivery) error { return d.Ack(false) }

// fill sends a queue more than any limit of these topologies.
func (c *bareClient) fill(queue string) (refused bool) {
	for range 2 * queueLimit {
		refused = !c.publish(letter{key: queue}, "filling").Wait() || refused
	}
	return refused
}
