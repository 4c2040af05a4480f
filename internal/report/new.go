package report

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// NewScenario describes a scenario for a report.
func NewScenario(s *scenario.Scenario) Scenario {
	return Scenario{
		ID: s.ID, Hash: s.Hash, Title: s.Title, Question: s.Question, Family: s.Family, FamilyTitle: s.FamilyTitle,
		Tags: s.Tags, Fixes: s.Fixes, Sources: s.Sources, Text: s.Text,
	}
}

// NewResult judges an observation, and keeps bounded evidence of it, so that the history can be freed.
// The caller sets Launcher, Command and Settings.
func NewResult(s *scenario.Scenario, target, version string, seen facts.Observation) Result {
	recipes := distinct(seen.Emulated)
	return Result{
		Scenario: s.ID, Target: target, Version: version, Parameters: s.Parameters.Values(),
		Status: seen.Status, Code: seen.Code, Reason: seen.Reason,
		Emulated: len(recipes) > 0, Recipes: recipes, Within: timeLimits(s, target, seen.Status),
		Facts: seen.Facts, Figures: seen.Figures, Rounds: finiteRounds(seen.Rounds),
		Judgement: s.Judge(target, version, seen),
		Guarantee: s.Guarantees[target], Reruns: seen.Reruns,
		Seconds:  seen.Took.Round(time.Millisecond).Seconds(),
		Evidence: newEvidence(s, seen),
	}
}

// timeLimits lists each within of a scenario: what did not happen in that time might yet have happened later.
func timeLimits(s *scenario.Scenario, target string, status facts.Status) []string {
	var limits []string
	for _, step := range s.StepsFor(target) {
		var limit time.Duration
		switch do := step.Do.(type) {
		case scenario.Await:
			limit = do.Within
		case scenario.API:
			limit = do.Within
		}
		if limit > 0 && status == facts.Observed {
			limits = append(limits, limit.String())
		}
	}
	return distinct(limits)
}

// finiteRounds leaves out a figure that could not be worked out in some round: JSON has no such number.
func finiteRounds(rounds map[string][]float64) map[string][]float64 {
	finite := maps.Clone(rounds)
	maps.DeleteFunc(finite, func(_ string, values []float64) bool {
		return slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	})
	return finite
}
