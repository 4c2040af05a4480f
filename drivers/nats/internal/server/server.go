// Package server says how to get, start and reach NATS servers.
package server

import "github.com/brokerlab/brokerlab/drivers"

const clientPort = "client"

// Recipe returns the launch recipe. Each cell gets an account, with the subject mappings that
// mappings returns for it, from source to destination.
func Recipe(mappings func(drivers.Cell) map[string]string) drivers.Recipe { return drivers.Recipe{} }
