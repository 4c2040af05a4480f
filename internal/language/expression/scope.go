package expression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Place is where an expression stands, which decides what it can read.
type Place uint8

// The places. Each can read target, version and the facts of its scope.
const (
	AtEnd     Place = iota // observe and measure: the whole history, with the last read
	MidRun                 // await, record and a measure step: the history so far, so not fate
	OnReply                // the until of an api step: reply, and no history
	OnMessage              // the if of an on_message: the delivery's fields, and no history
	OverFacts              // a belief or a need: nothing else
)

// StatusFact is how a belief reads the cell's status.
const StatusFact = "status"

// Scope is what an expression may name.
type Scope struct {
	Place      Place
	Consumers  []string               // bare and numbered names, of fetches too
	Queues     []string               // declared or not
	Labels     []string               // of steps
	Targets    []string               // all that target can be; with none, any name passes
	Facts      []string               // taken before it; in measure, figures too
	Parameters map[string]facts.Value // of a matrix's row
	Condition  bool                   // it must be true or false, as it always must in OnReply, OnMessage and OverFacts
	HasAPI     bool                   // an api step may have made queues, so functions that ask the broker take any name
}

func (p Place) hasHistory() bool { return p == AtEnd || p == MidRun }

// noun is a set of the kinds of name that an argument can be.
type noun uint8

const (
	aConsumer noun = 1 << iota
	aQueue
	aLabel
	anOutcome
	madeByAPI  // any name at all, in a scenario with an api step
	queueFirst // a name that is both a consumer and a queue means the queue
)

var outcomeWords = []string{
	drivers.Confirmed.String(), drivers.Refused.String(), drivers.Unconfirmed.String(), drivers.Unknown.String(),
}

// meaning says which of the wanted kinds a name is. A consumer comes before a queue, as a queue's
// deliveries can also be had by naming its consumers.
func (s *Scope) meaning(name string, wanted noun) (noun, error) {
	if wanted&queueFirst != 0 && slices.Contains(s.Queues, name) {
		return aQueue, nil
	}
	var known, words []string
	for _, kind := range []struct {
		noun  noun
		word  string
		names []string
	}{
		{aConsumer, "consumer", s.Consumers},
		{aQueue, "queue", s.Queues},
		{aLabel, "step label", s.Labels},
		{anOutcome, "outcome", outcomeWords},
	} {
		if wanted&kind.noun == 0 {
			continue
		}
		if slices.Contains(kind.names, name) {
			return kind.noun, nil
		}
		known, words = append(known, kind.names...), append(words, kind.word)
	}
	if wanted&madeByAPI != 0 && s.HasAPI {
		return aQueue, nil
	}
	return 0, fmt.Errorf("no %s %q%s", strings.Join(words, " or "), name, choices(name, known))
}

// choices ends an error with the nearest known word, or else with all of a few.
func choices(word string, known []string) string {
	const few = 12
	if hint := suggest.Hint(word, known); hint != "" || len(known) == 0 || len(known) > few {
		return hint
	}
	return "; choose from " + strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
}
