package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
)

// Encode writes a report as JSON, with a line for each result and scenario, so that a changed cell is
// one changed line of a baseline. Results, facts, figures and beliefs are never null.
func Encode(w io.Writer, r *Report) error {
	whole := *r
	whole.Results = append([]Result{}, r.Results...)
	for i := range whole.Results {
		whole.Results[i].fillEmpty()
	}
	if r.Review != nil {
		whole.Review = new(*r.Review)
		whole.Review.Findings = slices.Clone(r.Review.Findings)
		for i, finding := range whole.Review.Findings {
			if finding.Old != nil {
				whole.Review.Findings[i].Old = new(*finding.Old)
				whole.Review.Findings[i].Old.fillEmpty()
			}
		}
	}
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false) // topics are full of ">"
	if err := encoder.Encode(whole); err != nil {
		return err
	}
	return breakLines(w, &compact)
}

func (r *Result) fillEmpty() {
	if r.Facts == nil {
		r.Facts = map[string]facts.Value{}
	}
	if r.Figures == nil {
		r.Figures = map[string]facts.Value{}
	}
	if r.Beliefs == nil {
		r.Beliefs = []judging.Ruling{}
	}
}

// breakLines copies a JSON object, with a line for each member, and for each item of one that is a list.
func breakLines(w io.Writer, object io.Reader) error {
	decoder := json.NewDecoder(object)
	if _, err := decoder.Token(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for before := "{"; decoder.More(); before = "," {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n  %q: ", before, name)
		var items []json.RawMessage
		if json.Unmarshal(value, &items) != nil || len(items) == 0 {
			fmt.Fprintf(out, "%s", value)
			continue
		}
		fmt.Fprintf(out, "[\n    %s", items[0])
		for _, item := range items[1:] {
			fmt.Fprintf(out, ",\n    %s", item)
		}
		fmt.Fprint(out, "\n  ]")
	}
	fmt.Fprint(out, "\n}\n")
	return out.Flush()
}
