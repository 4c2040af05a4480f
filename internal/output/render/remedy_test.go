package render

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestTheWarningOfAKillLeadsToThePowerCut(t *testing.T) {
	r := &report.Report{Format: report.Format, Scenarios: []report.Scenario{
		{ID: "kill"}, {ID: "leader", Tags: []string{"cluster"}}, {ID: "power-cut"}, {ID: "power-cut-all-three"},
	}}
	for _, c := range [][2]string{{"kill", "a"}, {"kill", "b"}, {"leader", "a"}, {"power-cut", "a"}, {"power-cut-all-three", "a"}} {
		result := report.Result{Scenario: c[0], Target: c[1], Version: "1.0.0", Status: facts.Observed}
		if c[0] == "kill" || c[0] == "leader" {
			result.Untested = []string{report.PowerCut}
		}
		r.Results = append(r.Results, result)
	}
	cells, got := newPageData(newMatrix(r)).Cells, []string{}
	for _, c := range cells {
		for _, to := range c.Relations {
			got = append(got, c.Anchor+" "+to.Kind+" "+cells[to.Cell].Anchor)
		}
		if slices.Contains(c.Caveats, report.AskAboutPower) {
			got = append(got, c.Anchor+" names the command")
		}
	}
	want := []string{"kill/a/1.0.0 power power-cut/a/1.0.0", "kill/b/1.0.0 names the command", "leader/a/1.0.0 power power-cut-all-three/a/1.0.0"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
