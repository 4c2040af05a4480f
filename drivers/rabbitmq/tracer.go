package rabbitmq

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

const (
	traceQueue = "brokerlab.trace"
	// tracePatience is how long a report may take, which the broker sends before it confirms the message.
	tracePatience = 5 * time.Second
)

// tracer learns from the broker's firehose which queues a publish reached. No setting says that for an
// exchange that picks by a hash or at random. It is safe for concurrent use.
type tracer struct {
	*pool
	started bool // only the steps use this
	reading sync.WaitGroup

	mu      sync.Mutex
	names   map[string]string // of the broker's queues, in the scenario; nil while nothing is traced
	reached map[int][]string  // by message number
}

// follow starts tracing if the routes call for it. A node that restarts forgets to trace, each node of a
// cluster would have to be told, and the reports are work that would spoil a measurement.
func (t *tracer) follow(ctx context.Context, table *route.Table) error {
	names := table.Queues
	if plan := t.cell.Plan; plan.Faults || plan.Timed || plan.Topology.Size() > 1 || !table.NeedsTracing() {
		names = nil
	} else if !t.started {
		if err := t.start(ctx); isRefusal(err, amqp.PreconditionFailed) || isRefusal(err, http.StatusUnauthorized) {
			return nil // such as for a limit on the vhost's queues
		} else if err != nil {
			return ownTrouble("starting to trace", err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.names = names
	return nil
}

func (t *tracer) start(ctx context.Context) error {
	conn, err := t.dial(ctx, 0)
	if err != nil {
		return err
	}
	reports, err := amqpconn.Try(ctx, conn, func(channel *amqp.Channel) (<-chan amqp.Delivery, error) {
		// The arguments keep a policy from dead-lettering reports into the scenario's queues.
		nowhere := amqp.Table{"x-queue-type": "classic", "x-dead-letter-exchange": "", "x-dead-letter-routing-key": ""}
		if _, err := channel.QueueDeclare(traceQueue, false, false, true, false, nowhere); err != nil {
			return nil, err
		}
		err := channel.QueueBind(traceQueue, "publish.#", "amq.rabbitmq.trace", false, nil)
		reports, consumeErr := channel.Consume(traceQueue, "", true, true, false, false, nil)
		return reports, errors.Join(err, consumeErr)
	})
	if err != nil {
		return t.explain(err)
	}
	t.hasOwnQueue.Store(true)
	t.started, t.reached = true, map[int][]string{}
	t.reading.Go(func() {
		for report := range reports {
			t.take(report.Headers)
		}
	})
	t.evidence.Note("An exchange picks among several queues, so the lab has turned on the vhost's tracing to learn where each publish goes.")
	return t.api.Trace(ctx, true)
}

func (t *tracer) take(report amqp.Table) {
	properties, _ := report["properties"].(amqp.Table)
	headers, _ := properties["headers"].(amqp.Table)
	n, _ := plain(headers[numberHeader]).(int64)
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
func (t *tracer) witness(ctx context.Context, n int, outcome *drivers.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, tracePatience)
	defer cancel()
	err := wait.Until(ctx, func() (bool, error) {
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

func (t *tracer) active() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.names != nil
}

// stop follows the end of the connections. A node would keep even a deleted vhost on its list.
func (t *tracer) stop(ctx context.Context) error {
	if t.reading.Wait(); !t.started || t.server.Attached == nil {
		return nil
	}
	return t.api.Trace(ctx, false)
}
