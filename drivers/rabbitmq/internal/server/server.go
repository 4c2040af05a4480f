// Package server says how to get, start and reach RabbitMQ servers.
package server

import (
	"crypto/tls"
	"errors"

	"github.com/brokerlab/brokerlab/drivers"
)

// Recipe returns the launch recipe. Nodes run the management, stream and sharding plugins.
func Recipe() drivers.Recipe { return nil }

// Endpoint is how to reach one node as an administrator.
type Endpoint struct {
	AMQP, Stream   string // host:port
	Management     string // the HTTP API's base URL, without credentials
	User, Password string
	TLS            *tls.Config // nil for plain connections
}

// EndpointOf returns a node's endpoint; 0 is the first that is up. It serves attached servers too.
func EndpointOf(s drivers.Server, node int) (Endpoint, error) {
	return Endpoint{}, errors.ErrUnsupported
}

// NodeOf returns the number of the node with an Erlang node name, or 0.
func NodeOf(nodeName string) int { return 0 }
