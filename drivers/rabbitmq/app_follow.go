package rabbitmq

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// forApp builds a message for a user's program.
func forApp(m *drivers.Message) amqp.Publishing {
	publishing, captured := m.Form.Properties.(amqp.Publishing)
	if !captured {
		publishing = amqp.Publishing{Headers: m.Headers, ContentType: m.Form.ContentType}
	}
	publishing.Headers, publishing.Body, publishing.DeliveryMode = table(publishing.Headers), m.Body, amqp.Persistent
	if !m.Form.Unmarked {
		publishing.Headers[numberHeader] = strconv.Itoa(m.N)
	}
	return publishing
}

// destination says where a message is sent.
func destination(m tap.Message) string {
	if m.Exchange == "" {
		return "the queue " + m.Key
	}
	return fmt.Sprintf("the exchange %s with the key %q", m.Exchange, m.Key)
}

func (e *entrance) forwarded(watcher worker.Watcher, m tap.Message) {
	ms, _ := strconv.ParseInt(m.Expiration, 10, 64) // the broker refuses one that is no number
	expiry := time.Duration(ms) * time.Millisecond
	if int64(expiry) > e.expiry.Load() {
		e.expiry.Store(int64(expiry))
	}
	watcher.Forwarded(describe(m.Key, m.Headers, m.Body), destination(m))
}

func (e *entrance) Capture(watcher worker.Watcher, made func(worker.Captured)) worker.Tap {
	return &tap.Tap{
		Watcher: watcher, Diverts: true, Declaring: func(context.Context, tap.Declaration) {}, Broken: func(int) {}, Describe: describe,
		Published: func(m tap.Message) {
			headers, _ := plain(m.Headers).(map[string]any)
			made(worker.Captured{
				Message: drivers.Message{Topic: m.Key, Headers: headers, Body: m.Body, Form: &drivers.Form{Properties: m.Publishing}},
				Native:  drivers.Native{"exchange": m.Exchange}, To: destination(m),
			})
		},
	}
}

// routes reads the vhost afresh, as a program may declare and bind at any time.
func (e *entrance) routes(ctx context.Context) (*route.Table, []*queue, error) {
	if err := e.topology.refresh(ctx); err != nil {
		return nil, nil, err
	}
	bindings, err := e.api.Bindings(ctx)
	if err != nil {
		return nil, nil, err
	}
	queues := slices.DeleteFunc(e.topology.allQueues(), func(q *queue) bool { return q.gone || q.private })
	table, err := readTable(ctx, e.api, queues, bindings)
	return table, queues, err
}

func (e *entrance) Reaches(ctx context.Context, m worker.Captured) (bool, error) {
	table, _, err := e.routes(ctx)
	if err != nil {
		return false, err
	}
	walk := table.Walk()
	walk.Publish(setting(m.Native, "exchange", topicExchange), route.Message{Key: m.Topic, Headers: m.Headers})
	return slices.Contains(slices.Concat(walk.Route().To, walk.Route().Maybe), e.app.Queue), nil
}

// retryQueues finds the queues whose messages expire and then go to the program's queue, directly or by way of others. It
// gives each with the longest that this takes.
func (e *entrance) retryQueues(table *route.Table, queues []*queue) map[*queue]time.Duration {
	found, delays := map[*queue]time.Duration{}, map[string]time.Duration{e.app.Queue: 0}
	for more := true; more; {
		more = false
		for _, q := range queues {
			exchange, ttl := q.inForce.text("dead-letter-exchange"), e.limits(q).TTL
			if ttl == nil && e.expiry.Load() > 0 {
				ttl = new(time.Duration(e.expiry.Load()))
			}
			if _, known := delays[q.name]; known || exchange == nil || ttl == nil {
				continue
			}
			for _, next := range table.Reach(*exchange, q.inForce.text("dead-letter-routing-key")) {
				if onward, leadsBack := delays[next]; leadsBack && next != q.name {
					found[q] = max(found[q], *ttl+onward)
					delays[q.name], more = found[q], true
				}
			}
		}
	}
	return found
}

func (e *entrance) Outlook(ctx context.Context) (outlook worker.Outlook, err error) {
	table, queues, err := e.routes(ctx)
	if err != nil {
		return outlook, err
	}
	// A message goes from these to the program's queue, so they are counted first.
	for q, delay := range e.retryQueues(table, queues) {
		n, err := e.counter.count(ctx, q, q.name)
		if err != nil {
			return outlook, err
		}
		outlook.Retries = true
		if n.ready > 0 {
			outlook.Delayed, outlook.Delay = true, max(outlook.Delay, delay)
		}
	}
	if q := e.topology.known(e.app.Queue); q != nil && q.kind == quorumKind && q.inForce.limit("delivery-limit") != nil {
		outlook.Deliveries = int(*q.inForce.limit("delivery-limit")) + 1 // the limit is on its returns
	}
	outlook.Due, err = e.Busy(ctx)
	return outlook, err
}

// makeOutput declares the output queue, unless it is there.
func (e *entrance) makeOutput(ctx context.Context) error {
	if e.app.Output == "" {
		return nil
	}
	e.declaring.Lock()
	defer e.declaring.Unlock()
	if _, exists, err := e.api.Queue(ctx, e.app.Output); exists || err != nil {
		return err
	}
	e.ownOutput = true
	_, err := e.session.Declare(ctx, drivers.Queue{Name: e.app.Output, Topics: []string{e.app.Output}, Durable: true, Replicas: e.cell.Plan.Topology.Size()})
	return err
}

func (e *entrance) Elsewhere(ctx context.Context, found func(worker.Resting)) error {
	table, queues, err := e.routes(ctx)
	if err != nil {
		return err
	}
	retries := e.retryQueues(table, queues)
	for _, q := range queues {
		if q.name == e.app.Queue {
			continue
		}
		_, returns := retries[q]
		err := e.ReadBack(ctx, q.name, func(d drivers.Delivery) { found(worker.Resting{Delivery: d, Queue: q.name, Returns: returns}) })
		// A queue of the program's own may have gone with its connection, or be about to.
		if err != nil && !isRefusal(err, amqp.NotFound) && !isRefusal(err, amqp.ResourceLocked) {
			return err
		}
	}
	return nil
}
