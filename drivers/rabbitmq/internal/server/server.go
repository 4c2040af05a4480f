// Package server says how to get, start and reach RabbitMQ servers.
package server

import "github.com/brokerlab/brokerlab/drivers"

const (
	amqpPort       = "amqp"
	streamPort     = "stream"
	managementPort = "management"
)

// Recipe returns the launch recipe. Nodes run the management, stream and sharding plugins.
func Recipe() drivers.Recipe { return drivers.Recipe{} }
