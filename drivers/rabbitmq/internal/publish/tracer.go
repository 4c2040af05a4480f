package publish

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/codec"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// tracePatience is how long a report may take, which the broker sends before it confirms the message.
const tracePatience = 5 * time.Second

// Tracer learns from the broker's firehose which queues a publish reached. No setting says that for an
// exchange that picks by a hash or at random. It is safe for concurrent use.
type Tracer struct {
	vhost   *vhost.Vhost
	conns   *vhost.Conns
	started bool // only the steps use this
	reading sync.WaitGroup

	mu      sync.Mutex
	names   map[string]string // of the broker's queues, in the scenario; nil while nothing is traced
	reached map[int][]string  // by message number
}

// NewTracer returns a tracer that is off.
func NewTracer(v *vhost.Vhost, conns *vhost.Conns) *Tracer { return &Tracer{vhost: v, conns: conns} }

// Follow starts tracing if the routes call for it. A node that restarts forgets to trace, each node of a
// cluster would have to be told, and the reports are work that would spoil a measurement.
func (t *Tracer) Follow(ctx context.Context, table *route.Table) error {
	names := table.Queues
	if plan := t.vhost.Plan; plan.Faults || plan.Timed || plan.Topology.Size() > 1 || !table.NeedsTracing() {
		names = nil
	} else if !t.started {
		if err := t.start(ctx); vhost.IsRefusal(err, amqp.PreconditionFailed) || vhost.IsRefusal(err, http.StatusUnauthorized) {
			return nil // such as for a limit on the vhost's queues
		} else if err != nil {
			return kit.OwnTrouble("starting to trace", err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.names = names
	return nil
}

func (t *Tracer) start(ctx context.Context) error {
	conn, err := t.conns.Dial(ctx, "", 0)
	if err != nil {
		return err
	}
	reports, err := amqpconn.Try(ctx, conn, func(channel *amqp.Channel) (<-chan amqp.Delivery, error) {
		// The arguments keep a policy from dead-lettering reports into the scenario's queues.
		nowhere := amqp.Table{"x-queue-type": "classic", "x-dead-letter-exchange": "", "x-dead-letter-routing-key": ""}
		if _, err := channel.QueueDeclare(queue.TraceQueue, false, false, true, false, nowhere); err != nil {
			return nil, err
		}
		err := channel.QueueBind(queue.TraceQueue, "publish.#", "amq.rabbitmq.trace", false, nil)
		reports, consumeErr := channel.Consume(queue.TraceQueue, "", true, true, false, false, nil)
		return reports, errors.Join(err, consumeErr)
	})
	if err != nil {
		return t.vhost.Explain(err)
	}
	t.vhost.MadeOwnQueue()
	t.started, t.reached = true, map[int][]string{}
	t.reading.Go(func() {
		for report := range reports {
			t.take(report.Headers)
		}
	})
	t.vhost.Evidence.Note("An exchange picks among several queues, so the lab has turned on the vhost's tracing to learn where each publish goes.")
	return t.vhost.API.Trace(ctx, true)
}

func (t *Tracer) take(report amqp.Table) {
	properties, _ := report["properties"].(amqp.Table)
	headers, _ := properties["headers"].(amqp.Table)
	n, _ := codec.Plain(headers[codec.NumberHeader]).(int64)
	parts, listed := report["routed_queues"].([]any)
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, republished := t.reached[int(n)]; republished || !listed || t.names == nil {
		return
	}
	queues := []string{}
	for _, part := range parts {
		text, _ := part.(string)
		if name, known := t.names[text]; known && !slices.Contains(queues, name) {
			queues = append(queues, name)
		}
	}
	t.reached[int(n)] = queues
}

// witness gives an outcome the broker's report of a message that was sent once, over AMQP.
func (t *Tracer) witness(ctx context.Context, n int, outcome *drivers.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, tracePatience)
	defer cancel()
	err := kit.Until(ctx, func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if queues, reported := t.reached[n]; reported {
			outcome.Routed, outcome.Witnessed = queues, true
			delete(t.reached, n)
		}
		return outcome.Witnessed || t.names == nil, nil
	})
	if err != nil { // the routes then stay uncertain
		t.mu.Lock()
		defer t.mu.Unlock()
		t.names = nil
	}
}

func (t *Tracer) active() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.names != nil
}

// Stop turns tracing off, once the connections have ended. A node would go on tracing even a deleted vhost.
func (t *Tracer) Stop(ctx context.Context) error {
	t.reading.Wait()
	if !t.started || t.vhost.Server.Attached == nil {
		return nil
	}
	return t.vhost.API.Trace(ctx, false)
}
