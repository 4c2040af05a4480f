package expression

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// The size of the largest expression.
const (
	maxCharacters = 10_000
	maxNodes      = 2_000
)

// CompileError is a mistake in an expression.
type CompileError struct {
	Offset  int // in characters, from the start of the source
	Message string
}

func (e *CompileError) Error() string { return e.Message }

// Compile checks an expression. The error is a *CompileError.
func Compile(source string, scope Scope) (*Expr, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, &CompileError{Message: "the expression is empty"}
	case utf8.RuneCountInString(source) > maxCharacters:
		return nil, &CompileError{Message: fmt.Sprintf("the expression is longer than %d characters; split it into several facts", maxCharacters)}
	}
	scope.Consumers, scope.Queues, scope.Labels = slices.Clone(scope.Consumers), slices.Clone(scope.Queues), slices.Clone(scope.Labels)
	e := &Expr{Source: source, scope: scope}
	if err := e.compile(); err != nil {
		mistake := &CompileError{Message: err.Error()}
		if located := (*file.Error)(nil); errors.As(err, &located) {
			mistake.Offset, mistake.Message = located.From, strings.TrimSpace(plainWords.Replace(located.Message))
		}
		return nil, mistake
	}
	return e, nil
}

// compile parses twice. The first tree is checked with types, which finds a mistyped field. The second
// runs without them, because any value may turn out to be null.
func (e *Expr) compile() error {
	config := newConfig()
	typed, err := e.parse(config)
	if err != nil {
		return err
	}
	result, err := checker.Check(typed, config)
	if err != nil {
		return explainField(typed, err)
	}
	if kind := result.Kind(); (e.scope.Condition || !e.scope.Place.hasHistory()) && kind != reflect.Bool && kind != reflect.Interface {
		return fmt.Errorf("a condition must be true or false, and this is a value of type %s; compare it with something", plainWords.Replace(result.String()))
	}
	tree, err := e.parse(config)
	if err != nil {
		return err
	}
	rewrite(&tree.Node, guard)
	e.program, err = compiler.Compile(tree, config)
	return err
}

func (e *Expr) parse(config *conf.Config) (*parser.Tree, error) {
	tree, err := parser.ParseWithConfig(e.Source, config)
	if err != nil {
		return nil, err
	}
	if err := checkSize(&tree.Node); err != nil {
		return nil, err
	}
	return tree, e.resolve(&tree.Node)
}

func newConfig() *conf.Config {
	config := conf.New(map[string]any{})
	config.Optimize = false
	for name, f := range functions {
		config.Functions[name] = bind(name, f.signature, f.call)
	}
	for name, f := range internals {
		config.Functions[name] = bind(name, f.signature, f.do)
	}
	return config
}

// bind makes a function callable from a guarded tree, where each call passes the evaluation first.
func bind(name string, signature any, do action) *builtin.Function {
	f := &builtin.Function{Name: name, Func: func(args ...any) (any, error) { return do(args[0].(*evaluation), args[1:]) }}
	if signature != nil {
		f.Types = []reflect.Type{reflect.TypeOf(signature).Elem()}
	}
	return f
}

// explainField gives a better error than the checker's, if that is about a field that a record lacks.
func explainField(tree *parser.Tree, err error) error {
	walk(&tree.Node, func(node *ast.Node) {
		member, ok := (*node).(*ast.MemberNode)
		if !ok || member.Node.Type().Kind() != reflect.Struct {
			return
		}
		if name, ok := member.Property.(*ast.StringNode); ok {
			if _, missing := fieldOf(member.Node.Type(), name.Value); missing != nil {
				err = errorAt(member, missing)
			}
		}
	})
	return err
}

// CheckName says why a fact or a figure cannot have a name, or returns nil.
func CheckName(name string) error {
	if tree, err := parser.Parse(name); err == nil && name != "null" && !strings.Contains(name, "$") {
		if id, ok := tree.Node.(*ast.IdentifierNode); ok && id.Value == name {
			return nil
		}
	}
	return fmt.Errorf("expressions could not read the name %q; use letters, digits and _, and no word of the language such as \"in\" or \"null\"", name)
}

// plainWords turns the library's messages, which speak of Go, into the words of the manual.
var plainWords = strings.NewReplacer(
	"interface conversion: interface {} is", "the value is",
	"memory budget exceeded", fmt.Sprintf("the expression builds more than %d items", maxItems),
	"[]interface {}", "list", "[]expression.", "list of ", "[]account.", "list of ", "account.", "", "[]", "list of ", "map[string]interface {}", "map",
	"interface {}", "any", "<nil>", "null", " nil", " null", "*expression.", "", "expression.", "", "float64", "float",
	"token EOF", "end of the expression", variablePrefix, "",
)

func fieldOf(record reflect.Type, name string) (int, error) {
	fields := facts.FieldsOf(record)
	index, ok := fields[name]
	if !ok {
		return 0, fmt.Errorf("no field %q%s", name, choices(name, slices.Collect(maps.Keys(fields))))
	}
	return index, nil
}
