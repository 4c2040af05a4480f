package route

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Sample is a publish that is meant to follow a binding, or to miss all.
type Sample struct {
	Exchange, Key string
	Headers       map[string]any
	Follows       []Binding // that it was made for
	For           []string  // the queues that those lead to
	Invented      bool      // its key is not one that the file spells out
}

// String tells it from the other samples of its exchange.
func (s *Sample) String() string { return Label(s.Key, s.Headers) }

// Label words a key with its headers.
func Label(key string, headers map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key += fmt.Sprintf(" [%s: %#v]", name, headers[name])
	}
	return strings.TrimSpace(key)
}

const (
	anyWord = topology.AnyWord
	// strayKey has more words than a pattern of stars is likely to.
	strayKey = "no.binding.has.this.key.of.brokerlab"
)

// Foreseeable reports whether the bindings of an exchange type tell which key follows them.
func Foreseeable(exchangeType string) bool {
	return slices.Contains([]string{"direct", "topic", "fanout", "headers"}, exchangeType)
}

// Samples is [Sampler.Samples] with no regard for dead letters.
func (t *Table) Samples(exchange string, closed func(exchange string) bool) []*Sample {
	return (&Sampler{Table: t, Closed: closed}).Samples(exchange)
}

// Samples makes publishes for each binding of an exchange, and one that no binding names. A binding to a closed
// exchange gets some for each binding behind it.
func (t *Sampler) Samples(exchange string) (samples []*Sample) {
	byLabel := map[string]*Sample{}
	add := func(s Sample, last *Binding) {
		s.Exchange = exchange
		known := byLabel[s.String()]
		if known == nil {
			known = &s
			byLabel[s.String()], samples = known, append(samples, known)
		}
		known.Invented = known.Invented && s.Invented
		if last != nil && !last.ToExchange {
			known.Follows, known.For = append(known.Follows, *last), append(known.For, last.To)
		}
	}
	entered := map[string]bool{exchange: true}
	var follow func(name string, so requirements)
	follow = func(name string, so requirements) {
		x := t.Exchanges[name]
		for _, b := range x.Bindings {
			for _, both := range so.and(b) {
				if !b.ToExchange {
					for _, sample := range t.variants(b.To, both) {
						add(sample, &b)
					}
					continue
				}
				add(both.sample(), &b)
				if state := b.To + " " + Label(strings.Join(both.pattern, "."), both.headers); t.Closed(b.To) && !entered[state] && len(entered) < maxEntered {
					entered[state] = true
					follow(b.To, both)
				}
			}
		}
		if x.Alternate != nil && t.Exchanges[*x.Alternate] != nil && t.Closed(*x.Alternate) && !entered[*x.Alternate] {
			entered[*x.Alternate] = true
			follow(*x.Alternate, so)
		}
	}
	follow(exchange, requirements{pattern: []string{"#"}})
	if x := t.Exchanges[exchange]; x.Type != "fanout" && !Picks(x.Type) || len(x.Bindings) == 0 {
		add(Sample{Key: strayKey, Invented: true}, nil)
	}
	return samples
}

// maxEntered bounds the search through internal exchanges that are bound to one another.
const maxEntered = 10_000

// requirements is what a message must have to follow some bindings.
type requirements struct {
	pattern []string
	literal bool // no word of it is a wildcard, whatever it looks like
	headers map[string]any
}

// and lists the ways to follow one more binding.
func (w requirements) and(b Binding) []requirements {
	possible := true
	switch {
	case b.Type == "headers":
		return w.withHeaders(b)
	case b.Type == "direct" && w.literal:
		possible = strings.Join(w.pattern, ".") == b.Key
	case b.Type == "direct":
		possible = matches(strings.Join(w.pattern, "."), b.Key)
		w.pattern, w.literal = words(b.Key), true
	case b.Type == "topic" && w.literal:
		possible = matches(b.Key, strings.Join(w.pattern, "."))
	case b.Type == "topic":
		w.pattern, possible = unify(w.pattern, words(b.Key))
	}
	if !possible {
		return nil
	}
	return []requirements{w}
}

func (w requirements) sample() Sample {
	key, invented := slices.Clone(w.pattern), false
	for i, word := range key {
		if !w.literal && (word == "*" || word == "#") {
			key[i], invented = anyWord, true
		}
	}
	if len(strings.Join(key, ".")) > 255 { // AMQP's limit, which the pattern met
		key = strings.Split(strings.NewReplacer("*", "x", "#", "x").Replace(strings.Join(w.pattern, ".")), ".")
	}
	return Sample{Key: strings.Join(key, "."), Headers: w.headers, Invented: invented}
}

// unify returns a pattern whose keys match both. It gives a "#" all that it can take, which may miss one that exists.
func unify(a, b []string) (both []string, possible bool) {
	for len(a) > 0 && len(b) > 0 {
		if b[0] == "#" && (a[0] != "#" || len(b) < len(a)) {
			a, b = b, a
		}
		switch {
		case a[0] == "#" && len(b) >= len(a):
			both, b = append(both, b[0]), b[1:]
		case a[0] == "#":
			a = a[1:]
		case a[0] == "*":
			both, a, b = append(both, b[0]), a[1:], b[1:]
		case b[0] == "*" || a[0] == b[0]:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		default:
			return nil, false
		}
	}
	return both, !slices.ContainsFunc(slices.Concat(a, b), func(word string) bool { return word != "#" })
}
