package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// answerFor puts a cell into one line: by an expectation's template, if it is given one.
func (s *Scenario) answerFor(template string, seen facts.Observation) string {
	answer, ok := s.fill(template, seen)
	if !ok && seen.Status == facts.Observed {
		if answer, ok = s.fill(s.answer, seen); !ok {
			answer = s.listFacts(seen)
		}
	} else if !ok {
		answer = describeStatus(seen)
	}
	// A broker's words, and a fact made from them, can hold anything.
	return yamlfile.Printable(strings.Join(strings.Fields(answer), " "))
}

// fill reports false when there is no template, or the cell lacks something that it names.
func (s *Scenario) fill(template string, seen facts.Observation) (string, bool) {
	complete := template != ""
	answer := placeholder.ReplaceAllStringFunc(template, func(found string) string {
		name := found[1 : len(found)-1]
		value, ok := seen.Facts[name]
		if !ok {
			value, ok = seen.Figures[name]
		}
		complete = complete && ok
		if words, isText := value.(string); isText && words != "" {
			return words
		}
		if i := slices.IndexFunc(s.Figures, func(f Figure) bool { return f.Name == name }); i >= 0 {
			return cmp.Or(s.Figures[i].Drowned(value), facts.Brief(value))
		}
		return facts.Brief(value)
	})
	return answer, complete
}

// listFacts gives the facts in the order of the file.
func (s *Scenario) listFacts(seen facts.Observation) string {
	var parts []string
	for _, name := range including(s.FactNames(), slices.Sorted(maps.Keys(seen.Facts))...) {
		if value, ok := seen.Facts[name]; ok {
			parts = append(parts, name+": "+facts.Brief(value))
		} else if value, ok := seen.Figures[name]; ok {
			parts = append(parts, name+": "+facts.Brief(value)+" (varies)")
		}
	}
	return strings.Join(parts, ", ")
}

// FactNames lists the facts that a cell can have on any target, in the order of the file.
func (s *Scenario) FactNames() []string { return slices.Clone(s.facts) }

func describeStatus(seen facts.Observation) string {
	status, words := string(seen.Status), seen.Reason
	if !strings.HasPrefix(words, seen.Code) {
		words = seen.Code + " " + words
	}
	if status != "" {
		status = strings.ToUpper(status[:1]) + status[1:]
	}
	if words == "" {
		return status
	}
	return status + ": " + words
}
