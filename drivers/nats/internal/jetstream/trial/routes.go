package trial

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	anyWord = topology.AnyWord
	// spreadWords is how many subjects are tried on a stream that may share them out by a hash.
	spreadWords = 64
)

// route publishes to each subject of each stream, once for every filter that could take it, and notes who got what.
func (p *prober) route(ctx context.Context) error {
	var samples []*sample
	for _, stream := range p.loaded.streamNames() {
		for _, subject := range p.subjectsFor(stream) {
			m := &sample{enters: stream}
			if refusal, err := p.send(ctx, subject, m, 1); err != nil {
				return err
			} else if refusal == nil {
				samples = append(samples, m)
			}
		}
	}
	p.Doing("following %d messages, one for each subject and filter", len(samples))
	if err := p.settle(ctx); err != nil {
		return err
	}
	for _, stream := range p.loaded.streamNames() {
		if !p.Seen.Queues[stream].Unread || p.infos[stream].Config.Retention != "interest" {
			continue
		}
		info, err := p.js.StreamInfo(ctx, stream)
		if err != nil {
			return err
		}
		p.keepsNothing[stream] = info.State.Messages == 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range samples {
		if _, known := p.Seen.Destinations[s.enters]; !known {
			config := &p.infos[s.enters].Config
			p.Seen.Destinations[s.enters] = topology.Destination{Type: "stream", Stream: true, Keeps: config.Retention != "interest", Routes: map[string][]string{}}
		}
		reached := append([]string{}, slices.Sorted(maps.Keys(s.got))...)
		for _, name := range reached {
			p.subjectTo[name] = cmp.Or(p.subjectTo[name], s.subject)
			p.subjectTo[p.queues.StreamOf(name)] = cmp.Or(p.subjectTo[p.queues.StreamOf(name)], s.subject)
		}
		if p.Seen.Queues[s.enters].Unread && !p.keepsNothing[s.enters] {
			reached = append([]string{s.enters}, reached...)
		}
		p.Seen.Destinations[s.enters].Routes[s.subject] = reached
	}
	for _, s := range samples {
		if !p.keepsNothing[s.enters] {
			p.subjectTo[s.enters] = cmp.Or(p.subjectTo[s.enters], s.subject)
		}
	}
	return p.findCopies(ctx)
}

// findCopies finds a subject that leads to each stream that copies others and has no consumer.
func (p *prober) findCopies(ctx context.Context) error {
	for _, stream := range p.loaded.streamNames() {
		if len(p.infos[stream].Config.Origins()) == 0 {
			continue
		}
		copied := map[int]bool{}
		info, err := p.js.StreamInfo(ctx, stream)
		if err == nil && info.State.Messages > 0 && p.Seen.Queues[stream].Unread {
			err = p.js.Scan(ctx, &info, jsapi.Span{First: info.State.FirstSeq, Last: info.State.LastSeq}, false, func(m *jsapi.Message) { copied[wire.Decode(&m.Msg).N] = true })
		}
		if err != nil {
			return err
		}
		for _, m := range p.messages {
			if routes := p.Seen.Destinations[m.enters].Routes; copied[m.n] && routes != nil {
				routes[m.subject] = slices.Sorted(slices.Values(append(routes[m.subject], stream)))
				p.subjectTo[stream] = cmp.Or(p.subjectTo[stream], m.subject)
			}
		}
	}
	return nil
}

// subjectsFor lists what to publish to a stream.
func (p *prober) subjectsFor(stream string) (subjects []string) {
	filters, transformed := []string{">"}, p.infos[stream].Config.Transform != nil
	for _, q := range p.loaded.queues {
		if q.Stream == stream || len(p.infos[q.Stream].Config.Origins()) > 0 {
			filters = append(filters, q.Cursors[0].Filters...)
		}
	}
	for _, info := range p.infos {
		for _, from := range info.Config.Origins() {
			if from.Name == stream {
				filters, transformed = append(filters, from.Filters()...), transformed || len(from.Transforms) > 0 || info.Config.Transform != nil
			}
		}
	}
	words := []string{anyWord}
	for i := 0; transformed && i < spreadWords; i++ {
		words = append(words, anyWord+strconv.Itoa(i))
	}
	for _, pattern := range p.infos[stream].Config.Subjects {
		for _, filter := range filters {
			if wildcard.Collide(pattern, filter) {
				subjects = append(subjects, wildcard.Sample(pattern, filter, anyWord))
			}
			if transformed { // a transform may move a word, so each that a filter wants is tried
				words = append(words, slices.DeleteFunc(strings.Split(filter, "."), wildcard.Is)...)
			}
		}
		for _, word := range words {
			subjects = append(subjects, wildcard.Sample(pattern, ">", word))
		}
		subjects = append(subjects, longer(pattern, filters)...)
	}
	slices.Sort(subjects)
	return slices.DeleteFunc(slices.Compact(subjects), func(subject string) bool {
		return strings.HasPrefix(subject, "$SYS.") || strings.HasPrefix(subject, "$JS.") && !strings.HasPrefix(subject, "$JS.EVENT.")
	})
}

// longer returns subjects in which a pattern's ">" stands for more words, one for each length at which the set of
// matching filters changes.
func longer(pattern string, filters []string) (subjects []string) {
	longest := 0
	for _, filter := range filters {
		longest = max(longest, strings.Count(filter, "."))
	}
	matching := func(subject string) []string {
		return slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return !wildcard.Collide(subject, filter) })
	}
	for subject := wildcard.Sample(pattern, ">", anyWord); strings.HasSuffix(pattern, ">") && strings.Count(subject, ".") <= longest; subject += "." + anyWord {
		if next := subject + "." + anyWord; !slices.Equal(matching(subject), matching(next)) {
			subjects = append(subjects, next)
		}
	}
	return subjects
}
