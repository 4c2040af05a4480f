package scenario

import (
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/language/judging"
)

func (p *parser) figures() kind[[]judging.Figure] {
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
	return listOf(entry(p, func(f *judging.Figure) options {
		return options{
			required(opt("name", name, &f.Name, "A figure, or a part of one such as latency.p99.")),
			required(opt("says", prose, &f.Says, "Its name in words.")),
			opt("unit", prose, &f.Unit, "Follows the number. Figures with the same unit share an axis."),
			opt("main", boolean, &f.Main, "Shows it in the scenario's row, with the targets side by side."),
			opt("noise", whole(1, math.MaxInt32), &f.Noise, "A value under this is shown only as being under it."),
		}
	}, nil))
}
