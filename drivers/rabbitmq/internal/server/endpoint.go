package server

import (
	"crypto/tls"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// Endpoint is how to reach one node as an administrator.
type Endpoint struct {
	AMQP, Stream   string // host:port
	Management     string // the HTTP API's base URL, without credentials
	User, Password string
	TLS            *tls.Config // nil for plain connections

	// Vhost is one that the user may open: the default one, or the one in an attached server's URL.
	Vhost string
}

// EndpointOf returns a node's endpoint; 0 is the first that is up. It serves attached servers too.
func EndpointOf(s drivers.Server, node int) (Endpoint, error) {
	if s.Attached != nil {
		return attachedEndpoint(s.Attached)
	}
	node, err := kit.Node(s, node)
	if err != nil {
		return Endpoint{}, err
	}
	amqpAddr, err := kit.Addr(s, node, amqpPort)
	if err != nil {
		return Endpoint{}, err
	}
	return Endpoint{
		AMQP:       amqpAddr,
		Stream:     s.Nodes.Addr(node, streamPort),
		Management: "http://" + s.Nodes.Addr(node, managementPort),
		User:       s.User,
		Password:   s.Password,
		Vhost:      "/",
	}, nil
}

// NodeOf returns the number of the node with an Erlang node name, or 0.
func NodeOf(nodeName string) int {
	var node int
	if _, err := fmt.Sscanf(nodeName, "node%d@", &node); err != nil {
		return 0
	}
	return node
}

// nameOf uses the host name that a node has in a container. Local nodes resolve it to loopback.
func nameOf(node int) string { return fmt.Sprintf("node%d@node%[1]d", node) }
