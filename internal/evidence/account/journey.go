package account

import (
	"cmp"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Entry is one time that a message entered a queue.
type Entry struct {
	Queue string `expr:"queue"`
	Why   string `expr:"why"`
}

// The reasons for an entry that are no [drivers.Cause].
const (
	byPublish   = "published"
	byRepublish = "republished"
)

// hop is an entry, with the one that led to it.
type hop struct {
	Entry
	from      *hop
	depth     int
	delivered bool
}

// journey is the hops of one message. They form a tree, since a message can be copied to several queues.
type journey struct {
	facts.History
	hops    []*hop
	held    map[facts.Name]*hop // by consumer, what it last got
	lineage lineage
}

// Journeys returns a function that lists the queues that a message is known to have entered. An entry
// comes after the one that led to it, and those that are equally far from the publish go by name.
func Journeys(h facts.History) func(n int32) []Entry {
	var events facts.Table[[]*facts.Event]
	for event := range h.All() {
		switch event.Kind {
		case facts.Answered, facts.Routed, facts.Gained, facts.Delivered, facts.Found, facts.Republished:
			for n := range event.Messages() {
				*events.At(n) = append(*events.At(n), event)
			}
		}
	}
	queues := Queues(h)
	return func(n int32) []Entry {
		j := &journey{History: h, held: map[facts.Name]*hop{}}
		j.follow(*events.At(n))
		slices.SortStableFunc(j.hops, func(a, b *hop) int { return cmp.Or(a.depth-b.depth, cmp.Compare(a.Queue, b.Queue)) })
		entries := []Entry{}
		for _, hop := range j.hops {
			if slices.Contains(queues, hop.Queue) {
				entries = append(entries, hop.Entry)
			}
		}
		return entries
	}
}

func (j *journey) follow(events []*facts.Event) {
	j.published(events)
	var republish *facts.Event
	for _, event := range inOrderOfCause(events) {
		switch event.Kind {
		case facts.Republished:
			republish = event
			j.lineage.republished(event)
		case facts.Routed:
			if event.ByRepublish() && event.Detail == 0 && republish != nil && marksOf(republish.Result)&accepted != 0 {
				j.add(j.held[republish.Actor], j.Text(event.Queue), byRepublish)
			}
		case facts.Delivered, facts.Found:
			j.seen(event)
		}
	}
}

// inOrderOfCause moves each republish to just after the delivery that it answers. It is recorded with
// the broker's answer, which may come after the copy has been delivered.
func inOrderOfCause(events []*facts.Event) (ordered []*facts.Event) {
	next := 0 // where the routes of the latest republish go
	for _, event := range events {
		switch {
		case event.Kind == facts.Republished:
			for next = len(ordered); next > 0 && (ordered[next-1].Kind != facts.Delivered || ordered[next-1].Actor != event.Actor); {
				next--
			}
		case !event.ByRepublish():
			ordered = append(ordered, event)
			continue
		}
		ordered, next = slices.Insert(ordered, next, event), next+1
	}
	return ordered
}

// published adds the queues that the publish is sure to have reached.
func (j *journey) published(events []*facts.Event) {
	taken := slices.ContainsFunc(events, func(e *facts.Event) bool { return e.Kind == facts.Answered && marksOf(e.Result)&accepted != 0 })
	sure := map[string]bool{}
	for _, event := range events {
		if event.Kind == facts.Gained || event.Kind == facts.Routed && !event.ByRepublish() && taken {
			sure[j.Text(event.Queue)] = event.Detail == 0
		}
	}
	for queue, is := range sure {
		if is {
			j.add(nil, queue, byPublish)
		}
	}
}

func (j *journey) add(from *hop, queue, why string) *hop {
	added := &hop{Entry: Entry{queue, why}, from: from}
	if from != nil {
		added.depth = from.depth + 1
	}
	j.hops = append(j.hops, added)
	return added
}

// seen adds what a sighting shows that the earlier ones did not.
func (j *journey) seen(event *facts.Event) {
	deaths := unroll(j.lineage.deaths(j.History, event, func(queue string) bool {
		return slices.ContainsFunc(j.hops, func(h *hop) bool { return h.Entry == Entry{queue, byRepublish} })
	}))
	// The way that the message tells of: where it began, and then an entry for each death.
	way := []Entry{{Queue: j.Text(event.Queue)}}
	if len(deaths) > 0 {
		way[0].Queue = deaths[0].Queue
		for i, death := range deaths {
			next := j.Text(event.Queue)
			if i+1 < len(deaths) {
				next = deaths[i+1].Queue
			}
			way = append(way, Entry{next, string(death.Cause)})
		}
	}
	at := j.start(way, event)
	for _, entry := range way[1:] {
		next := slices.IndexFunc(j.hops, func(h *hop) bool { return h.from == at && h.Entry == entry })
		if next >= 0 {
			at = j.hops[next]
		} else {
			at = j.add(at, entry.Queue, entry.Why)
		}
	}
	if event.Kind == facts.Delivered {
		j.held[event.Actor], at.delivered = at, true
	}
}

// start picks the hop from which a message's way of deaths begins. That is its latest publish or republish to the
// way's first queue, or its latest hop there of any kind where the way is known to follow from that.
func (j *journey) start(way []Entry, event *facts.Event) *hop {
	var latest, sent *hop
	for _, h := range j.hops {
		if h.Queue == way[0].Queue {
			if latest = h; h.Why == byPublish || h.Why == byRepublish {
				sent = h
			}
		}
	}
	switch lastOnly := len(j.Detail(event).Deaths) <= 1 && len(way) == 2 && way[0].Queue != way[1].Queue; {
	case latest == nil:
		return j.add(nil, way[0].Queue, byPublish)
	case sent == nil, lastOnly && latest.delivered:
		// A message that tells only of its last death left that queue after it was last delivered there.
		return latest
	}
	return sent
}
