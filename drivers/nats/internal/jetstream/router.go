package jetstream

import (
	"cmp"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// router works out where a message goes from the settings that the server has reported.
type router struct {
	streams     []*node
	byName      map[string]*node
	vanished    []*node           // a publish that is meant for one of these is still counted as its own
	deadLetters map[string]string // by queue, the queue that the recipe copies to
}

// node is one stream of a router.
type node struct {
	*streamInfo
	consumers            []consumerInfo
	carried              bool // it was not read again for this survey, so its state is old
	transform, republish []transform
	interests            []string // the filters of all that takes messages from it
	queues               []taker
	links                []link
}

type taker struct {
	name string
	selection
	left *atomic.Bool // of a plain subscriber, which can go at any time
}

// link is a mirror or a source, seen from its origin.
type link struct {
	to         *node
	filters    []string
	transforms []transform
	mirror     bool
	doubt      string
}

func newRouter(streams []streamInfo) *router {
	r := &router{byName: make(map[string]*node, len(streams)), deadLetters: map[string]string{}}
	for i := range streams {
		config := &streams[i].Config
		r.streams = append(r.streams, &node{
			streamInfo: &streams[i], transform: compileOptional(config.Transform), republish: compileOptional(config.Republish),
		})
		r.byName[config.Name] = r.streams[i]
	}
	for _, to := range r.streams {
		for _, from := range to.Config.origins() {
			origin := r.byName[from.Name]
			if origin == nil {
				continue
			}
			l := link{to: to, filters: from.filters(), transforms: compile(from.Transforms...), mirror: to.Config.Mirror != nil}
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

// orders are the headers by which a message can have a stream drop it, or others.
var orders = []string{"Nats-TTL", "Nats-Rollup", "Nats-Schedule", "Nats-Batch-Id"}

func (r *router) Publish(_ drivers.Publishing, message drivers.Message) drivers.Route {
	at := address{subject: message.Topic}
	for _, name := range orders {
		if message.Headers[name] != nil {
			at.doubt = "its header " + name + " tells the stream what to keep"
		}
	}
	return r.route(at, message.ID != "")
}

func (r *router) DeadLetter(queue string, message drivers.Message) (drivers.Route, string) {
	return r.route(address{subject: wire.DeadSubject(r.deadLetters[queue], message.Topic)}, false), message.Topic
}

func (r *router) route(at address, hasID bool) drivers.Route {
	t := &trip{router: r, hasID: hasID}
	if !t.publish(r.streams, at) {
		t.publish(r.vanished, at)
	}
	t.Maybe = slices.DeleteFunc(t.Maybe, func(name string) bool { return slices.Contains(t.To, name) })
	return t.Route
}

// trip follows one message.
type trip struct {
	*router
	drivers.Route
	hasID   bool
	entered []entry
}

type entry struct {
	*node
	address
}

func (t *trip) publish(streams []*node, at address) (taken bool) {
	for _, n := range streams {
		if at.matches(n.Config.Subjects) {
			t.enter(n, at)
			taken = true
		}
	}
	return taken
}

// maxEntries ends a loop of streams in which each turn gives the message a new subject.
const maxEntries = 4096

func (t *trip) enter(n *node, at address) {
	at = at.through(n.transform)
	if len(t.entered) == maxEntries || slices.Contains(t.entered, entry{n, at}) {
		return
	}
	t.entered = append(t.entered, entry{n, at})
	for _, q := range n.queues {
		wanted := n.Config.Retention != "interest" || at.matches(n.interests)
		if (q.left == nil || !q.left.Load()) && (at.matches(q.filters) || wanted && q.takesRest(at)) {
			t.add(q.name, at.doubt)
		}
	}
	for _, l := range n.links {
		if at.matches(l.filters) {
			next := at.through(l.transforms)
			if next.doubt = cmp.Or(next.doubt, l.doubt); t.hasID && !l.mirror {
				next.doubt = l.to.Config.Name + " may have dropped its copy, as it has an id"
			}
			t.enter(l.to, next)
		}
	}
	if n.republish != nil && at.matches([]string{n.republish[0].src}) {
		next := at.through(n.republish)
		next.doubt = "the stream " + n.Config.Name + " republishes it, and nothing confirms that"
		t.publish(t.streams, next)
	}
}

func (t *trip) add(queue, doubt string) {
	list := &t.To
	if doubt != "" {
		list, t.Why = &t.Maybe, cmp.Or(t.Why, doubt)
	}
	if !slices.Contains(*list, queue) {
		*list = append(*list, queue)
	}
}

// address is the subject of a message at some point of its trip.
type address struct {
	subject string
	vague   bool   // subject is a pattern, and the real one any that matches it
	doubt   string // why the message may not have come this far, or not under this subject
}

func (a address) matches(filters []string) bool {
	if a.vague {
		return wire.Overlap([]string{a.subject}, filters)
	}
	return slices.ContainsFunc(filters, func(filter string) bool { return wire.Takes(filter, a.subject) })
}

// transform is a subject transform, worked out by the server's own code.
type transform struct {
	src   string
	apply func(subject string) (string, error) // nil if the lab cannot foretell the result
}

var random = regexp.MustCompile(`(?i){{\s*random`)

func compile(mappings ...mapping) (transforms []transform) {
	for _, m := range mappings {
		t := transform{src: cmp.Or(m.Src, ">")}
		if m.Dest == "" {
			t.apply = func(subject string) (string, error) { return subject, nil }
		} else if known, err := natsd.NewSubjectTransform(m.Src, m.Dest); err == nil && !random.MatchString(m.Dest) {
			t.apply = known.Match
		}
		transforms = append(transforms, t)
	}
	return transforms
}

func compileOptional(m *mapping) []transform {
	if m == nil {
		return nil
	}
	return compile(*m)
}

// through applies the first transform that matches.
func (a address) through(transforms []transform) address {
	for _, t := range transforms {
		if !a.matches([]string{t.src}) {
			continue
		}
		if t.apply != nil && !a.vague {
			if subject, err := t.apply(a.subject); err == nil {
				a.subject = subject
				return a
			}
		}
		return address{">", true, cmp.Or(a.doubt, "the lab cannot foretell the subject that a transform gives it")}
	}
	return a
}
