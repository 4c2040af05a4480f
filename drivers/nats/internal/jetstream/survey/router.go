package survey

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// router works out where a message goes from the settings that the server has reported.
type router struct {
	streams     []*stream
	byName      map[string]*stream
	vanished    []*stream         // deleted streams; a publish to one is still counted for its queues
	deadLetters map[string]string // by queue, the queue that the recipe copies to
}

// stream is one stream of a router.
type stream struct {
	*jsapi.StreamInfo
	consumers            []jsapi.ConsumerInfo
	stale                bool // it was not read again for this survey, so its state is old
	transform, republish []jsapi.Transform
	interests            []string // the filters of its consumers, mirrors and sources
	queues               []destination
	links                []link
}

// destination is a queue as a router knows it.
type destination struct {
	name string
	selection
	left *atomic.Bool // of a plain subscriber, which can go at any time
}

// link is a mirror or a source, seen from its origin.
type link struct {
	to         *stream
	filters    []string
	transforms []jsapi.Transform
	mirror     bool
	doubt      string
}

func newRouter(streams []jsapi.StreamInfo) *router {
	r := &router{byName: make(map[string]*stream, len(streams)), deadLetters: map[string]string{}}
	for i := range streams {
		config := &streams[i].Config
		r.streams = append(r.streams, &stream{
			StreamInfo: &streams[i], transform: jsapi.CompileOptional(config.Transform), republish: jsapi.CompileOptional(config.Republish),
		})
		r.byName[config.Name] = r.streams[i]
	}
	for _, to := range r.streams {
		for _, from := range to.Config.Origins() {
			origin := r.byName[from.Name]
			if origin == nil {
				continue
			}
			l := link{to: to, filters: from.Filters(), transforms: jsapi.Compile(from.Transforms...), mirror: to.Config.Mirror != nil}
			if from.External != nil {
				l.doubt = "the source of " + to.Config.Name + " may be another account's stream"
			} else if from.StartSeq > origin.State.LastSeq+1 || from.StartTime != nil && from.StartTime.After(time.Now()) {
				l.doubt = to.Config.Name + " may have been told to start copying after it"
			}
			origin.links, origin.interests = append(origin.links, l), append(origin.interests, l.filters...)
		}
	}
	return r
}

// retentionHeaders are the headers by which a message can have a stream drop it, or others.
var retentionHeaders = []string{"Nats-TTL", "Nats-Rollup", "Nats-Schedule", "Nats-Batch-Id"}

func (r *router) Publish(_ drivers.Publishing, message drivers.Message) drivers.Route {
	at := jsapi.Address{Subject: message.Topic}
	for _, name := range retentionHeaders {
		if message.Headers[name] != nil {
			at.Doubt = "its header " + name + " tells the stream what to keep"
		}
	}
	return r.route(at, message.ID != "")
}

func (r *router) DeadLetter(queue string, message drivers.Message) (drivers.Route, string) {
	return r.route(jsapi.Address{Subject: wire.DeadSubject(r.deadLetters[queue], message.Topic)}, false), message.Topic
}

func (r *router) route(at jsapi.Address, hasID bool) drivers.Route {
	t := &traversal{streams: r.streams, hasID: hasID}
	if !t.publish(r.streams, at) {
		t.publish(r.vanished, at)
	}
	t.Maybe = slices.DeleteFunc(t.Maybe, func(name string) bool { return slices.Contains(t.To, name) })
	return t.Route
}

func (r *router) origins() map[string][]jsapi.Source {
	origins := map[string][]jsapi.Source{}
	for _, st := range r.streams {
		if from := st.Config.Origins(); len(from) > 0 {
			origins[st.Config.Name] = from
		}
	}
	return origins
}

// traversal follows one message.
type traversal struct {
	streams []*stream
	drivers.Route
	hasID   bool
	visited []visit
}

type visit struct {
	*stream
	jsapi.Address
}

func (t *traversal) publish(streams []*stream, at jsapi.Address) (taken bool) {
	for _, st := range streams {
		if at.Matches(st.Config.Subjects) {
			t.enter(st, at)
			taken = true
		}
	}
	return taken
}

// maxVisits ends a loop of streams in which each turn gives the message a new subject.
const maxVisits = 4096

func (t *traversal) enter(st *stream, at jsapi.Address) {
	at = at.Through(st.transform)
	if len(t.visited) == maxVisits || slices.Contains(t.visited, visit{st, at}) {
		return
	}
	t.visited = append(t.visited, visit{st, at})
	for _, q := range st.queues {
		wanted := st.Config.Retention != "interest" || at.Matches(st.interests)
		if (q.left == nil || !q.left.Load()) && (at.Matches(q.filters) || wanted && q.takesRest(at)) {
			t.add(q.name, at.Doubt)
		}
	}
	for _, l := range st.links {
		if at.Matches(l.filters) {
			next := at.Through(l.transforms)
			next.Doubt = cmp.Or(next.Doubt, l.doubt)
			if t.hasID && !l.mirror {
				next.Doubt = l.to.Config.Name + " may have dropped its copy, as it has an id"
			}
			t.enter(l.to, next)
		}
	}
	if st.republish != nil && at.Matches([]string{st.republish[0].Src}) {
		next := at.Through(st.republish)
		next.Doubt = "the stream " + st.Config.Name + " republishes it, and nothing confirms that"
		t.publish(t.streams, next)
	}
}

func (t *traversal) add(queue, doubt string) {
	list := &t.To
	if doubt != "" {
		list, t.Why = &t.Maybe, cmp.Or(t.Why, doubt)
	}
	if !slices.Contains(*list, queue) {
		*list = append(*list, queue)
	}
}
