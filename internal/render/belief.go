package render

import (
	"slices"
	"strings"
)

// The rulings on a belief, as every format words them.
const (
	holds     = "holds"
	isFalse   = "false"
	notJudged = "not judged"
)

// belief is a claim, with the cells that put it to the test.
type belief struct {
	Says    string
	Row     *row
	Slots   [][]*group // by column
	Groups  []*group   // one for each ruling, false first
	cells   []*cell
	rulings map[*cell]string
}

func (m *matrix) beliefsOf(row *row) []*belief {
	var beliefs []*belief
	for _, c := range row.Cells {
		for _, ruling := range c.Beliefs {
			// A scenario can give the same words twice, with another test each time.
			place := slices.IndexFunc(beliefs, func(b *belief) bool { return b.Says == ruling.Says && b.rulings[c] == "" })
			if place < 0 {
				place = len(beliefs)
				beliefs = append(beliefs, &belief{Says: ruling.Says, Row: row, rulings: map[*cell]string{}})
			}
			b := beliefs[place]
			b.cells, b.rulings[c] = append(b.cells, c), rulingWord(ruling.Holds)
		}
	}
	order := []string{isFalse, holds, notJudged}
	for _, b := range beliefs {
		ruling := func(c *cell) string { return b.rulings[c] }
		b.Slots, b.Groups = m.arrange(b.cells, ruling), m.across(b.cells, ruling)
		slices.SortFunc(b.Groups, func(x, y *group) int {
			return slices.Index(order, b.Ruling(x)) - slices.Index(order, b.Ruling(y))
		})
	}
	return beliefs
}

func rulingWord(held *bool) string {
	switch {
	case held == nil:
		return notJudged
	case *held:
		return holds
	}
	return isFalse
}

// Ruling says how the belief fared in one of its groups.
func (b *belief) Ruling(g *group) string { return b.rulings[g.cell] }

// False says whether any cell proved the belief false.
func (b *belief) False() bool { return b.Ruling(b.Groups[0]) == isFalse }

// beliefs returns every belief, and those of them that are false somewhere.
func (m *matrix) beliefs() (all, wrong []*belief) {
	for _, row := range m.Rows {
		all = append(all, row.Beliefs...)
	}
	return all, slices.DeleteFunc(slices.Clone(all), func(b *belief) bool { return !b.False() })
}

// summary says where the belief is false, and where it holds.
func (b *belief) summary() string {
	parts := make([]string, len(b.Groups))
	for i, g := range b.Groups {
		parts[i] = b.Ruling(g) + " on " + g.Label
	}
	return strings.Join(parts, "; ")
}
