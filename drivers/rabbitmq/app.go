package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/socket"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

var (
	_ worker.Driver = driver{}
	_ worker.Host   = (*session)(nil)
)

func (driver) SupportsApps(cell drivers.Cell) (worker.Traits, error) {
	replicated := func(q drivers.Queue) bool { return q.Replicas > 1 && kindOf(cell.Target, q) == classicKind }
	switch {
	case cell.Target == streamTarget:
		return worker.Traits{}, drivers.Skipped("The relay reads AMQP 0-9-1, and cannot read the stream protocol.")
	case slices.ContainsFunc(cell.Plan.Queues, replicated):
		return worker.Traits{}, drivers.Skipped("A classic queue has no replicas to take over; try " + quorumTarget + ".")
	}
	return worker.Traits{}, nil
}

func (s *session) DeclareForApp(ctx context.Context, queue drivers.Queue) (drivers.Limits, error) {
	return s.Declare(ctx, queue)
}

// entrance is a program's way into the vhost.
type entrance struct {
	*session
	app       worker.App
	appClient *appClient
	login     server.Endpoint

	declaring sync.Mutex       // guards the rest, and is held while the lab's queue makes way
	own       *tap.Declaration // the program's, if it took the place of the lab's
	trouble   error            // of making way
	bindings  []manage.Binding // of the program's queue, once it reads
	ownOutput bool             // the output queue is the lab's, and has yet to make way for the program's

	expiry atomic.Int64 // the longest time to live that the program has given a message
}

func (s *session) Admit(ctx context.Context, app worker.App) (worker.Access, error) {
	if q := s.topology.known(app.Queue); q != nil && (q.sharded || q.kind == streamKind) {
		return nil, drivers.Skipped("The lab cannot follow a program that reads a stream or a sharded queue.")
	}
	if (app.Yield || app.Queue == "") && s.cell.Target == quorumTarget && s.cell.Plan.Loads == nil {
		// A program that names no type then gets the target's. It must hold from the program's first declaration on.
		s.record("PUT /api/vhosts/{vhost}", map[string]any{"default_queue_type": quorumKind})
		if err := s.api.SetDefaultQueueType(ctx, string(quorumKind)); err != nil {
			return nil, ownTrouble("setting the vhost's default queue type", err)
		}
	}
	login, err := s.endpoint("", 0)
	if err != nil {
		return nil, err
	}
	return &entrance{session: s, app: app, login: login, appClient: s.subscriptions.addApp(app)}, nil
}

func (e *entrance) Dial(ctx context.Context, node int) (net.Conn, int, error) {
	node = e.pick(node)
	to, err := e.endpoint("", node)
	if err != nil {
		return nil, 0, err
	}
	conn, err := socket.DialPlainly(ctx, to.AMQP, to.TLS)
	return conn, node, err
}

func (e *entrance) Address(relay netip.AddrPort) worker.Address {
	address := url.URL{Scheme: "amqp", User: url.UserPassword(e.login.User, e.login.Password), Host: relay.String(), Path: "/" + e.name}
	return worker.Address{
		Env: map[string]string{
			"AMQP_URL": address.String(), "QUEUE": e.app.Queue, "SPRING_RABBITMQ_ADDRESSES": address.String(),
			"CELERY_BROKER_URL": address.String(), "CELERY_BROKER_READ_URL": address.String(), "CELERY_BROKER_WRITE_URL": address.String(),
		},
		Values: map[string]string{
			"url": address.String(), "host": relay.Addr().String(), "port": strconv.Itoa(int(relay.Port())),
			"user": e.login.User, "password": e.login.Password, "vhost": e.name, "queue": e.app.Queue,
		},
		Secret: e.login.Password,
	}
}

func (e *entrance) Taps() func(int, worker.Watcher) worker.Tap {
	return func(node int, watcher worker.Watcher) worker.Tap {
		return &tap.Tap{
			Queue: e.app.Queue, Watcher: watcher, Declaring: e.makeWay,
			Published: func(m tap.Message) { e.forwarded(watcher, m) },
			Broken:    func(consumers int) { e.appClient.broke(node, consumers) },
			Describe: func(key string, headers map[string]any, body []byte) drivers.Delivery {
				return e.topology.delivery(&amqp.Delivery{RoutingKey: key, Headers: headers, Body: body}, drivers.None)
			},
		}
	}
}

// makeWay deletes the lab's queue, as the broker would refuse a declaration with other arguments.
func (e *entrance) makeWay(ctx context.Context, d tap.Declaration) {
	e.declaring.Lock()
	defer e.declaring.Unlock()
	defer e.topology.changed()
	switch {
	case d.Queue == e.app.Queue && e.app.Yield:
		d.Arguments, _ = plain(d.Arguments).(map[string]any)
		e.app.Yield, e.own = false, &d
	case d.Queue == e.app.Output && e.ownOutput:
		e.ownOutput = false
	default:
		return
	}
	e.evidence.Note(fmt.Sprintf("%s declares the queue %s itself, so the lab's made way for it.", e.app.Name, d.Queue))
	e.record("queue.delete", map[string]any{"queue": d.Queue})
	e.trouble = e.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(d.Queue, false, false, false)
		return err
	})
}

func (e *entrance) Attached(ctx context.Context) error {
	if err := e.adoptQueue(ctx); err != nil {
		return err
	}
	bindings, err := e.api.BindingsOf(ctx, e.app.Queue)
	if err != nil {
		return err
	}
	e.declaring.Lock()
	e.bindings = bindings
	e.declaring.Unlock()
	return e.makeOutput(ctx)
}

// adoptQueue binds the queue that the program has declared, if it has.
func (e *entrance) adoptQueue(ctx context.Context) error {
	e.declaring.Lock()
	e.app.Yield = false
	own, trouble := e.own, e.trouble
	e.declaring.Unlock()
	switch e.topology.changed(); {
	case trouble != nil:
		return fmt.Errorf("making way for the program's own queue: %s", trouble.Error())
	case own == nil:
		return nil
	case own.Exclusive:
		return worker.Unfit("it declares its queue exclusive, so the lab can neither bind nor read it, and its messages end with its connection")
	}
	if _, err := e.Declare(ctx, *e.app.Declared); err != nil {
		return err
	}
	switch is := e.topology.known(e.app.Queue).kind; {
	case is == streamKind:
		return drivers.Skipped("The program declares a stream, on which the lab cannot follow it.")
	case is == classicKind && e.app.Declared.Replicas > 1:
		return drivers.Skipped("The program declares a classic queue, which has no replicas to take over.")
	case is != kinds[e.cell.Target]:
		e.evidence.Note(fmt.Sprintf("The queue that %s declares is a %s queue, whatever the target.", e.app.Name, is))
	}
	if !own.Durable || own.AutoDelete {
		e.evidence.Note(fmt.Sprintf("The queue that %s declares is transient or auto-delete, so it goes away with its messages and the lab's binding.", e.app.Name))
	}
	return nil
}

// Declare repeats the program's declaration, with the step's bindings and its own.
func (e *entrance) Declare(ctx context.Context, queue drivers.Queue) (drivers.Limits, error) {
	e.declaring.Lock()
	own, bindings := e.own, e.bindings
	e.declaring.Unlock()
	if own != nil {
		arguments := map[string]any{"x-queue-type": nil}
		maps.Copy(arguments, own.Arguments)
		queue = drivers.Queue{
			Name: queue.Name, Topics: queue.Topics, Node: queue.Node,
			Durable: own.Durable, AutoDelete: own.AutoDelete, Native: drivers.Native{"arguments": arguments},
		}
	}
	limits, err := e.session.Declare(ctx, queue)
	if err != nil {
		return limits, err
	}
	for _, b := range bindings {
		if b.Source == "" {
			continue
		}
		err := e.tell(ctx, nil, 0, func(ch *amqp.Channel) error {
			return ch.QueueBind(queue.Name, b.RoutingKey, b.Source, false, table(b.Arguments))
		})
		if err != nil && !isRefusal(err, amqp.NotFound) { // an auto-delete exchange has gone with the queue
			return limits, err
		}
	}
	return limits, nil
}

func (e *entrance) Busy(ctx context.Context) (bool, error) {
	if held, silent := e.app.Held(); held > 0 || silent {
		return true, nil
	}
	if err := e.publisherPool.flush(ctx); err != nil {
		return false, err
	}
	n, err := e.tally(ctx)
	return n.ready > 0, err
}

func (e *entrance) tally(ctx context.Context) (tally, error) {
	q, err := e.topology.find(ctx, e.app.Queue)
	if err != nil {
		return tally{}, err
	}
	return e.counter.count(ctx, q, e.app.Queue)
}

func (e *entrance) Left(ctx context.Context) error {
	e.appClient.left.Store(true)
	e.subscriptions.disturbances.Add(1)
	return wait.Until(ctx, func() (bool, error) {
		n, countErr := e.tally(ctx)
		stranded, err := e.subscriptions.stranded(ctx, e.app.Queue)
		return e.subscriptions.outOfReach(e.app.Queue) || n.consumers <= e.subscriptions.mostConsumers(e.app.Queue)+stranded, cmp.Or(countErr, err)
	})
}
