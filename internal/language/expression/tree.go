package expression

import (
	"fmt"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// walk visits each node after its children.
func walk(root *ast.Node, visit visitor) { ast.Walk(root, visit) }

func errorAt(node ast.Node, err error) error {
	return &file.Error{Location: node.Location(), Message: err.Error()}
}

// rewrite lets change replace each node once, after its children. The parser puts the b of "a < b < c"
// in the tree twice, so a plain walk would change it twice, and change its changes too.
func rewrite(root *ast.Node, change visitor) {
	results := map[ast.Node]ast.Node{}
	walk(root, func(at *ast.Node) { results[*at] = nil })
	walk(root, func(at *ast.Node) {
		node := *at
		if result, original := results[node]; result != nil {
			*at = result
		} else if original {
			change(at)
			results[node] = *at
		}
	})
}

// checkSize counts a shared node each time that it is used, since nested chains of comparisons double
// at each level. It cuts down a tree that is too large, which is the only way to end a walk early.
func checkSize(root *ast.Node) (err error) {
	nodes := 0
	walk(root, func(at *ast.Node) {
		if nodes++; nodes > maxNodes {
			*at, err = &ast.NilNode{}, fmt.Errorf("the expression has more than %d nodes; split it into several facts", maxNodes)
		}
	})
	return err
}

func call(name string, arguments ...ast.Node) *ast.CallNode {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}

func text(value string) ast.Node { return &ast.StringNode{Value: value} }

func isCall(node ast.Node, name string) bool {
	c, ok := node.(*ast.CallNode)
	return ok && c.Callee.String() == name
}
