package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// group is cells of one row that say the same. The first speaks for all.
type group struct {
	*cell
	Cells []*cell
	Label string // tells them from the others; empty where there is no need

	Members []*group // one for each target, in a group across targets
}

// arrange sorts a row's cells into the columns, and joins the versions of a target that say the same.
func (m *matrix) arrange(cells []*cell, says func(*cell) string) [][]*group {
	slots := make([][]*group, len(m.Columns))
	for i, column := range m.Columns {
		for _, same := range groupBy(column.own(cells), says) {
			slots[i] = append(slots[i], &group{cell: same[0], Cells: same, Label: column.label(same)})
		}
	}
	return slots
}

// across joins the cells that say the same, whatever their target.
func (m *matrix) across(cells []*cell, says func(*cell) string) []*group {
	var groups []*group
	for _, same := range groupBy(cells, says) {
		g := &group{cell: same[0], Cells: same}
		g.Members, g.Label = m.who(same)
		groups = append(groups, g)
	}
	return groups
}

// fewNames is as many targets as a reader takes in from a list.
const fewNames = 5

// who names the targets of some cells of one row, with the versions where those are not the column's. Where they
// are many, the label names the few others.
func (m *matrix) who(cells []*cell) (members []*group, label string) {
	var names, others []string
	brief := true
	for _, column := range m.Columns {
		own, name := column.own(cells), column.Name
		if len(own) == 0 {
			others = append(others, name)
			continue
		}
		if versions := column.label(own); versions != "" {
			name, brief = name+" ("+versions+")", false
		}
		members, names = append(members, &group{cell: own[0], Cells: own, Label: name}), append(names, name)
	}
	switch {
	case !brief || len(names) <= fewNames || 2*len(others) > len(names):
		return members, strings.Join(names, ", ")
	case len(others) == 0:
		return members, fmt.Sprintf("all %d targets", len(names))
	}
	return members, "all but " + strings.Join(others, ", ")
}

func (c *column) own(cells []*cell) []*cell {
	return slices.DeleteFunc(slices.Clone(cells), func(other *cell) bool { return other.Target != c.Name })
}

// label lists versions in full: a range would speak for versions that did not run.
func (c *column) label(cells []*cell) string {
	if versions := versionsOf(cells); !slices.Equal(versions, c.Versions) {
		return strings.Join(versions, ", ")
	}
	return ""
}

func versionsOf(cells []*cell) []string {
	versions := make([]string, len(cells))
	for i, c := range cells {
		versions[i] = c.Version
	}
	return versions
}

// groupBy keeps the order in which keys, and the items under each, first come.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	places := map[string]int{}
	for _, item := range items {
		name := key(item)
		if _, known := places[name]; !known {
			places[name] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[name]] = append(groups[places[name]], item)
	}
	return groups
}

// labelled puts the group's label, if it has one, before some words.
func (g *group) labelled(words string) string {
	if g.Label == "" {
		return words
	}
	return g.Label + ": " + words
}

// sameAnswer is the key by which cells are joined. A broker can word one refusal in several ways, so the
// words part only cells that were observed or told nothing.
func sameAnswer(c *cell) string {
	if c.Status == facts.Refused {
		return fmt.Sprint(c.Outcome, c.badged(""))
	}
	return fmt.Sprint(c.Outcome, c.Brief(), c.Guarantee)
}

// Words does not let one cell's reason for a refusal speak for another's.
func (g *group) Words() string {
	if g.Status == facts.Refused && !g.Unanimous() {
		return strings.TrimSpace(g.Code + " (the broker's words vary)")
	}
	return g.cell.Words()
}

// Brief is the badges and the words in one line.
func (g *group) Brief() string { return g.badged(g.Words()) }

// Indexes lists the group's cells for the page's script.
func (g *group) Indexes() string { return indexesOf(g.Cells) }

func indexesOf(cells []*cell) string {
	indexes := make([]string, len(cells))
	for i, c := range cells {
		indexes[i] = strconv.Itoa(c.Index)
	}
	return strings.Join(indexes, " ")
}

// Unanimous says whether all the group's cells give the same answer.
func (g *group) Unanimous() bool {
	return !slices.ContainsFunc(g.Cells, func(c *cell) bool { return c.Brief() != g.cell.Brief() })
}
