package render

import (
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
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
		differences = append(differences, difference{row, m.across(told, sameWords)})
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return a.blur() - b.blur() })
	return inTurns(differences, func(d difference) string { return d.Family })
}

// sameWords joins targets that read alike. Refusals of one kind do so whatever the broker's words.
func sameWords(c *cell) string {
	if c.Status == facts.Refused {
		return sameAnswer(c)
	}
	return c.Brief()
}

// upgrade is a scenario whose versions differ on one target.
type upgrade struct {
	*row
	Target string
	Stages []*group // the versions that agree
}

func (m *matrix) upgrades() []upgrade {
	var upgrades []upgrade
	for _, row := range m.Rows {
		told := slices.DeleteFunc(slices.Clone(row.Cells), func(c *cell) bool { return !c.told() })
		for i, stages := range m.arrange(told, func(c *cell) string { return strconv.Itoa(c.Outcome) }) {
			if len(stages) > 1 {
				upgrades = append(upgrades, upgrade{row, m.Columns[i].Name, stages})
			}
		}
	}
	return upgrades
}

// purpose is the question that a run was made to answer.
type purpose string

const (
	checking  purpose = "baseline" // what changed since the baseline?
	upgrading purpose = "versions" // what changes between versions?
	pricing   purpose = "cost"     // what does each guarantee cost?
	breaking  purpose = "faults"   // what do faults do?
	comparing purpose = "targets"  // where do the targets differ?
)

// Purpose reads the question from what the report has.
func (m *matrix) Purpose() purpose {
	faulted := func(r *row) bool { return slices.Contains(r.Tags, "fault") || slices.Contains(r.Tags, "cluster") }
	switch {
	case m.Review != nil && m.Review.Baseline != "":
		return checking
	case slices.ContainsFunc(m.Columns, func(c *column) bool { return len(c.Versions) > 1 }):
		return upgrading
	case len(m.Rows) == 0:
	case every(m.Rows, (*row).Timed):
		return pricing
	case every(m.Rows, func(r *row) bool { return faulted(r) || r.Timed() }):
		return breaking
	}
	return comparing
}

// blur counts what keeps a difference from being taken in at a glance.
func (d difference) blur() int {
	blur := 0
	for _, flaw := range []bool{
		len(d.DiffersIn) == 0,
		len(d.Sides) == 1 || len(d.Sides) > 3,
		len(d.Trials) == 0, // then few people have asked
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
