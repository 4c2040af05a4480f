package decide

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// exhibit is the raw evidence from one scenario.
type exhibit struct {
	report.Scenario
	Conditions []numberedCondition
	Cells      []exhibitCell
	Absence    string // why there may be no cell
}

type numberedCondition struct {
	Condition
	Number int // of its need
}

// exhibitCell is the raw evidence from one scenario on one option.
type exhibitCell struct {
	Option  Option
	Anchor  string
	Link    string
	Result  *report.Result
	Seen    string   // the facts that the conditions read, or how the cell ended
	Calls   []string // and the server's settings
	Notes   []string
	History []string
}

func (d *Decision) appendix() (exhibits []exhibit) {
	for _, id := range d.Scenarios() {
		x := exhibit{Scenario: scenarioIn(d.report, id), Absence: "The report lacks this scenario."}
		if slices.Contains(d.Edited, id) {
			x.Absence = "This scenario has been edited since it ran."
		} else if slices.ContainsFunc(d.report.Results, func(cell report.Result) bool { return cell.Scenario == id }) {
			x.Absence = "This scenario ran on none of these options."
		}
		for i, need := range d.List {
			for _, condition := range need.AnyOf {
				if condition.Scenario == id {
					x.Conditions = append(x.Conditions, numberedCondition{condition, i + 1})
				}
			}
		}
		for _, option := range d.Targets {
			if option.cells[id] != nil {
				x.Cells = append(x.Cells, d.exhibitCell(option, id))
			}
		}
		exhibits = append(exhibits, x)
	}
	return exhibits
}

func (d *Decision) exhibitCell(option Option, id string) exhibitCell {
	cited := Evidence{cell: option.cells[id]} // no condition is judged on a remedy or a price
	cited.quote()
	cited.cite(d.report, d.page)
	read := map[string]facts.Value{}
	for _, ruling := range option.Needs {
		for _, evidence := range keep(ruling.Evidence, func(e Evidence) bool { return e.Scenario == id }) {
			cited = evidence // all that cite the cell have the same calls, but each reads its own facts
			maps.Copy(read, evidence.Facts)
		}
	}
	c := exhibitCell{Option: option, Anchor: cited.Anchor(), Link: cited.Link, Result: cited.cell, Seen: valuesOf(read), Notes: cited.Notes}
	if c.Seen == "" {
		c.Seen = cmp.Or(cited.Why, cited.Answer)
	}
	for _, call := range cited.Calls {
		c.Calls = append(c.Calls, strings.TrimSpace(call.Name+" "+call.Arguments))
	}
	if raw := cited.cell.Evidence; raw != nil {
		if raw.CallsLeftOut > 0 {
			c.Calls = append(c.Calls, "… and "+render.Count(raw.CallsLeftOut, "more call"))
		}
		c.History = historyLines(raw.History)
	}
	for _, name := range slices.Sorted(maps.Keys(cited.Settings)) {
		c.Calls = append(c.Calls, "server: "+name+" = "+cited.Settings[name])
	}
	return c
}

func historyLines(history []report.Line) (lines []string) {
	for _, line := range history {
		if line.LeftOut > 0 {
			lines = append(lines, fmt.Sprintf("%10s  %s left out", "…", render.Count(line.LeftOut, "event")))
		}
		lines = append(lines, fmt.Sprintf("%8.3f s  %s", line.At/1000, line.Text))
	}
	return lines
}

// Facts lists all that the cell observed, not only what a condition reads.
func (c exhibitCell) Facts() string { return valuesOf(c.Result.Facts) }

// Figures lists what the cell measured, rounded so that no float shows its last bits. No condition can read them.
func (c exhibitCell) Figures() string {
	figures := maps.Clone(c.Result.Figures)
	for name, value := range figures {
		if number, ok := value.(float64); ok && math.Abs(number) >= 1 {
			figures[name] = math.Round(number*100) / 100
		}
	}
	return valuesOf(figures)
}
