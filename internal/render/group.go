package render

import (
	"slices"
	"strings"
)

// group is cells of one row that say the same. The first speaks for all.
type group struct {
	*cell
	Cells []*cell
	Label string // tells them from the others; empty where there is no need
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
		groups = append(groups, &group{cell: same[0], Cells: same, Label: m.who(same)})
	}
	return groups
}

// who names the targets of some cells of one row, with the versions where those are not the column's.
func (m *matrix) who(cells []*cell) string {
	var names []string
	for _, column := range m.Columns {
		switch own := column.own(cells); {
		case len(own) == 0:
		case column.label(own) == "":
			names = append(names, column.Name)
		default:
			names = append(names, column.Name+" ("+column.label(own)+")")
		}
	}
	return strings.Join(names, ", ")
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

// Unanimous says whether all the group's cells give the same answer.
func (g *group) Unanimous() bool {
	return !slices.ContainsFunc(g.Cells, func(c *cell) bool { return c.Brief() != g.Brief() })
}
