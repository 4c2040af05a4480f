package scenario

import (
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
)

// CheckConditions returns the mistake in a belief or in harm_if that a cell's values bring out, or nil.
func (s *Scenario) CheckConditions(target, version string, seen facts.Observation) error {
	cell := expression.Case{Target: target, Version: version, Facts: valuesOf(seen)}
	check := func(name string, condition *expression.Expr) error {
		if mismatch := condition.MismatchIn(cell); mismatch != nil && !mismatch.Excusable {
			return fmt.Errorf("in %s: %w", name, mismatch)
		}
		return nil
	}
	for _, b := range s.beliefs {
		if b.include(target, version) {
			if err := check(fmt.Sprintf("the belief %q", b.says), b.holdsIf); err != nil {
				return err
			}
		}
	}
	if s.harmIf == nil {
		return nil
	}
	return check("harm_if", s.harmIf)
}

// valuesOf returns all that a belief can read.
func valuesOf(seen facts.Observation) map[string]facts.Value {
	known := map[string]facts.Value{statusFact: string(seen.Status)}
	maps.Copy(known, seen.Facts)
	maps.Copy(known, seen.Figures)
	return known
}

// Expected lists the facts that the scenario expects, by which a condition can be tried before any broker runs.
func (s *Scenario) Expected() (cases []expression.Case) {
	for _, e := range s.expect {
		values := map[string]facts.Value{}
		for _, fact := range e.facts {
			values[fact.name] = fact.value
		}
		for _, target := range e.targets {
			cases = append(cases, expression.Case{Target: target, Facts: values})
		}
	}
	return cases
}

// triedCondition tries a belief or harm_if on the facts that the file expects, so it is read after them.
func (p *parser) triedCondition(list func(*names) []string) kind[*expression.Expr] {
	return then(p.condition(expression.OverFacts, list), func(n *node, condition *expression.Expr) *expression.Expr {
		if condition == nil {
			return nil
		}
		cases := slices.DeleteFunc(p.scenario.Expected(), func(c expression.Case) bool { return !slices.Contains(p.current, c.Target) })
		if mismatch := condition.MismatchIn(cases...); mismatch != nil && !mismatch.Excusable {
			n.Errorf("%v", mismatch)
		}
		return condition
	})
}
