package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// guard rewrites a node wherever the library's own way would give a wrong answer quietly, fail on a
// missing item, vary between runs, or escape the budget. The calls that it makes are in internals.
func guard(at *ast.Node) {
	switch node := (*at).(type) {
	case *ast.CallNode:
		node.Arguments = slices.Insert(node.Arguments, 0, self())
	case *ast.ChainNode:
		*at = node.Node // every access is null-safe
	case *ast.SliceNode:
		node.Optional = false
	case *ast.MemberNode:
		ast.Patch(at, internal("$get", node.Node, node.Property))
	case *ast.PredicateNode:
		node.Node = internal("$tick", node.Node)
	case *ast.BinaryNode:
		ast.Patch(at, guardOperator(node))
	case *ast.BuiltinNode:
		ast.Patch(at, guardBuiltin(node))
	}
}

func guardOperator(node *ast.BinaryNode) ast.Node {
	switch node.Operator {
	case "==", "!=":
		lenient := &ast.BoolNode{Value: meansAbsent(node.Left) || meansAbsent(node.Right)}
		equal := internal("$equal", node.Left, node.Right, lenient)
		if node.Operator == "==" {
			return equal
		}
		return &ast.UnaryNode{Operator: "!", Node: equal}
	case "in":
		return internal("$in", node.Left, node.Right, &ast.BoolNode{Value: meansAbsent(node.Left)})
	case "+", "/":
		return internal("$"+node.Operator, node.Left, node.Right)
	}
	return node
}

// meansAbsent reports whether a null from a guarded node says that there is no such thing, as a missing
// header or an index past the end does, rather than that its value is not known.
func meansAbsent(node ast.Node) bool {
	if _, ok := node.(*ast.NilNode); ok {
		return true
	}
	if !isCall(node, "$get") {
		return false
	}
	from, key := node.(*ast.CallNode).Arguments[1], node.(*ast.CallNode).Arguments[2]
	switch key.(type) {
	case *ast.IntegerNode, *ast.UnaryNode:
		return true
	}
	return isCall(from, "$get") && (from.(*ast.CallNode).Arguments[2].String() == `"headers"` || meansAbsent(from))
}

func guardBuiltin(node *ast.BuiltinNode) ast.Node {
	switch node.Name {
	case "get":
		return internal("$get", node.Arguments...)
	case "first":
		return internal("$get", node.Arguments[0], &ast.IntegerNode{Value: 0})
	case "last":
		return internal("$get", node.Arguments[0], &ast.IntegerNode{Value: -1})
	case "type", "string", "toJSON":
		node.Arguments[0] = internal("$normal", node.Arguments[0])
		return node
	}
	// A predicate pays as it goes, and len and take read no item.
	ticks := library(node.Name).Predicate && len(node.Arguments) > 1
	reads := &ast.BoolNode{Value: !ticks && node.Name != "len" && node.Name != "take"}
	for i := range node.Arguments {
		if i == 0 || !ticks {
			node.Arguments[i] = internal("$argument", node.Arguments[i], text(node.Name), reads)
		}
	}
	if _, replaced := internals["$"+node.Name]; replaced {
		return internal("$"+node.Name, node.Arguments...)
	}
	if node.Name == "groupBy" || node.Name == "fromPairs" {
		return internal("$textKeys", new(*node)) // a copy, as rewrite knows the node itself as replaced
	}
	return node
}

func internal(name string, arguments ...ast.Node) ast.Node {
	return call(name, slices.Insert(arguments, 0, self())...)
}

// self stands for the evaluation, which is the library's environment.
func self() ast.Node { return &ast.IdentifierNode{Value: "$env"} }
