package decide

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestUnsupportedMeansWhatTheNeedSaysAndChangesNoOtherCell(t *testing.T) {
	for _, policy := range []Outcome{Fits, Unknown, Fails} {
		for _, need := range []string{
			"scenario: crash, that: lost == 0, unsupported: %s",
			"unsupported: %s, any_of: [{scenario: crash, that: lost == 0}]",
			"unsupported: fits, any_of: [{scenario: crash, that: lost == 0, unsupported: %s}]",
		} {
			needs := parse(t, "- {name: N, level: must, "+fmt.Sprintf(need, policy)+"}")
			for kind, test := range cells {
				want, onTrust := test.want, false
				if kind == "unsupported" {
					want, onTrust = policy, policy != Fails
				}
				if got := judged(needs, cell(kind, "crash", "t"))[0].Needs[0]; got.Outcome != want || got.TeamsWord() != onTrust {
					t.Errorf("%s under %s with %s: got %+v, want %s", kind, need, policy, got, want)
				}
			}
		}
	}
	needs := parse(t, "- {name: N, level: must, scenario: crash, that: lost == 0, unsupported: fits}")
	if got := judged(needs, report.Result{Scenario: "crash", Target: "t", Status: facts.Unsupported, Unstable: true})[0]; got.Outcome != Unknown {
		t.Errorf("a cell that was unsupported in only some repeats gave %+v", got)
	}
}

func TestWhatWasSeenIsCitedBeforeTheTeamsWord(t *testing.T) {
	needs := parse(t, "- {name: N, level: must, unsupported: fits, any_of: [{scenario: crash, that: lost == 0}, {scenario: poison, that: lost == 0}]}")
	if got := judged(needs, cell("unsupported", "crash", "t"), cell("emulated", "poison", "t"))[0].Needs[0]; got.Evidence[0].Scenario != "poison" || got.TeamsWord() {
		t.Errorf("got %+v", got)
	}
}

func TestTheClosestRulingCounts(t *testing.T) {
	needs := parse(t, `- name: N
  level: must
  rulings:
    example: {outcome: fits, because: broker}
    example 2.0.0: {outcome: unknown, because: broker at a version}
    b: {outcome: fails, because: target}
    b 3.0.0: {outcome: fits, because: target at a version}`)
	r := &report.Report{Targets: []report.Target{{Name: "a", Broker: "example"}, {Name: "b", Broker: "example"}, {Name: "c", Broker: "other"}}}
	for _, option := range [][2]string{{"a", "1.0.0"}, {"a", "2.0.0"}, {"b", "2.0.0"}, {"b", "3.0.0"}, {"c", "1.0.0"}} {
		r.Results = append(r.Results, report.Result{Scenario: "crash", Target: option[0], Version: option[1], Status: facts.Observed})
	}
	got := map[string]string{}
	for _, option := range Judge(needs, r, "").Targets {
		got[option.Name()] = fmt.Sprint(option.Outcome, ", ", option.Needs[0].TeamsWord(), ": ", option.Needs[0].Evidence[0].Why)
	}
	if d := cmp.Diff(map[string]string{
		"a 1.0.0": "fits, true: broker",
		"a 2.0.0": "unknown, true: broker at a version",
		"b 2.0.0": "fails, true: target",
		"b 3.0.0": "fits, true: target at a version",
		"c 1.0.0": "unknown, false: the team has given no ruling on this option",
	}, got); d != "" {
		t.Error(d)
	}
}
