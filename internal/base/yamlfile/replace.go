package yamlfile

import "go.yaml.in/yaml/v4"

// Scalars visits each single value at or under the node. Keys are not visited.
func (n *Node) Scalars(visit func(*Node)) {
	if n.source.Kind == yaml.ScalarNode && !n.IsNull() {
		visit(n)
	}
	for _, child := range n.children {
		child.Scalars(visit)
	}
}

// Raw returns a single value as it was written, even if that is empty.
func (n *Node) Raw() string { return n.source.Value }

// Become gives the node another's single value, with its type. The node keeps its place in the file.
func (n *Node) Become(other *Node) { n.source, n.replaced = other.source, true }

// BecomeText makes the node hold this text. Past the limit on expanded bytes, it records a mistake.
func (n *Node) BecomeText(text string) {
	if n.file.replaced += len(text); n.file.replaced > maxExpanded {
		n.file.Root.Errorf("with its values filled in, the file is past the limit of %d MiB", maxExpanded>>20)
		return
	}
	n.source, n.replaced = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}, true
}
