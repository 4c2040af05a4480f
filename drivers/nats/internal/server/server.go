// Package server says how to get, start and reach NATS servers.
package server

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

// Recipe returns the launch recipe. Each cell gets an account, with the subject mappings that
// mappings returns for it, from source to destination.
func Recipe(mappings func(drivers.Cell) map[string]string) drivers.Recipe { return nil }

// Endpoint returns the URL and the credentials for a cell's account on a node; 0 is the first that is
// up. On an attached server it is the account that the user named.
func Endpoint(s drivers.Server, cell string, node int) (url string, options []nats.Option, err error) {
	return "", nil, errors.ErrUnsupported
}

// NodeOf returns the number of the node with a server name, or 0.
func NodeOf(serverName string) int { return 0 }

var _ = context.Background
