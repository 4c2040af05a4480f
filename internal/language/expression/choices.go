package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/expr-lang/expr/ast"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// textTests are the operators that put a question to text, by their words.
var textTests = map[string]func(text, written string) bool{
	"startsWith": strings.HasPrefix,
	"endsWith":   strings.HasSuffix,
	"contains":   strings.Contains,
	"matches": func(text, pattern string) bool {
		matches, err := regexp.MatchString(pattern, text)
		return matches || err != nil // the library tells of a bad pattern
	},
}

var statuses = []string{
	string(facts.Observed), string(facts.Refused), string(facts.Unsupported), string(facts.Inconclusive), string(facts.Error), string(facts.Skipped),
}

// checkChoice refuses to compare target, version or status with text that it can never be.
func (r *resolver) checkChoice(node *ast.BinaryNode) error {
	subject, written := node.Left, []ast.Node{node.Right}
	switch list, isList := node.Right.(*ast.ArrayNode); {
	case node.Operator == "in" && isList:
		written = list.Nodes
	case node.Operator == "==" || node.Operator == "!=":
		if _, mirrored := node.Left.(*ast.StringNode); mirrored {
			subject, written = node.Right, []ast.Node{node.Left}
		}
	case textTests[node.Operator] == nil:
		return nil
	}
	for _, item := range written {
		if literal, ok := item.(*ast.StringNode); ok {
			if err := r.checkText(subject, node.Operator, literal.Value); err != nil {
				return errorAt(literal, err)
			}
		}
	}
	return nil
}

func (r *resolver) checkText(subject ast.Node, operator, written string) error {
	test := textTests[operator]
	var noun string
	var known []string
	switch {
	case isCall(subject, "$target"):
		noun, known = "target", r.scope.Targets
	case isCall(subject, "$fact") && subject.(*ast.CallNode).Arguments[0].String() == text(StatusFact).String():
		noun, known = StatusFact, statuses
	case isCall(subject, "$version") && test == nil:
		if _, err := semver.StrictNewVersion(written); err != nil {
			return errors.New(`a version has three numbers, as in "1.2.3"; for a range write versionIs("1.2")`)
		}
	}
	passes := func(test func(string, string) bool) bool {
		return slices.ContainsFunc(known, func(name string) bool { return test(name, written) })
	}
	switch {
	case len(known) == 0, test == nil && slices.Contains(known, written), test != nil && passes(test):
		return nil
	case test != nil:
		return fmt.Errorf("no %s %s %q%s", noun, operator, written, choices(written, known))
	case noun == "target" && written != "" && passes(strings.HasPrefix):
		return fmt.Errorf("no target %q; for all that begin so, write target startsWith %[1]q", written)
	}
	return fmt.Errorf("no %s %q%s", noun, written, choices(written, known))
}
