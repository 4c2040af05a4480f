package scenario

import (
	"fmt"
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

// undoes gives, for a fault that ends another, the step that must come before it.
var undoes = map[string]string{"restart": "kill", "resume": "pause", "heal": "partition"}

func (p *parser) fault(step *Step) form {
	var f Fault
	all := options{opt("node", p.nodeNumber(), &f.Node, "The node, from 1.")}
	if step.Word != "join" {
		all = append(all, opt("leader_of", p.known("queue", allQueues), &f.LeaderOf, "The node that leads this queue."))
	}
	if step.Word == "upgrade" {
		all = append(all, opt("to", version, &f.To, "The new version. The default is the run's version of the broker."))
	}
	return form{options: all, finish: func(n *node) Operation {
		if !n.IsMap() || sound(n) {
			p.checkFault(n, step.Word, f)
		}
		p.each(func(on *names) { on.faults = including(on.faults, step.Word) })
		return f
	}}
}

func (p *parser) checkFault(n *node, word string, f Fault) {
	topology, chosen := p.scenario.Topology, f.Node != 0 || f.LeaderOf != ""
	switch before := undoes[word]; {
	case f.Node != 0 && f.LeaderOf != "":
		refuse(n, "leader_of", "node and leader_of both choose the node; keep one of them")
	case word == "join":
		if len(topology.Late) == 0 || chosen && !slices.Contains(topology.Late, f.Node) {
			n.Errorf("only a late node can join; list it under topology, as in late: [3]")
		}
	case word == "partition" && topology.Size() == 1:
		n.Errorf("a single node has no other to be cut off from; set nodes: 3")
	case word == "restart" && chosen:
	case before != "":
		p.check(n, func(on *names) string {
			if slices.Contains(on.faults, before) {
				return ""
			}
			return fmt.Sprintf("%s has nothing to do; put a %s step before it", word, before)
		})
	case !chosen && topology.Size() > 1:
		n.Errorf("%s needs to know which of the %d nodes; add node or leader_of", word, topology.Size())
	}
}
