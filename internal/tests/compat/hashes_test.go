package compat

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// withdrawn has the cells that the catalogue has dropped since the latest release, as the changelog says.
var withdrawn = map[string][]string{
	"cost-of-syncing":  {"rabbitmq-classic", "rabbitmq-stream"},
	"power-cut-synced": {"rabbitmq-classic", "rabbitmq-stream"},
}

// later has a target of every kind, and one of none.
var later = drivers.Broker{Name: "later", Targets: []drivers.Target{
	{Name: "later-all", Traits: drivers.Keeps | drivers.Competing | drivers.Replicated | drivers.Log}, {Name: "later-none"},
}}

func selected(t *testing.T, brokers []drivers.Broker, names ...string) map[string]*scenario.Scenario {
	t.Helper()
	byID := map[string]*scenario.Scenario{}
	for _, s := range testkit.Must(testkit.Must(catalogue.Open(brokers))(t).Select(catalogue.Selection{Names: names, All: true}))(t) {
		byID[s.ID] = s
	}
	return byID
}

// edited goes by what the release saved: in a baseline the hash of the whole file, and in a history that of its steps.
func edited(then, now *scenario.Scenario, target string) bool {
	return !slices.Contains(now.HashesFor(target), then.Hash) ||
		!slices.Contains(now.HistoryHashesFor(target), then.Written.Unobserved().Hash())
}

func TestTheCatalogueAsksEachTargetWhatTheReleaseDid(t *testing.T) {
	dir := unpack(t, releases[len(releases)-1])
	released := selected(t, brokers(), filepath.Join(dir, "scenarios"))
	for _, s := range testkit.Must(report.Read(filepath.Join(dir, "reports/baseline.json")))(t).Scenarios {
		if got := released[s.ID].Hash; got != s.Hash {
			t.Errorf("the unchanged file of %s hashes to %s, and did to %s", s.ID, got, s.Hash)
		}
	}
	for name, program := range map[string]roster.Roster{"with a later broker": append(brokers(), later), "with one broker": brokers()[:1]} {
		today, first := selected(t, program), lists.Common(program.Targets(), roster.First.Targets())
		for id, then := range released {
			var targets []string
			now := today[id]
			if now != nil {
				targets = lists.Common(first, now.Targets)
			}
			if want := lists.Without(lists.Common(first, then.Targets), withdrawn[id]); !slices.Equal(targets, want) {
				t.Errorf("%s, %s runs on %v, and did on %v", name, id, targets, want)
			}
			for _, target := range targets {
				if reason := now.Skips[target]; reason != "" {
					t.Errorf("%s, %s is skipped on %s: %s", name, id, target, reason)
				}
				if edited(then, now, target) {
					t.Errorf("%s, a released baseline or history would show %s as edited on %s", name, id, target)
				}
			}
		}
	}
}

func TestAUserCanAddALaterBrokerToAReleasedFile(t *testing.T) {
	dir, tried := unpack(t, releases[len(releases)-1]), 0
	program := append(brokers(), later)
	for id, then := range selected(t, program, filepath.Join(dir, "scenarios")) {
		if !slices.Contains(then.Targets, "later-none") || then.Parameters != nil {
			continue
		}
		text := strings.Replace(then.Text, "\nsteps:\n", "\nsteps:\n  - queue: {name: its-own, only: later-none, native: {later: {x: 1}}}\n", 1)
		now, err := scenario.Parse(then.Path, []byte(text), program)
		if err != nil && len(then.Skips) > 0 {
			continue // once it is asked, the later target needs its own form of the file's other steps
		}
		testkit.Check(t, err)
		tried++
		for _, target := range lists.Common(then.Targets, roster.First.Targets()) {
			if edited(then, now, target) {
				t.Errorf("%s is edited on %s", id, target)
			}
		}
		if slices.Contains(now.HashesFor("later-none"), then.Hash) {
			t.Errorf("%s is not edited on the target that gained a step", id)
		}
	}
	if tried < 50 {
		t.Errorf("only %d files were tried", tried)
	}
}

func TestTheFirstTargetsKeepTheirTraits(t *testing.T) {
	for _, trait := range roster.Traits {
		if diff := cmp.Diff(roster.First.Meant(trait), roster.Roster(brokers()[:2]).Meant(trait)); diff != "" {
			t.Errorf("%s (-first +drivers):\n%s", trait, diff)
		}
	}
}
