package scenario

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

const statusFact = expression.StatusFact

// readsTarget spots an expression that can choose by target, and so may name what only some targets have.
var readsTarget = regexp.MustCompile(`(^|[^\w."'-])target\b`)

// condition reads an expression that is true or false, and can name the facts that a list picks.
func (p *parser) condition(place expression.Place, list func(*names) []string) kind[*expression.Expr] {
	return p.expression(expression.Scope{Place: place, Condition: true}, list)
}

// expression fills a scope with the names that are known where the expression stands.
func (p *parser) expression(scope expression.Scope, list func(*names) []string) kind[*expression.Expr] {
	if !p.catalogue {
		scope.Targets = including(p.brokers.Targets(), roster.Later.Targets()...)
	}
	return kind[*expression.Expr]{typed("string", "number", "boolean"), func(n *node) *expression.Expr {
		return p.compile(n, func(on *names) expression.Scope {
			scope.Consumers, scope.Queues, scope.Labels = on.consumers, on.queues, on.labels
			scope.Facts, scope.HasAPI, scope.Parameters = list(on), on.hasAPI, p.parameters
			return scope
		})
	}}
}

// compile checks an expression against the names of all targets together, and then against each target's.
func (p *parser) compile(n *node, scopeOf func(*names) expression.Scope) *expression.Expr {
	if n.IsList() || n.IsMap() {
		n.Errorf(`an expression is text; put one that begins with "[" or "{" in quotes`)
	}
	source := n.Text()
	if n.Failed() {
		return nil
	}
	if p.expressions[n] = true; len(p.expressions) > maxExpressions {
		p.file.Root.Errorf("the file has more than the limit of %d expressions", maxExpressions)
		return nil
	}
	widest := scopeOf(p.anywhere)
	expr, mistake := compile(source, widest)
	if mistake != nil {
		n.ErrorAtf(mistake.Offset, "%s%s", mistake.Message, cutByComment(n, mistake))
		return nil
	}
	last := widest
	for _, target := range p.current {
		// Neighbouring targets mostly have the same names, and compiling is the costly part of parsing.
		if scope := scopeOf(p.names[target]); !reflect.DeepEqual(scope, last) {
			last = scope
			_, mistake = compile(source, scope)
		}
		if mistake != nil {
			p.find(finding{node: n, offset: mistake.Offset, text: mistake.Message, excused: readsTarget.MatchString(source)}, target)
		}
	}
	return expr
}

// cutByComment blames a comment where an expression breaks off, as "filter(x, # > 1)" does unquoted.
func cutByComment(n *node, mistake *expression.CompileError) string {
	if mistake.Offset < len([]rune(n.Text()))-1 {
		return ""
	}
	return n.CommentHint()
}

func compile(source string, scope expression.Scope) (*expression.Expr, *expression.CompileError) {
	expr, err := expression.Compile(source, scope)
	if err == nil {
		return expr, nil
	}
	mistake := &expression.CompileError{Message: err.Error()}
	errors.As(err, &mistake)
	return nil, mistake
}

// taking says what a map of expressions gives.
type taking int

const (
	takesFacts taking = iota
	takesFigures
)

// named reads a map of facts or figures, less the keys that the caller reads.
func (p *parser) named(place expression.Place, takes taking, others ...string) kind[[]Named] {
	source := p.expression(expression.Scope{Place: place}, allFacts)
	if takes == takesFigures {
		source = p.expression(expression.Scope{Place: place}, allValues)
	}
	return kind[[]Named]{schema{"type": "object", "minProperties": 1, "additionalProperties": source.schema}, func(n *node) []Named {
		var all []Named
		for _, value := range n.Entries() {
			if len(p.anywhere.facts)+len(p.anywhere.figures) >= maxValues {
				n.Errorf("this takes the scenario past the limit of %d facts and figures", maxValues)
			} else if !slices.Contains(others, value.Name()) {
				p.checkValueName(value)
				all = append(all, Named{value.Name(), source.read(value)})
				p.addValue(value.Name(), place, takes)
			}
		}
		if len(all) == 0 {
			n.Errorf(`this names nothing; add a line such as got: received("worker")`)
		}
		return all
	}}
}

func (p *parser) checkValueName(value *node) {
	name := value.Name()
	if value.IsNull() && !idPattern.MatchString(name) {
		value.Errorf("inside {...} a comma ends a value, so put an expression that holds one in quotes")
	} else if _, taken := p.parameters[name]; taken {
		value.Key.Errorf("%q is already a name of the matrix; choose another", name)
	} else {
		checkName(value)
	}
	p.check(value.Key, func(on *names) string {
		return cmp.Or(taken(name, "fact", on.facts), taken(name, "figure", on.figures))
	})
}

// checkName checks that expressions can read a value by its key.
func checkName(value *node) {
	name := value.Name()
	if err := expression.CheckName(name); err != nil {
		value.Key.Errorf("%v", err)
	} else if name == statusFact || name == "target" || name == "version" {
		value.Key.Errorf("%q already stands for the cell's %[1]s; choose another name", name)
	}
}

func (p *parser) addValue(name string, place expression.Place, takes taking) {
	p.each(func(on *names) {
		if takes == takesFigures {
			on.figures = including(on.figures, name)
			return
		}
		on.facts = including(on.facts, name)
		if place == expression.MidRun {
			on.recorded = including(on.recorded, name)
		}
	})
}
