package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Figure says how a report shows one figure, or one part of a figure.
type Figure struct {
	Name  string `json:"name"` // dotted for a part, as in latency.p99
	Says  string `json:"says"`
	Unit  string `json:"unit,omitempty"`  // figures with the same unit share an axis
	Main  bool   `json:"main,omitempty"`  // it stands in the scenario's row
	Noise int    `json:"noise,omitempty"` // a smaller value is no result
}

func (p *parser) figures() kind[[]Figure] {
	var described []string
	name := then(text, func(n *node, name string) string {
		root, _, _ := strings.Cut(name, ".")
		if complaint := p.missing(p.anywhere, "figure", root, func(on *names) []string { return on.figures }); complaint != "" {
			n.Errorf("%s", complaint)
		} else if slices.Contains(described, name) {
			n.Errorf("%q is in this list twice", name)
		}
		described = append(described, name)
		return name
	})
	return listOf(entry(p, func(f *Figure) options {
		return options{
			required(opt("name", name, &f.Name, "A figure, or a part of one such as latency.p99.")),
			required(opt("says", prose, &f.Says, "Its name in words.")),
			opt("unit", prose, &f.Unit, "Follows the number. Figures with the same unit share an axis."),
			opt("main", boolean, &f.Main, "Shows it in the scenario's row, with the targets side by side."),
			opt("noise", whole(1, math.MaxInt32), &f.Noise, "A value under this is shown only as being under it."),
		}
	}, nil))
}

// Drowned words a value that is within the figure's noise. It is empty for any other.
func (f Figure) Drowned(value facts.Value) string {
	if number, ok := facts.Number(value); ok && f.Noise > 0 && number < float64(f.Noise) {
		return fmt.Sprint("under ", f.Noise)
	}
	return ""
}
