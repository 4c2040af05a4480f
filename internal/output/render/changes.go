package render

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Changes prints what a run has changed in a report, and one line that begins with the cause of the run and
// ends with the tally of the whole report. before has the cells as they were; one that the report lacks is gone.
func Changes(w io.Writer, cause string, before []report.Result, r *report.Report) {
	earlier := map[string]*report.Result{}
	for i := range before {
		earlier[before[i].Anchor()] = &before[i]
	}
	m, changed := newMatrix(r), 0
	for _, c := range m.Cells {
		was := earlier[c.Anchor()]
		delete(earlier, c.Anchor())
		if was != nil && c.repeats(was) {
			continue
		}
		changed++
		fmt.Fprintln(w, Plain(c.name()+": "+c.Brief()))
		for _, line := range c.since(was) {
			fmt.Fprintln(w, "    "+Plain(line))
		}
	}
	for _, was := range before {
		if earlier[was.Anchor()] != nil {
			changed++
			fmt.Fprintln(w, Plain(cellName(was.Scenario, was.Target, was.Version))+": no longer runs")
		}
	}
	what := "nothing"
	if changed > 0 {
		what = Count(changed, "cell")
	}
	fmt.Fprintf(w, "%s: %s changed. %s\n", Plain(cause), what, m.Tally())
}

func (c *cell) repeats(was *report.Result) bool {
	return c.Agrees(was) && c.Unstable == was.Unstable && c.Verdict == was.Verdict && c.Answer == was.Answer
}

// since sets old beside new, and then says what is wrong with the cell now. was is nil for a new cell.
func (c *cell) since(was *report.Result) (lines []string) {
	add := func(name string, old, now any) {
		lines = append(lines, fmt.Sprintf("%s: was %s, now %s", name, old, now))
	}
	switch {
	case was == nil:
	case was.Status != c.Status:
		add("status", was.Status, c.Status)
	default:
		both := maps.Collect(maps.All(was.Facts))
		maps.Copy(both, c.Facts)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			old, had := was.Facts[name]
			if now, has := c.Facts[name]; had != has || !facts.Equal(old, now) {
				add(name, factOrNone(old, had), factOrNone(now, has))
			}
		}
	}
	if was != nil && was.Verdict != c.Verdict {
		add("verdict", was.Verdict, c.Verdict)
	}
	for _, p := range c.problems() {
		if p.Severity != remark && !slices.Equal(p.Lines, []string{c.Words()}) {
			lines = append(lines, p.Lines...)
		}
	}
	return lines
}

func factOrNone(value facts.Value, taken bool) string {
	if !taken {
		return "not taken"
	}
	return facts.Format(value)
}
