package publish

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Pool makes the cell's publishers, and keeps their connections. It is safe for concurrent use.
type Pool struct {
	vhost     *vhost.Vhost
	conns     *vhost.Conns
	directory *queue.Directory
	tracer    *Tracer

	batches        atomic.Int64
	changesAtFirst atomic.Int64 // the directory's count when the first batch was sent
	unconfirmed    atomic.Int64

	mu  sync.Mutex
	all []*connection
}

// NewPool returns a pool with no connections yet.
func NewPool(v *vhost.Vhost, conns *vhost.Conns, directory *queue.Directory, tracer *Tracer) *Pool {
	return &Pool{vhost: v, conns: conns, directory: directory, tracer: tracer}
}

// Batches counts the batches that publish steps have sent.
func (pub *Pool) Batches() int64 { return pub.batches.Load() }

// RoutesUnchanged reports whether there has been a publish, and the queues and routes are as they were at the first.
func (pub *Pool) RoutesUnchanged() bool {
	return pub.batches.Load() > 0 && pub.changesAtFirst.Load() == pub.directory.Changes()
}

// Unconfirmed counts the flushes of messages that were sent with confirms off. Such a flush gets them no further than
// the queues' mailboxes.
func (pub *Pool) Unconfirmed() int64 { return pub.unconfirmed.Load() }

func (pub *Pool) take(options drivers.Publishing) *connection {
	node := pub.vhost.Pick(options.Node)
	confirms := options.Confirm != drivers.ConfirmNone || !pub.vhost.Plan.Timed || options.Native["mandatory"] == true
	tx := options.Atomic != ""
	confirms = confirms && !tx
	pub.mu.Lock()
	defer pub.mu.Unlock()
	for _, o := range pub.all {
		if !o.busy && o.node == node && o.user == options.User && o.tx == tx && o.confirms == confirms {
			o.busy = true
			return o
		}
	}
	o := &connection{vhost: pub.vhost, conns: pub.conns, node: node, user: options.User, tx: tx, confirms: confirms, busy: true, producers: map[producerKey]*producer{}}
	pub.all = append(pub.all, o)
	return o
}

func (pub *Pool) release(o *connection) {
	pub.mu.Lock()
	defer pub.mu.Unlock()
	o.busy = false
}

// Flush returns once the broker has dealt with every message that no step waited for.
func (pub *Pool) Flush(ctx context.Context) error {
	pub.mu.Lock()
	all := slices.Clone(pub.all)
	pub.mu.Unlock()
	for _, o := range all {
		if err := o.flush(ctx, &pub.unconfirmed); err != nil {
			return err
		}
	}
	return nil
}

// Publisher returns the publisher of one step.
func (pub *Pool) Publisher(ctx context.Context, options drivers.Publishing) (drivers.Publisher, error) {
	if err := pub.directory.CatchUp(ctx); err != nil {
		return nil, err
	}
	p := pub.newPublisher(options)
	p.tracer = pub.tracer
	if options.HasID && options.Native["producer"] == nil {
		pub.vhost.Evidence.Note("The id is the message-id property, which RabbitMQ does not deduplicate by.")
	}
	if pub.vhost.Target == queue.StreamTarget && !options.Persistent {
		pub.vhost.Evidence.Note("persistent: false has no effect: a stream writes every message to disk.")
	}
	if pub.vhost.Target == queue.StreamTarget && (options.User != "" || options.Atomic != "") {
		pub.vhost.Evidence.Note("The publisher uses AMQP 0-9-1, as the stream protocol has no transactions and no permissions by topic.")
	}
	if err := p.connect(ctx); err != nil {
		return nil, errors.Join(err, p.Close(ctx))
	}
	p.noteConnections()
	return p, nil
}

func (pub *Pool) newPublisher(options drivers.Publishing) *publisher {
	return &publisher{
		vhost: pub.vhost, publishers: pub, directory: pub.directory, options: options, connection: pub.take(options), told: map[string]bool{},
		pathfinder: newPathfinder(pub.vhost, options),
		mandatory:  kit.Setting(options.Native, "mandatory", false),
		nextID:     kit.Setting(options.Native, "publishing_id", int64(0)),
	}
}
