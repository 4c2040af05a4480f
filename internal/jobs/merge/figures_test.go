package merge

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestARulingOnFiguresIsNoChange(t *testing.T) {
	measured := func(ratio float64) report.Result {
		figures := map[string]facts.Value{"ratio": ratio}
		return report.Result{
			Scenario: "price", Target: "a", Version: "1.0.0", Status: facts.Observed, Figures: figures,
			Judgement: judging.Judgement{Beliefs: []judging.Ruling{{Says: "faster", Holds: new(ratio > 1), Figures: figures}}},
		}
	}
	slow, fast := measured(0.5), measured(1.5)
	if differences := diff.Between(slow, fast); len(differences) > 0 {
		t.Errorf("diff found %v", differences)
	}
	if Repeats([]report.Result{slow, fast}).Unstable {
		t.Error("the repeats are unstable")
	}
	baseline, err := diff.Baseline(&report.Report{Results: []report.Result{fast}})
	if err != nil {
		t.Fatal(err)
	}
	if kept := baseline.Results[0]; len(kept.Beliefs)+len(kept.Figures) > 0 {
		t.Errorf("the baseline kept %v and %v", kept.Beliefs, kept.Figures)
	}
}
