// Package queues makes and changes the streams and consumers behind a scenario's queues, and knows which name stands for
// which of them.
package queues

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Queue is a queue that exists, or did.
type Queue struct {
	drivers.Queue
	Stream  string
	Cursors []*consume.Cursor // one for each shard
	loaded  bool              // a load step made it
	Plain   bool              // it stands for a plain subscriber
	Left    atomic.Bool       // that subscriber has left
}

// Registry is the queues of one cell. Bind may run beside any other method, to reconnect.
type Registry struct {
	account   *wire.Account
	js        *jsapi.Client
	inventory *jsapi.Inventory
	cursors   *consume.Cursors
	planned   map[string]*layout.Stream // by queue or plain subscriber
	surveyed  map[string]string         // the stream of each queue that a survey has found; only the steps use it

	setup sync.Mutex // held while streams and consumers are made; taken before mu

	mu     sync.Mutex
	byName map[string]*Queue // plain subscribers too
}

// NewRegistry returns a registry that will make the planned streams as their queues are declared.
func NewRegistry(account *wire.Account, js *jsapi.Client, inventory *jsapi.Inventory, cursors *consume.Cursors, planned map[string]*layout.Stream) *Registry {
	return &Registry{account: account, js: js, inventory: inventory, cursors: cursors, planned: planned, byName: map[string]*Queue{}}
}

// Get returns a queue or a plain subscriber, or nil.
func (r *Registry) Get(name string) *Queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byName[name]
}

// All lists the queues and plain subscribers by name.
func (r *Registry) All() []*Queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *Queue) int { return cmp.Compare(a.Name, b.Name) })
}

// Planned returns the stream that the plan has for a queue or a plain subscriber, or nil.
func (r *Registry) Planned(name string) *layout.Stream { return r.planned[name] }

// SetSurveyed takes the stream of each queue that surveys have found, so that StreamOf knows those that api steps made.
func (r *Registry) SetSurveyed(streams map[string]string) { r.surveyed = streams }

func (r *Registry) add(q *Queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName[q.Name] = q
	q.Left.Store(false)
	topics := q.Topics
	if q.Shards == 0 && len(topics) > 0 && !slices.Equal(q.Cursors[0].Filters, []string{">"}) {
		topics = q.Cursors[0].Filters // native settings may have replaced them
	}
	r.account.Routes.Set(q.Name, topics)
}

// StreamOf returns a queue's stream. Any other name is taken for that of a stream that an api step made,
// or of a consumer on one, as STREAM/CONSUMER.
func (r *Registry) StreamOf(name string) string {
	if q := r.Get(name); q != nil {
		return q.Stream
	}
	if st := r.planned[name]; st != nil {
		return st.First.Name
	}
	if stream, found := r.surveyed[name]; found {
		return stream
	}
	stream, _, _ := strings.Cut(name, "/")
	return stream
}

// ConsumerIDs names the consumers behind a queue. For a stream that a raw call made, the one of its name need not exist.
func (r *Registry) ConsumerIDs(name string) (ids []jsapi.ConsumerID) {
	if q := r.Get(name); q != nil {
		for _, c := range q.Cursors {
			ids = append(ids, c.ConsumerID)
		}
		return ids
	}
	return []jsapi.ConsumerID{{Stream: r.StreamOf(name), Name: name[strings.Index(name, "/")+1:]}}
}

// IsRawStream reports whether a name stands for a stream that no queue step asked for.
func (r *Registry) IsRawStream(name string) bool {
	return r.planned[name] == nil && r.StreamOf(name) == name
}

// Exists asks the server for a queue's consumer or, if the name is no queue's, for a stream.
func (r *Registry) Exists(ctx context.Context, name string) (bool, error) {
	var err error
	switch q := r.Get(name); {
	case q != nil && len(q.Cursors) > 0:
		_, err = r.js.ConsumerInfo(ctx, q.Cursors[0].ConsumerID)
	case q == nil && r.planned[name] != nil:
		_, err = r.js.ConsumerInfo(ctx, jsapi.ConsumerID{Stream: r.StreamOf(name), Name: name})
	default:
		_, err = r.js.StreamInfo(ctx, name)
	}
	if jsapi.Missing(err) {
		return false, nil
	}
	return err == nil, err
}
