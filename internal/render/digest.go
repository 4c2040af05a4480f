package render

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/facts"
)

// difference is a row that differs, with the targets that give the same answer joined into sides.
type difference struct {
	*row
	Sides []*group
}

// differences puts the plainest contrasts first, as the page's first screen has room for only a few.
func (m *matrix) differences() []difference {
	var differences []difference
	for _, row := range m.differing() {
		told := slices.DeleteFunc(slices.Clone(row.Cells), func(c *cell) bool { return !c.told() })
		differences = append(differences, difference{row, m.across(told, (*cell).Brief)})
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return a.blur() - b.blur() })
	return inTurns(differences, func(d difference) string { return d.Family })
}

// blur counts what keeps a difference from being taken in at a glance.
func (d difference) blur() int {
	blur := 0
	for _, flaw := range []bool{
		len(d.DiffersIn) == 0,
		len(d.Sides) == 1 || len(d.Sides) > 3,
		len(d.Beliefs) == 0, // then few people have asked
		slices.ContainsFunc(d.Slots, func(slot []*group) bool { return len(slot) == 0 }),
		slices.ContainsFunc(d.Cells, func(c *cell) bool { return c.Status != facts.Observed }),
	} {
		if flaw {
			blur++
		}
	}
	return blur
}

// inTurns takes the first item of each family, then the second of each, and so on.
func inTurns[T any](items []T, family func(T) string) []T {
	families := groupBy(items, family)
	mixed := make([]T, 0, len(items))
	for turn := 0; len(mixed) < len(items); turn++ {
		for _, members := range families {
			if turn < len(members) {
				mixed = append(mixed, members[turn])
			}
		}
	}
	return mixed
}
