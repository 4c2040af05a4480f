package server

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/drivers"
)

const peerUser = "peer"

// clustersOf lists the nodes of each cluster.
func clustersOf(t drivers.Topology) [][]int {
	clusters := make([][]int, len(t.Clusters))
	next := 1
	for i, size := range t.Clusters {
		for range size {
			clusters[i] = append(clusters[i], next)
			next++
		}
	}
	return clusters
}

// hubs counts the nodes that are not leaves.
func hubs(t drivers.Topology) int { return t.Size() - len(t.Leaves) }

func supports(t drivers.Topology) error {
	early := 0
	for _, members := range clustersOf(t) {
		first := len(onTime(t, members))
		if first == 0 {
			return drivers.Skipped("The lab cannot start a whole NATS cluster late.")
		}
		early += first
	}
	if hubs(t) > 1 && early < 2 {
		return drivers.Unsupported("A clustered JetStream needs two nodes to start.")
	}
	if slices.ContainsFunc(t.Leaves, func(hub int) bool { return hub < 1 || hub > hubs(t) }) {
		return drivers.Skipped("The lab connects a NATS leaf node only to a node of a cluster.")
	}
	return nil
}

func onTime(t drivers.Topology, nodes []int) []int {
	return slices.DeleteFunc(slices.Clone(nodes), func(n int) bool { return slices.Contains(t.Late, n) })
}

// link adds a node's routes, gateways and leaf connections to its configuration.
func link(config block, node drivers.Node) {
	t := node.Topology
	if len(t.Leaves) > 0 {
		// Without this, JetStream requests do not cross a leaf connection.
		domains := block{}
		for _, name := range accountNames(node) {
			domains[name] = ""
		}
		config["default_js_domain"] = domains
	}
	if node.Number > hubs(t) {
		linkLeaf(config, node)
		return
	}
	if len(t.Leaves) > 0 {
		// A leaf that learnt of other hubs could move to one.
		config["leafnodes"] = block{"listen": listenAddr(node, leafPort), "no_advertise": true}
	}
	if hubs(t) == 1 {
		return
	}
	var gateways []block
	var own string
	for i, members := range clustersOf(t) {
		// JetStream sizes its first election by these lists, so late nodes stay out of them.
		name, peers := fmt.Sprintf("cluster%d", i+1), onTime(t, members)
		gateways = append(gateways, block{"name": name, "urls": urls(node, peerUser, gatewayPort, peers)})
		if slices.Contains(members, node.Number) {
			own = name
			config["cluster"] = listener(node, name, routePort, "routes", urls(node, peerUser, routePort, peers))
		}
	}
	if len(gateways) > 1 {
		config["gateway"] = listener(node, own, gatewayPort, "gateways", gateways)
	}
}

// listener advertises the peer address, or gossip would find a way round a partition.
func listener[Peer any](node drivers.Node, name, port, peersKey string, peers []Peer) block {
	return block{
		"name":          name,
		"listen":        listenAddr(node, port),
		"advertise":     peerAddr(node, node.Number, port),
		"authorization": block{"user": peerUser, "password": node.Password},
		peersKey:        peers,
	}
}

// linkLeaf connects each account to its twin on the hub, which also serves its JetStream.
func linkLeaf(config block, node drivers.Node) {
	hub := node.Topology.Leaves[node.Number-hubs(node.Topology)-1]
	var remotes []block
	for _, name := range accountNames(node) {
		remotes = append(remotes, block{"account": name, "urls": urls(node, name, leafPort, []int{hub})})
		delete(config["accounts"].(block)[name].(block), "jetstream")
	}
	delete(config, "jetstream")
	config["leafnodes"] = block{"remotes": remotes}
}

func peerAddr(node drivers.Node, peer int, port string) string {
	return net.JoinHostPort(node.Host(peer), strconv.Itoa(node.Port(peer, port)))
}

func urls(node drivers.Node, user, port string, peers []int) []string {
	var list []string
	for _, peer := range peers {
		list = append(list, fmt.Sprintf("nats://%s:%s@%s", user, node.Password, peerAddr(node, peer, port)))
	}
	return list
}
