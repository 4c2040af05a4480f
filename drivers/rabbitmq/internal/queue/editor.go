package queue

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/amqpconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Editor makes, changes and removes the cell's queues, and keeps the directory in step.
type Editor struct {
	vhost     *vhost.Vhost
	conns     *vhost.Conns
	directory *Directory
	fence     *Fence

	exchanges map[string]bool // the dead-letter exchanges made so far; only the steps use it
}

// NewEditor returns the editor of a directory's queues.
func NewEditor(v *vhost.Vhost, conns *vhost.Conns, directory *Directory, fence *Fence) *Editor {
	return &Editor{vhost: v, conns: conns, directory: directory, fence: fence, exchanges: map[string]bool{}}
}

// Declare makes the queue of a queue step.
func (e *Editor) Declare(ctx context.Context, options drivers.Queue) (*Queue, error) {
	if err := checkVersion(e.vhost, options); err != nil {
		return nil, err
	}
	return e.declare(ctx, "", options, options.Name)
}

// edit is the one path by which a step changes queues that may hold messages, so that the barrier learns of each.
func (e *Editor) edit(request func() error) error {
	defer e.directory.edits.Add(1)
	defer e.directory.Changed()
	return request()
}

// Call makes a raw call of the HTTP API that may change anything in the vhost.
func (e *Editor) Call(ctx context.Context, call drivers.Call) (reply []byte, err error) {
	err = e.edit(func() error {
		reply, err = e.vhost.API.Call(ctx, call)
		return err
	})
	if err != nil {
		return reply, err
	}
	return reply, e.findShards(ctx)
}

func (e *Editor) declaration(options drivers.Queue, on *amqpconn.Conn) declaration {
	return declaration{vhost: e.vhost, conns: e.conns, directory: e.directory, exchanges: e.exchanges, options: options, on: on}
}

// SubscriberQueue makes the private queue of a plain subscriber.
func (e *Editor) SubscriberQueue(ctx context.Context, c drivers.Consumer) (*Queue, error) {
	transient := e.vhost.Target == ClassicTarget
	return e.declare(ctx, c.User, drivers.Queue{
		Name: c.Name, Topics: c.Topics, Node: c.Node, Durable: !transient, Exclusive: transient,
	}, SubscriberPrefix+c.Name)
}

// declare makes a queue, which the broker knows as part unless it is sharded.
func (e *Editor) declare(ctx context.Context, user string, options drivers.Queue, part string) (_ *Queue, err error) {
	q := &Queue{
		Name: options.Name, Kind: KindOf(e.vhost.Target, options), arguments: argumentsOf(e.vhost, options),
		Parts: []string{part}, Sharded: options.Shards > 0, Private: part != options.Name,
		Declared: true, replicas: options.Replicas, step: options,
	}
	defer e.directory.Changed()
	q.SingleActive = options.SingleActive || q.arguments["x-single-active-consumer"] == true
	before := e.directory.Known(q.Name)
	if before != nil {
		q.Incarnation = before.Incarnation
	}
	if before != nil && before.Owner != nil && !before.Owner.Closed() {
		q.Owner = before.Owner
	} else if options.Exclusive {
		if q.Owner, err = e.conns.Dial(ctx, user, options.Node); err != nil {
			return nil, err
		}
	}
	d := e.declaration(options, q.Owner)
	if user != "" && d.on == nil {
		if d.on, err = e.conns.Dial(ctx, user, options.Node); err != nil {
			return nil, err
		}
		defer d.on.Close(ctx)
	}

	if err := d.deadLetterExchange(ctx, kit.Setting(q.arguments, "x-dead-letter-exchange", "")); err != nil {
		return nil, err
	}
	if q.Sharded {
		err = d.shards(ctx, q)
	} else {
		err = d.whole(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	if err := d.awaitReplicas(ctx, q); err != nil {
		return nil, err
	}
	if q.Kind == Quorum && e.vhost.Plan.Faults {
		// Now, because a quorum queue that is made just before a kill may not come back.
		if err := e.fence.Pass(ctx); err != nil {
			return nil, err
		}
	}
	q.InForce = settingsOf(q.Kind, q.arguments, nil)
	e.directory.keep(q)
	e.directory.addBindings(bindingsOf(options))
	return q, e.findShards(ctx)
}

// Retire stops a private queue from taking messages, as its subscriber has left.
func (e *Editor) Retire(ctx context.Context, q *Queue) error {
	defer e.directory.Changed()
	gone := e.directory.dropBindings(func(b route.Binding) bool { return b.To == q.Name })
	if q.Owner != nil {
		return nil // the broker deletes it with its connection
	}
	for _, b := range gone {
		if err := e.declaration(q.step, nil).unbind(ctx, q.Parts[0], b); err != nil {
			return err
		}
	}
	return nil
}
