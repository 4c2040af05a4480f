// Package decide judges a report by a team's needs, and writes a decision record.
package decide

import (
	"cmp"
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

// CheckNeeds lists every mistake in the text of a needs file. No report is at hand, so a scenario that is
// not known is a mistake too: nothing could be said of the facts that the file asks of it.
func CheckNeeds(path string, data []byte, known Vocabulary) error {
	_, err := needsReader{known: known, complete: true}.parse(path, data)
	return err
}

func (v Vocabulary) parse(path string, data []byte) (*Needs, error) {
	return needsReader{known: v}.parse(path, data)
}

type needsReader struct {
	known    Vocabulary
	complete bool // there are no scenarios but the known ones
}

func (r needsReader) parse(path string, data []byte) (*Needs, error) {
	file := yamlfile.Parse(path, data)
	root := file.Root
	if !root.Format(format) {
		return nil, file.Err()
	}
	root.Keys("format", "title", "context", "needs")
	needs := &Needs{Title: root.Need("title").Prose(), Context: root.Get("context").Prose()}
	lines := map[string]int{}
	for _, node := range atLeastOne(root.Need("needs")) {
		need := r.readNeed(node)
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

func (r needsReader) readNeed(node *yamlfile.Node) Need {
	node.Keys("name", "level", "scenario", "that", "any_of", "emulated")
	need := Need{Name: node.Need("name").Prose(), Level: Level(node.Need("level").OneOf(string(Must), string(Should)))}
	anyOf := node.Get("any_of")
	if anyOf == nil {
		need.AnyOf = []Condition{r.readCondition(node, true)}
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
		need.AnyOf = append(need.AnyOf, r.readCondition(item, emulated))
	}
	return need
}

func allowsEmulated(node *yamlfile.Node, otherwise bool) bool {
	if emulated := node.Get("emulated"); emulated != nil {
		return emulated.Bool()
	}
	return otherwise
}

func (r needsReader) readCondition(node *yamlfile.Node, emulated bool) Condition {
	id, that := node.Need("scenario"), node.Need("that")
	condition := Condition{Scenario: id.Text(), That: that.Text(), Emulated: allowsEmulated(node, emulated)}
	names, known := r.known[condition.Scenario]
	if !known && id != nil && !id.Failed() {
		r.unknownScenario(id)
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

func (r needsReader) unknownScenario(id *yamlfile.Node) {
	switch hint := suggest.Hint(id.Text(), slices.Collect(maps.Keys(r.known))); {
	case r.complete:
		id.Errorf("no scenario %q in the catalogue or the files named%s", id.Text(), cmp.Or(hint, "; if it is your own, name its file too"))
	case hint != "": // a name that is like no other may be the team's own scenario, not run yet, which leaves the need unknown
		id.Errorf("no scenario %q in the report or the catalogue%s", id.Text(), hint)
	}
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// possibleFacts takes each word of an expression for a fact, so that its syntax can be checked all the same.
func possibleFacts(source string) []string {
	return slices.DeleteFunc(word.FindAllString(source, -1), func(name string) bool { return expression.CheckName(name) != nil })
}
