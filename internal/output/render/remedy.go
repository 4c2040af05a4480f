package render

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// relation leads from a cell to one of a scenario that its own fixes, that fixes its own, or that asks about a power cut.
type relation struct {
	Kind string `json:"kind"`
	Cell int    `json:"cell"` // an index
}

// The kinds of relation.
const (
	remedy  = "remedy"  // this cell fell into the trap, and that one did not
	trap    = "trap"    // the reverse
	related = "related" // a scenario lacks harm_if, so nobody can say
	power   = "power"   // this cell killed a node, and that one cut the power
)

// relations returns them by cell. Only cells of one target are related, and a pair that shows no remedy is not.
func (m *matrix) relations() map[*cell][]relation {
	rows, all := map[string]*row{}, map[*cell][]relation{}
	for _, r := range m.Rows {
		rows[r.ID] = r
	}
	for _, fixing := range m.Rows {
		trapped := rows[fixing.Fixes]
		if trapped == nil {
			continue
		}
		judged := fixing.judgesHarm() && trapped.judgesHarm()
		for _, c := range trapped.Cells {
			switch fix := fixing.beside(c); {
			case fix == nil:
			case !judged:
				all[c], all[fix] = append(all[c], relation{related, fix.Index}), append(all[fix], relation{related, c.Index})
			case c.Harm != nil && *c.Harm && fix.Harm != nil && !*fix.Harm && !fix.Unstable:
				all[c], all[fix] = append(all[c], relation{remedy, fix.Index}), append(all[fix], relation{trap, c.Index})
			}
		}
	}
	for _, r := range m.Rows {
		for _, c := range r.Cells {
			if !slices.Contains(c.Untested, report.PowerCut) {
				continue
			}
			if cut := rows[report.PowerCutScenario(r.Scenario, m.Scenarios)].beside(c); cut != nil {
				all[c] = append(all[c], relation{power, cut.Index})
			}
		}
	}
	return all
}

// beside returns the row's cell of the same target and version as another, or nil. The row may be nil.
func (r *row) beside(other *cell) *cell {
	if r == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Cells, func(c *cell) bool { return c.Target == other.Target && c.Version == other.Version }); i >= 0 {
		return r.Cells[i]
	}
	return nil
}

func (r *row) judgesHarm() bool {
	return slices.ContainsFunc(r.Cells, func(c *cell) bool { return c.Harm != nil })
}
