package decide

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

var twoTargets = []drivers.Broker{{Name: "example", Targets: []drivers.Target{{Name: "a"}, {Name: "b"}}}}

// against reads needs as decide --report does.
func against(r *report.Report, list string, now ...*scenario.Scenario) (*Needs, error) {
	return ParseNeeds("needs.yaml", []byte("format: 1\ntitle: T\nneeds:\n"+list), NewVocabulary(r, now, twoTargets))
}

func TestACellFromBeforeAnEditIsNoEvidence(t *testing.T) {
	r := &report.Report{
		Scenarios: []report.Scenario{{ID: "crash", Hash: "steps+files"}},
		Results:   []report.Result{cell("true", "crash", "a"), cell("true", "crash", "b")},
	}
	for name, c := range map[string]struct {
		now  scenario.Scenario
		want []Outcome
	}{
		"the same":              {scenario.Scenario{ID: "crash", Hash: "steps+files", Targets: []string{"a", "b"}}, []Outcome{Fits, Fits}},
		"other steps":           {scenario.Scenario{ID: "crash", Hash: "other+files", Targets: []string{"a", "b"}}, []Outcome{Unknown, Unknown}},
		"another topology":      {scenario.Scenario{ID: "crash", Hash: "steps+other", Targets: []string{"a", "b"}}, []Outcome{Unknown, Unknown}},
		"a target fewer":        {scenario.Scenario{ID: "crash", Hash: "steps+files", Targets: []string{"a"}}, []Outcome{Fits, Unknown}},
		"its file is not named": {scenario.Scenario{ID: "unrelated"}, []Outcome{Fits, Fits}},
	} {
		needs, err := against(r, "- {name: N, level: must, scenario: crash, that: lost == 0}", &c.now)
		if err != nil {
			t.Fatal(err)
		}
		d := Judge(needs, r, "")
		if diff := cmp.Diff(c.want, []Outcome{d.Targets[0].Outcome, d.Targets[1].Outcome}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		edited := slices.Contains(c.want, Unknown)
		if (d.Outdated() != nil) != edited || len(d.NotRun) > 0 {
			t.Errorf("%s: the error is %v, and %v did not run", name, d.Outdated(), d.NotRun)
		}
		for form, text := range forPeople(t, d) {
			if strings.Contains(text, "has been edited since") != edited || strings.Contains(text, "lacks") {
				t.Errorf("%s, %s:\n%s", name, form, text)
			}
		}
	}
}

func TestANeedThatCannotDependOnTheBrokerIsAMistake(t *testing.T) {
	listed, worded := cell("true", "crash", "a"), cell("true", "crash", "b")
	listed.Facts = map[string]any{"rescued": []any{}, "code": "406", "waiting": 1, "spread": "random"}
	worded.Facts = map[string]any{"rescued": []any{3}, "code": "", "waiting": "about half", "spread": "copies"}
	for that, want := range map[string]string{
		`rescued != 0`:                      "needs.yaml:4:49: in crash, a list ([]) is compared with a number (0)",
		`code != 406`:                       "is compared with a number (406)",
		`spread != 1`:                       `text ("random") is compared with a number (1)`,
		`rescued > 0`:                       "list > int",
		`target != "c"`:                     `no target "c"`,
		`target != "example"`:               `no target "example"`,
		`waiting == 1 && len(rescued) == 0`: "",
	} {
		_, err := against(&report.Report{Results: []report.Result{listed, worded}}, "- {name: N, level: must, scenario: crash, that: "+that+"}")
		if (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", that, err, want)
		}
	}
}

func TestTheAppendixHasEachCellWithItsOwnSettings(t *testing.T) {
	failed, remedy, price := cell("false", "crash", "t"), cell("true", "poison", "t"), cell("true", "reject", "t")
	remedy.Settings = map[string]string{"sync": "always"}
	d := Judge(parse(t, mendable), &report.Report{
		Targets: []report.Target{{Name: "t", Broker: "example"}},
		Servers: []report.Server{
			{Broker: "example", Version: "1.0.0", Settings: map[string]string{"log": "quiet", "sync": "always"}},
			{Broker: "example", Version: "1.0.0", Settings: map[string]string{"log": "quiet"}},
		},
		Results: []report.Result{failed, remedy, price},
	}, "")
	got := map[string][]string{}
	for _, x := range d.appendix() {
		for _, c := range x.Cells {
			got[x.ID] = c.Calls
		}
	}
	want := map[string][]string{
		"crash": {"server: log = quiet"}, "poison": {"server: log = quiet", "server: sync = always"}, "reject": {"server: log = quiet"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
