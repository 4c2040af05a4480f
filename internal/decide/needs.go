// Package decide judges a report by a team's needs, and writes a decision record.
package decide

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/internal/expression"
	"github.com/brokerlab/brokerlab/internal/suggest"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// format is the version of needs files and of decision.json.
const format = 1

// Needs is a checked needs file.
type Needs struct {
	Title   string `json:"title"`
	Context string `json:"context,omitempty"`
	List    []Need `json:"needs"`
}

// Level says whether failing a need rules a target out.
type Level string

// The levels.
const (
	Must   Level = "must"
	Should Level = "should"
)

// Need is met when any of its conditions is.
type Need struct {
	Name  string      `json:"name"`
	Level Level       `json:"level"`
	AnyOf []Condition `json:"any_of"`
}

// Condition is an expression over one scenario's facts.
type Condition struct {
	Scenario string `json:"scenario"`
	That     string `json:"that"`
	Emulated bool   `json:"emulated"` // application code may stand in for the broker
	expr     *expression.Expr
}

// Vocabulary is what a needs file may name: the facts of each scenario, by its id. They are nil for a
// scenario of which only the id is known.
type Vocabulary map[string][]string

// ReadNeeds reads a needs file. The error lists every mistake in it.
func ReadNeeds(path string, known Vocabulary) (*Needs, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return known.parse(path, data)
}

func (v Vocabulary) parse(path string, data []byte) (*Needs, error) {
	file := yamlfile.Parse(path, data)
	root := file.Root
	if !root.Format(format) {
		return nil, file.Err()
	}
	root.Keys("format", "title", "context", "needs")
	needs := &Needs{Title: root.Need("title").Prose(), Context: root.Get("context").Prose()}
	lines := map[string]int{}
	for _, node := range atLeastOne(root.Need("needs")) {
		need := v.readNeed(node)
		if line, taken := lines[need.Name]; taken && need.Name != "" {
			node.Get("name").Errorf("the need on line %d has this name too; give each its own", line)
		}
		lines[need.Name] = node.Line()
		needs.List = append(needs.List, need)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return needs, nil
}

func atLeastOne(list *yamlfile.Node) []*yamlfile.Node {
	items := list.List()
	if list != nil && len(items) == 0 {
		list.Errorf("%s is empty; list at least one", list.Name())
	}
	return items
}

func (v Vocabulary) readNeed(node *yamlfile.Node) Need {
	node.Keys("name", "level", "scenario", "that", "any_of", "emulated")
	need := Need{Name: node.Need("name").Prose(), Level: Level(node.Need("level").OneOf(string(Must), string(Should)))}
	anyOf := node.Get("any_of")
	if anyOf == nil {
		need.AnyOf = []Condition{v.readCondition(node, true)}
		return need
	}
	for _, key := range []string{"scenario", "that"} {
		if beside := node.Get(key); beside != nil {
			beside.Key.Errorf("%s cannot stand beside any_of; move it into the list", key)
		}
	}
	emulated := allowsEmulated(node, true)
	for _, item := range atLeastOne(anyOf) {
		item.Keys("scenario", "that", "emulated")
		need.AnyOf = append(need.AnyOf, v.readCondition(item, emulated))
	}
	return need
}

func allowsEmulated(node *yamlfile.Node, otherwise bool) bool {
	if emulated := node.Get("emulated"); emulated != nil {
		return emulated.Bool()
	}
	return otherwise
}

func (v Vocabulary) readCondition(node *yamlfile.Node, emulated bool) Condition {
	id, that := node.Need("scenario"), node.Need("that")
	condition := Condition{Scenario: id.Text(), That: that.Text(), Emulated: allowsEmulated(node, emulated)}
	names, known := v[condition.Scenario]
	// A name that is like no other may be the team's own scenario, not run yet. That leaves the need unknown.
	if hint := suggest.Hint(condition.Scenario, slices.Collect(maps.Keys(v))); !known && hint != "" {
		id.Errorf("no scenario %q in the report or the catalogue%s", condition.Scenario, hint)
	}
	if that == nil || that.Failed() {
		return condition
	}
	if names == nil {
		names = possibleFacts(condition.That)
	}
	var err error
	condition.expr, err = expression.Compile(condition.That, expression.Scope{Place: expression.OverFacts, Facts: names})
	if mistake, ok := errors.AsType[*expression.CompileError](err); ok {
		that.ErrorAtf(mistake.Offset, "%s%s", mistake.Message, that.CommentHint())
	} else if err != nil {
		that.Errorf("%v", err)
	}
	return condition
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// possibleFacts takes each word of an expression for a fact, so that its syntax can be checked all the same.
func possibleFacts(source string) []string {
	return slices.DeleteFunc(word.FindAllString(source, -1), func(name string) bool { return expression.CheckName(name) != nil })
}
