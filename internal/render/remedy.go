package render

import "slices"

// relation leads from a cell to one of a scenario that its own fixes, or that fixes its own.
type relation struct {
	Kind string `json:"kind"`
	Cell int    `json:"cell"` // an index
}

// The kinds of relation.
const (
	remedy  = "remedy"  // this cell fell into the trap, and that one did not
	trap    = "trap"    // the reverse
	related = "related" // a scenario lacks harm_if, so nobody can say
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
			i := slices.IndexFunc(fixing.Cells, func(fix *cell) bool { return fix.Target == c.Target && fix.Version == c.Version })
			if i < 0 {
				continue
			}
			switch fix := fixing.Cells[i]; {
			case !judged:
				all[c], all[fix] = append(all[c], relation{related, fix.Index}), append(all[fix], relation{related, c.Index})
			case c.Harm != nil && *c.Harm && fix.Harm != nil && !*fix.Harm && !fix.Unstable:
				all[c], all[fix] = append(all[c], relation{remedy, fix.Index}), append(all[fix], relation{trap, c.Index})
			}
		}
	}
	return all
}

func (r *row) judgesHarm() bool {
	return slices.ContainsFunc(r.Cells, func(c *cell) bool { return c.Harm != nil })
}
