package route

import (
	"maps"
	"slices"
	"strings"
)

// DeadLetters is where a queue sends them.
type DeadLetters struct {
	Exchange string
	Key      *string // that replaces each message's own
}

// Sampler chooses what to publish, so that every turn that a message or its dead letter can take is tried.
type Sampler struct {
	*Table
	Closed func(exchange string) bool // it takes no publishes of its own
	Onward map[string]DeadLetters     // by queue

	aheads map[entry]*ahead
}

// entry is an exchange, as a dead letter enters it.
type entry struct {
	exchange string
	ownKey   bool
}

// ahead is the bindings that can tell one dead letter of a queue from another, however far it goes.
type ahead struct {
	bindings []Binding
	byName   bool // the default exchange gets it, with its own key
	longest  int  // the most words that a key of these has
	turns    map[string]string
	variants map[string][]Sample
}

func (t *Sampler) aheadOf(queue string) *ahead {
	to, has := t.Onward[queue]
	if has && to.Exchange == "" && to.Key != nil {
		to, has = t.Onward[*to.Key]
		to.Key = new(string)
	}
	if !has {
		return nil
	}
	first := entry{to.Exchange, to.Key == nil}
	if known := t.aheads[first]; known != nil {
		return known
	}
	a := &ahead{turns: map[string]string{}, variants: map[string][]Sample{}}
	visited := map[entry]bool{}
	for next := []entry{first}; len(next) > 0; next = next[1:] {
		at := next[0]
		x := t.Exchanges[at.exchange]
		if visited[at] || x == nil {
			continue
		}
		visited[at] = true
		a.byName = a.byName || at.exchange == "" && at.ownKey
		if x.Alternate != nil {
			next = append(next, entry{*x.Alternate, at.ownKey})
		}
		for _, b := range x.Bindings {
			if b.Type == "headers" || at.ownKey && (b.Type == "direct" || b.Type == "topic") {
				a.bindings, a.longest = append(a.bindings, b), max(a.longest, len(words(b.Key)))
			}
			if b.ToExchange {
				next = append(next, entry{b.To, at.ownKey})
			} else if further, has := t.Onward[b.To]; has {
				next = append(next, entry{further.Exchange, at.ownKey && further.Key == nil})
			}
		}
	}
	if t.aheads == nil {
		t.aheads = map[entry]*ahead{}
	}
	t.aheads[first] = a
	return a
}

// Turns is equal for two messages in a queue whose dead letters would follow the same bindings.
func (t *Sampler) Turns(queue, key string, headers map[string]any) string {
	a := t.aheadOf(queue)
	if a == nil {
		return ""
	}
	label := Label(key, headers)
	turns, known := a.turns[label]
	if !known {
		var taken []byte
		for _, b := range a.bindings {
			taken = append(taken, byte(b.judge(Message{Key: key, Headers: headers})))
		}
		if a.byName {
			taken = append(taken, t.Queues[key]...)
		}
		turns = string(taken)
		a.turns[label] = turns
	}
	return turns
}

// variants makes messages that meet some requirements, one for each way in which a queue's dead letters can go.
func (t *Sampler) variants(queue string, so requirements) []Sample {
	a, plain := t.aheadOf(queue), so.sample()
	if a == nil {
		return []Sample{plain}
	}
	asked := Label(strings.Join(so.pattern, "."), so.headers)
	if so.literal {
		asked = "=" + asked
	}
	if known := a.variants[asked]; known != nil {
		return known
	}
	// A word that no binding has follows the fewest bindings, so these find each key that leads nowhere.
	candidates := so.stretched(a.longest + 1)
	for _, b := range a.bindings {
		if plain.Invented || b.Type == "headers" {
			candidates = append(candidates, so.and(b)...)
		}
	}
	chosen, seen := []Sample{plain}, map[string]bool{t.Turns(queue, plain.Key, plain.Headers): true}
	for _, candidate := range candidates {
		sample := candidate.sample()
		if turns := t.Turns(queue, sample.Key, sample.Headers); !seen[turns] {
			sample.Invented = plain.Invented
			chosen, seen[turns] = append(chosen, sample), true
		}
	}
	a.variants[asked] = chosen
	return chosen
}

// mostStretched bounds the keys that a pattern with many a "#" is tried with.
const mostStretched = 256

// stretched gives each "#" every length up to some number of words. No word at all comes last, as the least likely.
func (w requirements) stretched(most int) []requirements {
	all := []requirements{w}
	for i, word := range slices.Backward(w.pattern) {
		if word != "#" || w.literal {
			continue
		}
		var longer []requirements
		for n := 1; n <= most+1 && len(longer) < mostStretched; n++ {
			for _, one := range all {
				one.pattern = slices.Concat(one.pattern[:i], slices.Repeat([]string{"*"}, n%(most+1)), one.pattern[i+1:])
				longer = append(longer, one)
			}
		}
		all = longer
	}
	return all
}

// withHeaders returns the least sets of headers that follow a binding of a headers exchange.
func (w requirements) withHeaders(b Binding) (all []requirements) {
	mode, _ := b.Arguments["x-match"].(string)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(b.Arguments)) {
		if name != "x-match" && (!strings.HasPrefix(name, "x-") || strings.HasSuffix(mode, "-with-x")) {
			names = append(names, name)
		}
	}
	sets := [][]string{names}
	if strings.HasPrefix(mode, "any") {
		sets = slices.Collect(slices.Chunk(names, 1))
	}
	for _, set := range sets {
		one, fits := w, true
		one.headers = map[string]any{}
		maps.Copy(one.headers, w.headers)
		for _, name := range set {
			if _, has := w.headers[name]; has {
				fits = fits && Message{Headers: w.headers}.meets(name, b.Arguments[name]) != no
			} else if b.Arguments[name] == nil {
				one.headers[name] = anyWord
			} else {
				one.headers[name] = b.Arguments[name]
			}
		}
		if fits {
			all = append(all, one)
		}
	}
	return all
}

// Example makes a message for a binding of an exchange whose type is not known.
func Example(key string) Sample {
	sample := requirements{pattern: words(key)}.sample()
	if key == "" {
		sample = Sample{Key: anyWord, Invented: true}
	}
	return sample
}

// Picks reports whether an exchange of some type sends each message down one of its bindings.
func Picks(exchangeType string) bool { return slices.Contains(pickers, exchangeType) }
