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
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

const traceQueue = "trace"

// sighting is a message that the broker handed out.
type sighting struct {
	n      int
	queue  string
	diedIn string // the queues, sorted, each with a space after it
}

func (s sighting) cameFrom(queue string) bool {
	return s.queue != queue && strings.Contains(s.diedIn, queue+" ")
}

// count is what a queue says that it has.
type count struct{ ready, unacked, all int }

// oracle is a bare client in a cell's vhost. The broker's tracing tells it which queues each publish reached, and what
// each queue handed out. When the steps have ended it counts the queues, and takes nothing from them, so the lab finds
// them as the steps left them. The broker stamps each death with its second, which shows what left a queue only after the count.
type oracle struct {
	*world
	api  *manage.Client
	conn *amqp.Connection

	routed    map[string][]int
	delivered map[string][]sighting // during the steps, in order
	purged    []sighting
	blind     map[string]bool // queues that were deleted with messages that it could not take
	counted   map[string]count
	countedBy time.Time         // a whole second, after the count and before the lab's last read
	kept      map[sighting]bool // what the queues had at the count, as far as they handed it out
	err       error
}

func newOracle(w *world) *oracle {
	return &oracle{world: w, routed: map[string][]int{}, delivered: map[string][]sighting{}, blind: map[string]bool{}, kept: map[sighting]bool{}}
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
	*w.oracle = *newOracle(w.world) // a cell that runs again begins afresh
	return &watchedSession{inner, drivers.ExtrasOf[drivers.SessionExtras](inner), w.oracle}, w.connect(ctx, srv, cell.Name)
}

type watchedSession struct {
	drivers.Session
	inner  drivers.SessionExtras
	oracle *oracle
}

func (s *watchedSession) Extras() drivers.SessionExtras {
	extras := s.inner
	extras.Call = s.Call
	return extras
}

var emptying = regexp.MustCompile(`^/api/queues/{vhost}/(\w+)(/contents)?$`)

// lastCall is the path of a world's last step.
const lastCall = "/api/queues/{vhost}"

func (s *watchedSession) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	o := s.oracle
	if match := emptying.FindStringSubmatch(call.Path); match != nil && call.Method == http.MethodDelete {
		left := s.empty(ctx, match[1])
		o.blind[match[1]] = o.blind[match[1]] || match[2] == "" && left.all > 0
	} else if call.Path == lastCall {
		o.counted = s.rest(ctx)
		o.readTrace()
		for queue, count := range o.counted {
			for _, held := range o.lastDelivered(queue, count.unacked) {
				o.kept[held] = true
			}
		}
		o.countedBy = time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(o.countedBy))
	}
	return s.inner.Call(ctx, call)
}

func (s *watchedSession) Close(ctx context.Context) error {
	o := s.oracle
	defer o.api.Close()
	o.readTrace()
	return errors.Join(o.conn.Close(), s.Session.Close(ctx), o.api.Trace(ctx, false), o.api.DeleteVhost(ctx))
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
		err = errors.Join(err, channel.QueueBind(traceQueue, "publish.#", "amq.rabbitmq.trace", false, nil))
		for _, queue := range o.queues {
			err = errors.Join(err, channel.QueueBind(traceQueue, "deliver."+queue, "amq.rabbitmq.trace", false, nil))
		}
		return err
	})
}

func (o *oracle) onChannel(use func(*amqp.Channel) error) error {
	channel, err := o.conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }() // the broker closes it for a queue that is gone
	return use(channel)
}

// counts asks for the queues' totals. A quorum queue's are of its last tick, so it reports whether they fit the live counts.
func (o *oracle) counts(ctx context.Context) (counts map[string]count, fit bool) {
	totals, err := o.api.Totals(ctx)
	counts, fit = map[string]count{}, err == nil
	for _, q := range totals {
		if slices.Contains(o.queues, q.Name) {
			counts[q.Name] = count{int(q.Ready.N), int(q.Unacked.N), int(q.All.N)}
		}
	}
	for _, name := range o.queues {
		_ = o.onChannel(func(channel *amqp.Channel) error { // a queue that is gone has no count
			q, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
			total, listed := counts[name]
			fit = fit && (err != nil || listed && q.Messages == total.ready)
			return err
		})
	}
	return counts, fit
}

const (
	// tick is how often the test's quorum queues write their totals.
	tick = 200 * time.Millisecond
	// stillFor is how long the counts must stand still. It covers several ticks, and a short TTL that runs out late.
	stillFor = time.Second
)

// rest waits until no message is on its way or about to expire.
func (s *watchedSession) rest(ctx context.Context) (counts map[string]count) {
	for since := time.Now(); ctx.Err() == nil; time.Sleep(tick) {
		quiet, err := s.Sync(ctx)
		now, fit := s.oracle.counts(ctx)
		if !quiet || err != nil || !fit || !maps.Equal(now, counts) {
			counts, since = now, time.Now()
		} else if time.Since(since) > stillFor {
			break
		}
	}
	return counts
}

// empty takes for good what a call is about to remove from a queue, and returns what the queue then has.
func (s *watchedSession) empty(ctx context.Context, queue string) count {
	o := s.oracle
	for {
		left := s.rest(ctx)[queue]
		if left.ready == 0 || ctx.Err() != nil || o.err != nil {
			return left
		}
		o.readTrace()
		before := len(o.delivered[queue])
		o.drain(queue, func(*amqp.Delivery) {})
		o.readTrace()
		o.purged, o.delivered[queue] = append(o.purged, o.delivered[queue][before:]...), o.delivered[queue][:before]
	}
}

func (o *oracle) drain(queue string, take func(*amqp.Delivery)) {
	o.err = errors.Join(o.err, o.onChannel(func(channel *amqp.Channel) error {
		for {
			m, ok, err := channel.Get(queue, true)
			if !ok {
				return err
			}
			take(&m)
		}
	}))
}

func (o *oracle) readTrace() {
	o.drain(traceQueue, func(m *amqp.Delivery) {
		headers, _ := m.Headers["properties"].(amqp.Table)["headers"].(amqp.Table)
		if queue, isDelivery := strings.CutPrefix(m.RoutingKey, "deliver."); isDelivery {
			o.see(queue, headers)
			return
		}
		for _, queue := range m.Headers["routed_queues"].([]any) {
			o.routed[queue.(string)] = append(o.routed[queue.(string)], numberIn(headers))
		}
	})
}

func (o *oracle) see(queue string, headers amqp.Table) {
	seen, counted := sighting{n: numberIn(headers), queue: queue}, !o.countedBy.IsZero()
	var diedIn []string
	deaths, _ := headers["x-death"].([]any)
	for _, entry := range deaths { // the latest first
		death := entry.(amqp.Table)
		if counted && !death["time"].(time.Time).Before(o.countedBy) {
			seen.queue, diedIn = death["queue"].(string), nil
		} else {
			diedIn = append(diedIn, death["queue"].(string)+" ")
		}
	}
	slices.Sort(diedIn)
	if seen.diedIn = strings.Join(diedIn, ""); counted {
		o.kept[seen] = true
	} else {
		o.delivered[queue] = append(o.delivered[queue], seen)
	}
}

func (o *oracle) lastDelivered(queue string, count int) []sighting {
	return o.delivered[queue][max(0, len(o.delivered[queue])-count):]
}

func numberIn(headers amqp.Table) (n int) {
	_, _ = fmt.Sscan(fmt.Sprint(headers["brokerlab-n"]), &n) // 0 matches no message
	return n
}
