package judging_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

func TestABeliefOverFiguresNeedsEveryRoundToAgree(t *testing.T) {
	s := mustParse(t, scenariotest.File("", `rounds: 3
measure: {took: 1, delay: "{p50: 1}", unread: 1}
beliefs: [{says: slow, holds_if: took * delay.p50 > total}]
`))
	for name, c := range map[string]struct {
		took, p50 []float64 // the median is in the middle
		want      judging.Ruling
	}{
		"above in each":   {[]float64{3, 4, 5}, []float64{1, 1, 1}, judging.Ruling{Holds: new(true)}},
		"below in each":   {[]float64{0.5, 1, 1.5}, []float64{1, 1, 1}, judging.Ruling{Holds: new(false)}},
		"one round below": {[]float64{1, 4, 5}, []float64{1, 1, 1}, judging.Ruling{Split: true}},
		"one part above":  {[]float64{1, 1, 1}, []float64{1, 1, 9}, judging.Ruling{Split: true}},
	} {
		c.want.Says = "slow"
		c.want.Figures = map[string]facts.Value{"took": c.took[1], "delay": map[string]facts.Value{"p50": c.p50[1]}}
		seen := observed(1, 2)
		seen.Figures = map[string]facts.Value{"took": c.took[1], "delay": c.want.Figures["delay"], "unread": 1}
		seen.Rounds = map[string][]float64{"took": c.took, "delay.p50": c.p50}
		if diff := cmp.Diff([]judging.Ruling{c.want}, s.Judge("nats-core", "2.11.0", seen).Beliefs); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
