package trial

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

// path is how to get a message with a given key into a queue: a publish, and a reject in each queue before it.
type path struct {
	start        *route.Sample
	before       *path    // or nil
	queues       []string // the queues that it passes, this one last
	exchange     string   // by which it enters
	key          string
	next         []*path // where a reject takes it
	asDeadLetter bool    // it only shows what a full queue does with one
}

func (w *path) queue() string { return w.queues[len(w.queues)-1] }

// stop is a queue that a message entered.
type stop struct{ queue, exchange, key string }

func newPath(start *route.Sample, before *path, at stop) *path {
	w := &path{start: start, before: before, queues: []string{at.queue}, exchange: at.exchange, key: at.key}
	if before != nil {
		w.queues = append(slices.Clone(before.queues), at.queue)
	}
	return w
}

// pathSet is the paths into the queues that have been found.
type pathSet struct {
	site     *site
	into     map[string][]*path  // by the queue that they end in
	labelled map[[2]string]*path // by that queue and their label
	turning  map[[2]string]*path // by that queue and the turns that their dead letters take
	fed      map[string][]*path  // by that queue, all on which a dead letter came, also where another is like it
}

func newPathSet(s *site) *pathSet {
	return &pathSet{site: s, into: map[string][]*path{}, labelled: map[[2]string]*path{}, turning: map[[2]string]*path{}, fed: map[string][]*path{}}
}

func (ps *pathSet) pathsInto(queues []*queue.Queue) (paths []*path) {
	for _, q := range queues {
		paths = append(paths, ps.into[q.Name]...)
	}
	return paths
}

// enter returns the path that stands for a message at a stop, which is a new one if none is like it.
func (ps *pathSet) enter(start *route.Sample, before *path, at stop, own bool) (_ *path, isNew bool) {
	w := newPath(start, before, at)
	label := [2]string{at.queue, ps.labelOf(w)}
	if like := ps.labelled[label]; like != nil {
		return like, false
	}
	turns := [2]string{at.queue, ps.site.table.Turns(at.queue, at.key, start.Headers)}
	if like := ps.turning[turns]; like != nil && !own && len(ps.into[at.queue]) >= mostPaths {
		return like, false
	}
	ps.into[at.queue], ps.labelled[label], ps.turning[turns] = append(ps.into[at.queue], w), w, w
	return w, true
}

func (ps *pathSet) labelOf(w *path) string {
	switch q := ps.site.queues[w.queue()]; {
	case w.asDeadLetter:
		return "a dead letter"
	case q.InForce["dead-letter-exchange"] == nil:
		return anyKey
	case q.InForce["dead-letter-routing-key"] != nil:
		return route.Label(anyKey, w.start.Headers)
	}
	return route.Label(w.key, w.start.Headers)
}

// dropGuesses forgets a key that the lab made up for a dead-letter exchange's binding, where dead letters show which
// keys really come that way. A waiting queue that is bound to "#" would else seem to lose messages that it never gets.
func (ps *pathSet) dropGuesses() {
	dropped := map[*path]bool{}
	first := func(w *path) *path {
		for w.before != nil {
			w = w.before
		}
		return w
	}
	for _, guess := range ps.pathsInto(ps.site.pick(func(*queue.Queue) bool { return true })) {
		if guess.before != nil || !guess.start.Invented {
			continue
		}
		shows := func(known *path) bool {
			same := func(b route.Binding) bool {
				return b.To == known.queue() && b.Takes(known.exchange, route.Message{Key: known.key, Headers: known.start.Headers})
			}
			// What comes back from a wait enters where publishers do, and they may use other keys.
			retried := hasTTL(ps.site.queues[known.before.queue()]) && (known.before.before != nil || !hasTTL(ps.site.queues[guess.queue()]))
			return first(known).queue() != guess.queue() && !dropped[first(known)] &&
				(guess.exchange == "" || !retried && slices.ContainsFunc(guess.start.Follows, same))
		}
		bearsOut := func(known *path) bool { return shows(known) && ps.labelOf(known) == ps.labelOf(guess) }
		dropped[guess] = slices.ContainsFunc(ps.fed[guess.queue()], shows) && !slices.ContainsFunc(ps.fed[guess.queue()], bearsOut)
	}
	for _, name := range ps.site.names {
		paths := ps.into[name]
		if left := slices.DeleteFunc(slices.Clone(paths), func(w *path) bool { return dropped[first(w)] }); len(left) > 0 {
			if len(left) < len(paths) {
				ps.site.Seen.Changed = append(ps.site.Seen.Changed, "The lab guessed that "+name+" gets only the keys that dead letters bring, and made up no others for it.")
			}
			ps.into[name] = left
		}
	}
}

// loopOf lists the queues through which a rejected message came back, if it needs nothing but time to pass them.
func (ps *pathSet) loopOf(from *path) []string {
	visited := map[*path]bool{}
	var search func(w *path) []string
	search = func(w *path) []string {
		for _, next := range w.next {
			if next.queue() == from.queue() {
				return []string{next.queue()}
			}
			if !visited[next] && hasTTL(ps.site.queues[next.queue()]) {
				visited[next] = true
				if rest := search(next); rest != nil {
					return append([]string{next.queue()}, rest...)
				}
			}
		}
		return nil
	}
	return search(from)
}

// mostPaths bounds the keys that a queue is tried with, beyond those of its own bindings and those that take a new turn.
const mostPaths = 32

// anyKey labels the one path into a queue whose dead letters go to the same place whatever their key.
const anyKey = "any key"
