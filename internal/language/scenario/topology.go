package scenario

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
)

func oneCluster(_ *node, nodes int) drivers.Topology {
	if nodes == 0 {
		nodes = maxNodes // the count was refused, so no node's number can be called wrong
	}
	return drivers.Topology{Clusters: []int{nodes}}
}

func (p *parser) topology() kind[drivers.Topology] {
	t := &p.scenario.Topology
	hub := then(whole(1, maxNodes), func(n *node, hub int) int {
		if size := t.Size(); hub > size {
			n.Errorf("a leaf connects to a node of a cluster, and those are numbered 1 to %d", size)
		}
		return hub
	})
	all := options{
		opt("clusters", filled(perNode(whole(1, maxNodes))), &t.Clusters, "The size of each cluster. The default is one of one node."),
		opt("leaves", perNode(hub), &t.Leaves, "For each leaf node, the node that it connects to."),
		opt("late", perNode(p.nodeNumber()), &t.Late, "Nodes that stay down until a join step."),
	}
	return kind[drivers.Topology]{all.schema(), func(n *node) drivers.Topology {
		refuse(p.file.Root, "nodes", "nodes and topology both say how many nodes there are; keep one of them")
		all.read(n)
		switch late := slices.Compact(slices.Sorted(slices.Values(t.Late))); {
		case !sound(n):
		case t.Size() > maxNodes:
			n.Errorf("%d nodes are more than the limit of %d", t.Size(), maxNodes)
		case len(late) < len(t.Late):
			refuse(n, "late", "late names a node twice")
		case len(late) == t.Size():
			refuse(n, "late", "every node is late; at least one must start")
		}
		return *t
	}}
}

// perNode reads a list that has at most one entry for each node. A longer one is not read, since each
// node's number in the file is checked against these lists.
func perNode(k kind[int]) kind[[]int] {
	list := listOf(k)
	return kind[[]int]{list.schema, func(n *node) []int {
		if count := len(n.List()); count > maxNodes {
			n.Errorf("%d entries are more than the limit of %d nodes", count, maxNodes)
			return []int{maxNodes} // so that no node's number is called wrong
		}
		return list.read(n)
	}}
}

func (p *parser) nodeNumber() kind[int] {
	return then(whole(1, maxNodes), func(n *node, number int) int {
		if size := p.scenario.Topology.Size(); number > size {
			n.Errorf("no node %d, since the scenario has %d; set nodes or topology", number, size)
		}
		return number
	})
}
