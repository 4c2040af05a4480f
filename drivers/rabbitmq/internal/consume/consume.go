// Package consume takes messages over AMQP 0-9-1, and keeps the account of what each consumer holds. The proofs that rest
// on that account are here too: the [Barrier], and the counts and the last read of [Stock].
package consume

import (
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streams"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Parts are the parts of a session that this package rests on.
type Parts struct {
	Vhost      *vhost.Vhost
	Conns      *vhost.Conns
	Directory  *queue.Directory
	Editor     *queue.Editor
	Publishers *publish.Pool
	Scanner    *streams.Scanner
	Readers    *streams.Readers
	Counter    *Counter
}

// New returns the parts that work on the consumers of the counter's registry.
func New(p Parts) (*Consumers, *Barrier, *Stock) {
	registry := p.Counter.registry
	t := &traffic{vhost: p.Vhost, conns: p.Conns, directory: p.Directory, publishers: p.Publishers, readers: p.Readers, registry: registry}
	c := &Consumers{
		vhost: p.Vhost, conns: p.Conns, directory: p.Directory, editor: p.Editor, publishers: p.Publishers, scanner: p.Scanner,
		registry: registry, counter: p.Counter, traffic: t,
	}
	b := &Barrier{
		vhost: p.Vhost, directory: p.Directory, publishers: p.Publishers, scanner: p.Scanner, readers: p.Readers,
		registry: registry, counter: p.Counter, traffic: t,
	}
	s := &Stock{
		vhost: p.Vhost, conns: p.Conns, directory: p.Directory, publishers: p.Publishers, scanner: p.Scanner,
		registry: registry, counter: p.Counter, traffic: t, barrier: b,
	}
	return c, b, s
}
