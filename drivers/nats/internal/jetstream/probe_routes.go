package jetstream

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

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
	var samples []*marker
	for _, stream := range p.streamNames() {
		for _, subject := range p.subjectsFor(stream) {
			m := &marker{enters: stream}
			if refusal, err := p.send(ctx, subject, m, 1); err != nil {
				return err
			} else if refusal == nil {
				samples = append(samples, m)
			}
		}
	}
	p.doing("following %d messages, one for each subject and filter", len(samples))
	if err := p.settle(ctx); err != nil {
		return err
	}
	for _, stream := range p.streamNames() {
		if !p.seen.Queues[stream].Unread || p.infos[stream].Config.Retention != "interest" {
			continue
		}
		info, err := p.streamInfo(ctx, stream)
		if err != nil {
			return err
		}
		p.keepsNothing[stream] = info.State.Messages == 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range samples {
		if _, known := p.seen.Destinations[s.enters]; !known {
			config := &p.infos[s.enters].Config
			p.seen.Destinations[s.enters] = topology.Destination{Type: "stream", Stream: true, Keeps: config.Retention != "interest", Routes: map[string][]string{}}
		}
		reached := append([]string{}, slices.Sorted(maps.Keys(s.got))...)
		for _, name := range reached {
			p.ways[name] = cmp.Or(p.ways[name], s.subject)
			p.ways[p.streamOf(name)] = cmp.Or(p.ways[p.streamOf(name)], s.subject)
		}
		if p.seen.Queues[s.enters].Unread && !p.keepsNothing[s.enters] {
			reached = append([]string{s.enters}, reached...)
		}
		p.seen.Destinations[s.enters].Routes[s.subject] = reached
	}
	for _, s := range samples {
		if !p.keepsNothing[s.enters] {
			p.ways[s.enters] = cmp.Or(p.ways[s.enters], s.subject)
		}
	}
	return p.findCopies(ctx)
}

// findCopies finds a way into each stream that only copies others, and that no consumer has shown one for.
func (p *prober) findCopies(ctx context.Context) error {
	for _, stream := range p.streamNames() {
		if len(p.infos[stream].Config.origins()) == 0 {
			continue
		}
		copied := map[int]bool{}
		info, err := p.streamInfo(ctx, stream)
		if err == nil && info.State.Messages > 0 && p.seen.Queues[stream].Unread {
			err = p.scan(ctx, &info, span{info.State.FirstSeq, info.State.LastSeq}, false, func(m *stored) { copied[wire.Decode(&m.Msg).N] = true })
		}
		if err != nil {
			return err
		}
		for _, m := range p.messages {
			if routes := p.seen.Destinations[m.enters].Routes; copied[m.n] && routes != nil {
				routes[m.subject] = slices.Sorted(slices.Values(append(routes[m.subject], stream)))
				p.ways[stream] = cmp.Or(p.ways[stream], m.subject)
			}
		}
	}
	return nil
}

// subjectsFor lists what to publish to a stream.
func (p *prober) subjectsFor(stream string) (subjects []string) {
	filters, transformed := []string{">"}, p.infos[stream].Config.Transform != nil
	for _, q := range p.loaded.queues {
		if q.stream == stream || len(p.infos[q.stream].Config.origins()) > 0 {
			filters = append(filters, q.cursors[0].filters...)
		}
	}
	for _, info := range p.infos {
		for _, from := range info.Config.origins() {
			if from.Name == stream {
				filters, transformed = append(filters, from.filters()...), transformed || len(from.Transforms) > 0 || info.Config.Transform != nil
			}
		}
	}
	words := []string{anyWord}
	for i := 0; transformed && i < spreadWords; i++ {
		words = append(words, anyWord+strconv.Itoa(i))
	}
	for _, pattern := range p.infos[stream].Config.Subjects {
		for _, filter := range filters {
			if wire.Collide(pattern, filter) {
				subjects = append(subjects, within(pattern, filter, anyWord))
			}
			if transformed { // a transform may move a word, so each that a filter wants is tried
				words = append(words, slices.DeleteFunc(strings.Split(filter, "."), isWildcard)...)
			}
		}
		for _, word := range words {
			subjects = append(subjects, within(pattern, ">", word))
		}
		subjects = append(subjects, longer(pattern, filters)...)
	}
	slices.Sort(subjects)
	return slices.DeleteFunc(slices.Compact(subjects), func(subject string) bool {
		return strings.HasPrefix(subject, "$SYS.") || strings.HasPrefix(subject, "$JS.") && !strings.HasPrefix(subject, "$JS.EVENT.")
	})
}

// longer gives a pattern's ">" more words, for each length that other filters take than the shorter ones.
func longer(pattern string, filters []string) (subjects []string) {
	longest := 0
	for _, filter := range filters {
		longest = max(longest, strings.Count(filter, "."))
	}
	takers := func(subject string) []string {
		return slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return !wire.Collide(subject, filter) })
	}
	for subject := within(pattern, ">", anyWord); strings.HasSuffix(pattern, ">") && strings.Count(subject, ".") <= longest; subject += "." + anyWord {
		if next := subject + "." + anyWord; !slices.Equal(takers(subject), takers(next)) {
			subjects = append(subjects, next)
		}
	}
	return subjects
}

func isWildcard(word string) bool { return word == "*" || word == ">" }

// within returns a subject that two overlapping patterns both take, with a word of the caller's where both leave it open.
func within(a, b, open string) string {
	these, those := strings.Split(a, "."), strings.Split(b, ".")
	words := make([]string, max(len(these), len(those)))
	for i := range words {
		words[i] = open
		for _, pattern := range [][]string{these, those} {
			if i < len(pattern) && !isWildcard(pattern[i]) {
				words[i] = pattern[i]
			}
		}
	}
	return strings.Join(words, ".")
}
