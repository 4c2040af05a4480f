package scenario

import (
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
)

// cells picks the cells that an expectation or a belief is about.
type cells struct {
	targets  []string
	versions *semver.Constraints // nil is all
	where    *expression.Expr    // nil is all
}

// expectation is an entry of expect.
type expectation struct {
	cells
	status          facts.Status
	code            string
	facts           []expected
	varies          []string
	because, answer string
}

type expected struct {
	name  string
	value facts.Value
}

// belief is an entry of beliefs.
type belief struct {
	cells
	says    string
	holdsIf *expression.Expr
}

// entry reads a map in a list, with options that are bound to a new value each time.
func entry[V any](p *parser, describe func(*V) options, check func(*node, V)) kind[V] {
	return kind[V]{describe(new(V)).schema(), func(n *node) V {
		defer p.widen()
		var value V
		describe(&value).read(n)
		if check != nil && sound(n) {
			check(n, value)
		}
		return value
	}}
}

func (p *parser) cellOptions(c *cells, narrow func(*node, []string) []string) options {
	c.targets = slices.Clone(p.scenario.Targets)
	return options{
		opt("targets", then(p.targetList(), narrow), &c.targets, "The targets, brokers or kinds of target that it is about. The default is all."),
		opt("versions", versionRange, &c.versions, `The versions that it is about, such as ">=4.0". The default is all.`),
		opt("where", p.rowCondition(), &c.where, "A condition over the names of the matrix, for the rows that it is about."),
	}
}

// rowCondition is tried at once, so that one which cannot be worked out does not just match nothing.
func (p *parser) rowCondition() kind[*expression.Expr] {
	return then(p.condition(expression.OverFacts, func(*names) []string { return nil }), func(n *node, where *expression.Expr) *expression.Expr {
		p.check(n, func(on *names) string {
			if where == nil {
				return ""
			}
			env := expression.Env{Target: on.target, Version: p.brokers.BrokerOf(on.target).DefaultVersion}
			if _, err := where.Holds(context.Background(), env); err != nil {
				return err.Error()
			}
			return ""
		})
		return where
	})
}

func (p *parser) expectation() kind[expectation] {
	return entry(p, func(e *expectation) options {
		e.status = facts.Observed
		return append(p.cellOptions(&e.cells, p.consider),
			opt("status", oneOf(facts.Observed, facts.Refused, facts.Unsupported), &e.status, "How the cell ends. The default is observed."),
			opt("code", prose, &e.code, "With status refused, the broker's code."),
			opt("facts", p.expectedFacts(), &e.facts, "The value of each fact."),
			opt("varies", filled(listOf(p.chanceFact())), &e.varies, "Facts that are chance here. They are shown as figures, and never compared."),
			opt("because", prose, &e.because, "Why the broker does this."),
			opt("answer", then(prose, p.checkAnswer), &e.answer, "The cell's answer, when it is as expected."),
		)
	}, p.checkExpectation)
}

func (p *parser) expectedFacts() kind[[]expected] {
	return kind[[]expected]{typed("object"), func(n *node) []expected {
		if len(n.Entries()) > maxValues {
			n.Errorf("these are more than the limit of %d facts", maxValues)
			return nil
		}
		var all []expected
		for _, value := range n.Entries() {
			name := value.Name()
			if slices.Contains(p.anywhere.figures, name) && !slices.Contains(p.anywhere.facts, name) {
				value.Key.Errorf("%q is a figure, and figures vary; expect a fact of observe or record", name)
			}
			p.check(value.Key, func(on *names) string { return p.missing(on, "fact", name, allFacts) })
			all = append(all, expected{name, facts.Normalize(value.Value())})
		}
		return all
	}}
}

func (p *parser) chanceFact() kind[string] {
	return then(text, func(n *node, name string) string {
		if slices.Contains(p.anywhere.figures, name) && !slices.Contains(p.anywhere.facts, name) {
			n.Errorf("%q is a figure, which is never compared anyway; remove it", name)
		}
		p.check(n, func(on *names) string { return p.missing(on, "fact", name, allFacts) })
		return name
	})
}

func (p *parser) checkExpectation(n *node, e expectation) {
	for _, fact := range e.facts {
		if slices.Contains(e.varies, fact.name) {
			n.Get("facts").Get(fact.name).Key.Errorf("%q varies, so no value can be expected of it; keep it in facts or in varies", fact.name)
		}
	}
	if e.status != facts.Refused {
		refuse(n, "code", "only a refusal has a code; add status: refused")
	}
	if e.status == facts.Unsupported {
		refuse(n, "facts", "an unsupported cell has no facts; remove them")
		refuse(n, "varies", "an unsupported cell has no facts that could vary; remove varies")
	}
	if e.status != facts.Refused {
		return
	}
	for _, fact := range e.facts {
		p.check(n.Get("facts").Get(fact.name).Key, func(on *names) string {
			if slices.Contains(on.recorded, fact.name) {
				return ""
			}
			return fmt.Sprintf("a refused cell ends before observe, so it lacks %q; take it with a record step", fact.name)
		})
	}
}

// checkAnswer checks the names in a template.
func (p *parser) checkAnswer(n *node, answer string) string {
	for _, found := range placeholder.FindAllString(answer, -1) {
		name := found[1 : len(found)-1]
		if complaint := p.missing(p.anywhere, "fact or figure", name, allValues); complaint != "" {
			n.Errorf("%s", complaint)
		}
		p.check(n, func(on *names) string { return p.missing(on, "fact or figure", name, allValues) })
	}
	return answer
}

// generalAnswer need not fit a target whose expectation has words of its own, or no facts.
func (p *parser) generalAnswer() kind[string] {
	return then(prose, func(n *node, answer string) string {
		defer p.widen()
		p.current = slices.DeleteFunc(slices.Clone(p.current), func(target string) bool {
			return slices.ContainsFunc(p.scenario.expect, func(e expectation) bool {
				return slices.Contains(e.targets, target) && (e.answer != "" || e.status != facts.Observed)
			})
		})
		return p.checkAnswer(n, answer)
	})
}

func (p *parser) belief() kind[belief] {
	condition := p.triedCondition(func(on *names) []string { return append(allValues(on), statusFact) })
	return entry(p, func(b *belief) options {
		return append(p.cellOptions(&b.cells, p.narrow),
			required(opt("says", prose, &b.says, "The claim, in plain words.")),
			required(opt("holds_if", condition, &b.holdsIf, "A condition over the facts, the figures and status.")),
		)
	}, nil)
}
