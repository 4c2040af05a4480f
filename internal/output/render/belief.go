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

// belief is a claim. Several scenarios, or rows of a matrix, can put the same one to the test.
type belief struct {
	Says   string
	Trials []*beliefTest // those that proved it false come first
}

// beliefTest is one scenario's test of a belief.
type beliefTest struct {
	Says    string
	Row     *row
	Slots   [][]*group // by column
	Groups  []*group   // one for each ruling, false first
	cells   []*cell
	rulings map[*cell]string
}

var rulingOrder = []string{isFalse, holds, notJudged}

func (m *matrix) trialsOf(row *row) []*beliefTest {
	var trials []*beliefTest
	for _, c := range row.Cells {
		for _, ruling := range c.Beliefs {
			// A scenario can give the same words twice, with another test each time.
			place := slices.IndexFunc(trials, func(t *beliefTest) bool { return t.Says == ruling.Says && t.rulings[c] == "" })
			if place < 0 {
				place = len(trials)
				trials = append(trials, &beliefTest{Says: ruling.Says, Row: row, rulings: map[*cell]string{}})
			}
			t := trials[place]
			t.cells, t.rulings[c] = append(t.cells, c), rulingWord(ruling.Holds)
		}
	}
	for _, t := range trials {
		ruling := func(c *cell) string { return t.rulings[c] }
		t.Slots, t.Groups = m.arrange(t.cells, ruling), m.across(t.cells, ruling)
		slices.SortFunc(t.Groups, func(a, b *group) int { return t.rank(a) - t.rank(b) })
	}
	return trials
}

func beliefsOf(rows []*row) []*belief {
	var trials []*beliefTest
	for _, row := range rows {
		trials = append(trials, row.Trials...)
	}
	var beliefs []*belief
	for _, same := range groupBy(trials, func(t *beliefTest) string { return t.Says }) {
		slices.SortStableFunc(same, func(a, b *beliefTest) int { return a.rank(a.Groups[0]) - b.rank(b.Groups[0]) })
		beliefs = append(beliefs, &belief{Says: same[0].Says, Trials: same})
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

// Ruling says how the belief fared in one of the trial's groups.
func (t *beliefTest) Ruling(g *group) string { return t.rulings[g.cell] }

func (t *beliefTest) rank(g *group) int { return slices.Index(rulingOrder, t.Ruling(g)) }

// Indexes lists the trial's cells for the page's script.
func (t *beliefTest) Indexes() string { return indexesOf(t.cells) }

// False says whether a cell of the trial proved the belief false.
func (t *beliefTest) False() bool { return t.Ruling(t.Groups[0]) == isFalse }

// summary says where the belief is false, and where it holds.
func (t *beliefTest) summary() string {
	parts := make([]string, len(t.Groups))
	for i, g := range t.Groups {
		parts[i] = t.Ruling(g) + " on " + g.Label
	}
	return strings.Join(parts, "; ")
}

// ruling is the worst that the belief got.
func (b *belief) ruling() string { return b.Trials[0].Ruling(b.Trials[0].Groups[0]) }

// partBeliefs parts those that are false somewhere from the rest.
func (m *matrix) partBeliefs() (wrong, rest []*belief) {
	for _, b := range m.Beliefs {
		if b.ruling() == isFalse {
			wrong = append(wrong, b)
		} else {
			rest = append(rest, b)
		}
	}
	return wrong, rest
}
