package decide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/fingerprint"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Vocabulary is what a needs file may name.
type Vocabulary struct {
	Facts   map[string][]string // by scenario; nil for one of which only the id is known
	Targets []string            // of targets and of brokers
	Brokers []string            // those of Targets that name only a broker

	scenarios map[string]*scenario.Scenario // as they are now, by id
	program   roster.Roster
	report    *report.Report // or nil
}

// NewVocabulary gathers what a report, some scenarios or the program's brokers know. A fact that only
// the scenario has is null in the report, and leaves a need unknown. Of two scenarios with one id, the later counts.
func NewVocabulary(r *report.Report, scenarios []*scenario.Scenario, brokers roster.Roster) Vocabulary {
	known := Vocabulary{Facts: map[string][]string{}, Targets: brokers.Names(), scenarios: map[string]*scenario.Scenario{}, report: r, program: brokers}
	for _, s := range scenarios {
		known.Facts[s.ID], known.scenarios[s.ID] = factsOf(s), s
	}
	targets := slices.Clone(r.Targets)
	for _, broker := range brokers {
		for _, target := range broker.Targets {
			targets = append(targets, report.Target{Name: target.Name, Broker: broker.Name})
		}
	}
	for _, target := range targets {
		known.Targets = lists.Including(known.Targets, target.Name, target.Broker)
		if !slices.ContainsFunc(targets, func(t report.Target) bool { return t.Name == target.Broker }) {
			known.Brokers = lists.Including(known.Brokers, target.Broker)
		}
	}
	for _, cell := range r.Results {
		names := known.Facts[cell.Scenario]
		if cell.Status == facts.Observed { // another may have stopped before it had them all
			names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(cell.Facts)))))
		}
		known.Facts[cell.Scenario], known.Targets = names, lists.Including(known.Targets, cell.Target)
	}
	return known
}

// outdated reports whether a report's cell answers another question than its scenario asks now.
func (v Vocabulary) outdated(cell report.Result, r *report.Report) bool {
	now, then := v.scenarios[cell.Scenario], scenarioIn(r, cell.Scenario)
	if now == nil {
		return false
	}
	dropped := slices.Contains(v.program.Targets(), cell.Target) && !slices.Contains(now.Targets, cell.Target)
	return dropped || then.Hash != "" && !fingerprint.Same(cell.HashesWith(then.Hash), now.HashesFor(cell.Target))
}

// notAsked lists the titles of the program's brokers that could run some of these scenarios, and are not in a report.
func (v Vocabulary) notAsked(ids []string, r *report.Report) (titles []string) {
	for _, broker := range v.program {
		own := roster.Roster{broker}.Targets()
		could := slices.ContainsFunc(ids, func(id string) bool {
			return v.scenarios[id] != nil && len(lists.Common(own, v.scenarios[id].Targets)) > 0
		})
		if could && !slices.ContainsFunc(r.Results, func(cell report.Result) bool { return slices.Contains(own, cell.Target) }) {
			titles = append(titles, cmp.Or(broker.Title, broker.Name))
		}
	}
	return titles
}

// casesOf lists the facts that a scenario is expected to have, and those that it has in a report, which may be nil.
func (v Vocabulary) casesOf(id string, r *report.Report) (cases []expression.Case) {
	if s := v.scenarios[id]; s != nil {
		cases = s.Expected()
	}
	if r == nil {
		return cases
	}
	for _, cell := range r.Results {
		if cell.Scenario == id && cell.Status == facts.Observed && !v.outdated(cell, r) {
			cases = append(cases, expression.Case{Target: cell.Target, Version: cell.Version, Facts: cell.Facts})
		}
	}
	return cases
}

func factsOf(s *scenario.Scenario) []string {
	taken := slices.Clone(s.Observe)
	for _, step := range s.Steps {
		if record, ok := step.Do.(scenario.Record); ok && step.Word == "record" { // a measure step takes figures
			taken = append(taken, record.Facts...)
		}
	}
	names := make([]string, len(taken))
	for i, fact := range taken {
		names[i] = fact.Name
	}
	return names
}
