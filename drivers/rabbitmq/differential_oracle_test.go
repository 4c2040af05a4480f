package rabbitmq_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

const traceQueue = "trace"

// sighting is a message that the oracle took from a queue.
type sighting struct {
	n      int
	queue  string
	diedIn []string
}

// oracle is a bare client in a cell's vhost. The broker's tracing tells it which queues each publish
// reached. It takes all that the queues hold before a purge, and before the lab's last read.
type oracle struct {
	*world
	api  *manage.Client
	conn *amqp.Connection

	routed       map[string][]int
	purged, kept []sighting
	err          error
}

// watched is a driver whose sessions let the oracle look first.
type watched struct {
	drivers.Driver
	*oracle
}

func (w watched) Open(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	inner, err := w.Driver.Open(ctx, srv, cell, evidence)
	if err != nil {
		return nil, err
	}
	return &watchedSession{inner.(accounting), w.oracle}, w.connect(ctx, srv, cell.Name)
}

type accounting interface {
	drivers.Session
	drivers.Caller
	drivers.Inspector
	drivers.Surveyor
	drivers.Withholder
}

type watchedSession struct {
	accounting
	oracle *oracle
}

var emptying = regexp.MustCompile(`^/api/queues/{vhost}/(\w+)(/contents)?$`)

func (s *watchedSession) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	if match := emptying.FindStringSubmatch(call.Path); match != nil && call.Method == http.MethodDelete {
		s.oracle.purged = append(s.oracle.purged, s.look(ctx, match[1])...)
	}
	return s.accounting.Call(ctx, call)
}

func (s *watchedSession) ReadBack(ctx context.Context, queue string, found func(drivers.Delivery)) error {
	if o := s.oracle; o.routed == nil {
		o.kept = s.look(ctx, o.queues...)
		o.err = errors.Join(o.err, o.readTrace())
	}
	return s.accounting.ReadBack(ctx, queue, found)
}

func (s *watchedSession) Close(ctx context.Context) error {
	o := s.oracle
	defer o.api.Close()
	return errors.Join(o.conn.Close(), s.accounting.Close(ctx), o.api.Trace(ctx, false), o.api.DeleteVhost(ctx))
}

func (o *oracle) connect(ctx context.Context, srv drivers.Server, vhost string) (err error) {
	at, err := server.EndpointOf(srv, 0)
	if err != nil {
		return err
	}
	if o.api, err = manage.New(srv, vhost); err != nil {
		return err
	}
	if err := o.api.Trace(ctx, true); err != nil {
		return err
	}
	address := url.URL{Scheme: "amqp", User: url.UserPassword(at.User, at.Password), Host: at.AMQP, Path: vhost}
	if o.conn, err = amqp.Dial(address.String()); err != nil {
		return err
	}
	return o.onChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(traceQueue, true, false, false, false, nil)
		return errors.Join(err, channel.QueueBind(traceQueue, "publish.#", "amq.rabbitmq.trace", false, nil))
	})
}

// onChannel gives back whatever use leaves unacked.
func (o *oracle) onChannel(use func(*amqp.Channel) error) error {
	channel, err := o.conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }() // the broker closes it for a queue that is gone
	return use(channel)
}

func (o *oracle) counts() map[string]int {
	counts := map[string]int{}
	for _, name := range o.queues {
		_ = o.onChannel(func(channel *amqp.Channel) error { // a queue that is gone has no count
			q, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
			if q.Messages > 0 {
				counts[name] = q.Messages
			}
			return err
		})
	}
	return counts
}

// expiryPatience is how long a queue that may have the short TTL must stand still to be taken for one without.
const expiryPatience = 50 * shortTTL * time.Millisecond

// rest waits until no message is on its way or about to expire.
func (s *watchedSession) rest(ctx context.Context) (counts map[string]int) {
	for since := time.Now(); ctx.Err() == nil; time.Sleep(shortTTL * time.Millisecond) {
		quiet, err := s.Sync(ctx)
		now := s.oracle.counts()
		expiring := slices.ContainsFunc(s.oracle.queues, func(q string) bool { return s.oracle.shortLived[q] && now[q] > 0 })
		if !quiet || err != nil || counts == nil || !maps.Equal(now, counts) {
			counts, since = now, time.Now()
		} else if !expiring || time.Since(since) > expiryPatience {
			break
		}
	}
	return counts
}

// look drains queues, and returns once the broker has put the messages back.
func (s *watchedSession) look(ctx context.Context, queues ...string) (seen []sighting) {
	o := s.oracle
	for before := s.rest(ctx); ctx.Err() == nil; {
		seen = nil
		for _, name := range queues {
			if before[name] == 0 {
				continue
			}
			o.err = errors.Join(o.err, o.drain(name, func(m *amqp.Delivery) {
				one := sighting{n: numberIn(m.Headers), queue: name}
				deaths, _ := m.Headers["x-death"].([]any)
				for _, death := range deaths {
					one.diedIn = append(one.diedIn, death.(amqp.Table)["queue"].(string))
				}
				seen = append(seen, one)
			}))
		}
		// Putting them back can make a queue apply a limit that it was given when it was fuller.
		after := s.rest(ctx)
		if maps.Equal(before, after) {
			break
		}
		before = after
	}
	return seen
}

func (o *oracle) drain(queue string, take func(*amqp.Delivery)) error {
	return o.onChannel(func(channel *amqp.Channel) error {
		for {
			m, ok, err := channel.Get(queue, false)
			if !ok {
				return err
			}
			take(&m)
		}
	})
}

func (o *oracle) readTrace() error {
	o.routed = map[string][]int{}
	return o.drain(traceQueue, func(m *amqp.Delivery) {
		n := numberIn(m.Headers["properties"].(amqp.Table)["headers"].(amqp.Table))
		for _, queue := range m.Headers["routed_queues"].([]any) {
			o.routed[queue.(string)] = append(o.routed[queue.(string)], n)
		}
	})
}

func numberIn(headers amqp.Table) (n int) {
	_, _ = fmt.Sscan(fmt.Sprint(headers["brokerlab-n"]), &n) // 0 matches no message
	return n
}

// allowed lists the fates that fit what the oracle saw of a message that was routed to a queue.
func (o *oracle) allowed(queue string, n int, refused bool) []string {
	in := func(s sighting) bool { return s.n == n && s.queue == queue }
	beyond := func(s sighting) bool { return s.n == n && s.queue != queue && slices.Contains(s.diedIn, queue) }
	asSent := func(s sighting) bool { return in(s) && len(s.diedIn) == 0 }
	switch {
	case slices.ContainsFunc(o.kept, beyond):
		return []string{"dead_lettered"}
	case slices.ContainsFunc(o.kept, in):
		return []string{"stored"}
	case refused:
		return []string{"refused"}
	case slices.ContainsFunc(o.purged, asSent), slices.ContainsFunc(o.purged, beyond), o.deadEnds[queue]:
		return []string{"lost"}
	case !o.limited[queue]:
		return nil // the broker itself has lost it
	case !o.deadLetters[queue]:
		return []string{"discarded"}
	}
	return []string{"discarded", "lost"} // it left by a limit, and nothing shows whether another queue took it
}
