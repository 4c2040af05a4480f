package scenario

import (
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Verdict is how a cell stands to the scenario's expectations.
type Verdict string

// The verdicts. A cell that is error, inconclusive or skipped has NoExpectation, unless it had
// recorded an unexpected fact when its time ran out.
const (
	AsExpected    Verdict = "as-expected"
	Unexpected    Verdict = "unexpected"
	NoExpectation Verdict = "no-expectation"
)

// Judgement is what a scenario makes of an observation.
type Judgement struct {
	Verdict Verdict  `json:"verdict"`
	Answer  string   `json:"answer,omitempty"` // one line, in words
	Checks  []Check  `json:"checks,omitempty"`
	Because []string `json:"because,omitempty"` // of the expect entries that apply
	Beliefs []Ruling `json:"beliefs"`
	Harm    *bool    `json:"harm,omitempty"` // by harm_if; nil where that is absent or cannot be judged
}

// Check is one expected value beside the observed one.
type Check struct {
	Fact     string      `json:"fact"` // or "status", or "refusal code"
	Expected facts.Value `json:"expected"`
	Observed facts.Value `json:"observed"`
	Met      bool        `json:"met"`
}

// Judge sets an observation beside the expectations and beliefs for a target and version.
func (s *Scenario) Judge(target, version string, seen facts.Observation) Judgement {
	all := seen.Facts
	seen, varies := s.SetChanceAside(target, version, seen)
	judgement := Judgement{Verdict: NoExpectation, Beliefs: s.rule(target, version, seen)}
	answer := ""
	for _, e := range s.expect {
		if !e.include(target, version) {
			continue
		}
		e.facts = slices.DeleteFunc(slices.Clone(e.facts), func(fact expected) bool { return slices.Contains(varies, fact.name) })
		if !seen.Status.Told() {
			judgement.Checks = append(judgement.Checks, e.missedEarly(seen)...)
			continue
		}
		judgement.Verdict = AsExpected
		judgement.Because = including(judgement.Because, e.because)
		for _, check := range e.checks(seen) {
			if !slices.ContainsFunc(judgement.Checks, check.repeats) {
				judgement.Checks = append(judgement.Checks, check)
			}
		}
		if e.answer != "" {
			answer = e.answer
		}
	}
	if slices.ContainsFunc(judgement.Checks, func(check Check) bool { return !check.Met }) {
		// An entry's words describe what was expected, which did not happen.
		judgement.Verdict, answer = Unexpected, ""
	}
	if s.harmIf != nil && seen.Status == facts.Observed {
		// To have escaped by chance says nothing.
		if harm := s.harmIf.Judge(all, target, version); harm != nil && (*harm || len(lists.Common(s.harmIf.Reads, varies)) == 0) {
			judgement.Harm = harm
		}
	}
	judgement.Answer = s.answerFor(answer, seen)
	return judgement
}

// SetChanceAside makes figures of the facts that are chance in a cell, and names them.
func (s *Scenario) SetChanceAside(target, version string, seen facts.Observation) (_ facts.Observation, varies []string) {
	for _, e := range s.expect {
		if len(e.varies) > 0 && e.include(target, version) {
			varies = including(varies, e.varies...)
		}
	}
	if varies == nil {
		return seen, nil
	}
	figures := map[string]facts.Value{}
	maps.Copy(figures, seen.Figures)
	seen.Facts, seen.Figures = maps.Clone(seen.Facts), figures
	for _, name := range varies {
		if value, taken := seen.Facts[name]; taken {
			figures[name] = value
			delete(seen.Facts, name)
		}
	}
	return seen, varies
}

func (c cells) include(target, version string) bool {
	if !slices.Contains(c.targets, target) {
		return false
	}
	if c.where != nil {
		if holds := c.where.Judge(nil, target, version); holds == nil || !*holds {
			return false
		}
	}
	if c.versions == nil {
		return true
	}
	// A release candidate is held to what its release should do.
	v, err := semver.NewVersion(version)
	return err == nil && c.versions.Check(semver.New(v.Major(), v.Minor(), v.Patch(), "", ""))
}

func (e expectation) checks(seen facts.Observation) []Check {
	status := Check{statusFact, string(e.status), string(seen.Status), e.status == seen.Status}
	if !status.Met {
		return []Check{status}
	}
	var checks []Check
	if e.status != facts.Observed || len(e.facts) == 0 {
		checks = append(checks, status)
	}
	if e.code != "" {
		checks = append(checks, Check{CodeCheck, e.code, seen.Code, e.code == seen.Code})
	}
	for _, fact := range e.facts {
		value, taken := seen.Facts[fact.name]
		checks = append(checks, Check{fact.name, fact.value, value, taken && facts.Equal(fact.value, value)})
	}
	return checks
}

// missedEarly lists the expectations that a cell had missed before its time ran out. A broker that never
// recovers lets no cell end, and that must not pass for the lab's trouble.
func (e expectation) missedEarly(seen facts.Observation) (checks []Check) {
	for _, fact := range e.facts {
		if value, taken := seen.Early[fact.name]; taken && !facts.Equal(fact.value, value) {
			checks = append(checks, Check{fact.name, fact.value, value, false})
		}
	}
	return checks
}

func (c Check) repeats(other Check) bool {
	return c.Fact == other.Fact && facts.Equal(c.Expected, other.Expected)
}

// CodeCheck stands in a [Check] for the code of a refusal.
const CodeCheck = "refusal code"
