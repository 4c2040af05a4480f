// Package streams reads streams over the stream protocol: for a scenario's consumers with [Readers], and for the lab's own
// questions with a [Scanner].
package streams

import (
	"context"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Readers makes and lists the cell's subscriptions over the stream protocol. It is safe for concurrent use.
type Readers struct {
	vhost      *vhost.Vhost
	conns      *vhost.Conns
	editor     *queue.Editor
	publishers *publish.Pool
	scanner    *Scanner

	mu     sync.Mutex
	recent []*reader // some may have ended
	added  int64
}

// NewReaders returns an empty list of readers.
func NewReaders(v *vhost.Vhost, conns *vhost.Conns, editor *queue.Editor, publishers *publish.Pool, scanner *Scanner) *Readers {
	return &Readers{vhost: v, conns: conns, editor: editor, publishers: publishers, scanner: scanner}
}

// Live returns the readers that have not ended.
func (rs *Readers) Live() Group {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(rs.recent), (*reader).ended)
}

// Departures counts the readers that have ended, by whatever cause.
func (rs *Readers) Departures() int64 {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.recent = slices.DeleteFunc(rs.recent, (*reader).ended)
	return rs.added - int64(len(rs.recent))
}

// Subscribe attaches a reader to a stream.
func (rs *Readers) Subscribe(ctx context.Context, options drivers.Consumer, q *queue.Queue, handle drivers.Handler) (drivers.Subscription, error) {
	if options.Prefetch > 0 {
		rs.vhost.Evidence.Note("Prefetch has no effect: the stream protocol sends whole chunks, ten ahead by the client's default, whatever is acked.")
	}
	if options.AutoAck {
		if options.From == nil {
			rs.vhost.Evidence.Emulated("the client stores the offset of the last message that it has handled")
		}
		rs.vhost.Evidence.Note("The stream protocol has no automatic ack. Like the client's automatic commit, the lab stores the offset of the last message whose handler returned, at each settle.")
	}
	if options.NoFlush {
		rs.vhost.Evidence.Note("flush: false has no effect: the stream client always waits for the broker's answer.")
	}
	part := q.PartFor(options)
	if options.From != nil {
		from, err := rs.scanner.Resolve(ctx, *options.From, q, part)
		if err != nil {
			return nil, err
		}
		options.From = &from
	}
	node, err := rs.vhost.MemberOf(ctx, part, options.Node)
	if err != nil {
		return nil, err
	}
	l, err := rs.conns.DialStream(ctx, options.User, node)
	if err != nil {
		return nil, err
	}
	r := newReader(rs.vhost, l, options, q, part, handle)
	r.node, r.editor, r.responder = node, rs.editor, rs.publishers.ResponderFor(r.pump.Life(), options)
	if err := r.subscribe(ctx, q.SingleActive, rs.vhost.Record); err != nil {
		l.Cut()
		return nil, err
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.recent, rs.added = append(rs.recent, r), rs.added+1
	return r, nil
}
