// Package server says how to get, start and reach NATS servers.
package server

import (
	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

const (
	command = "nats-server"

	clientPort  = "client"
	routePort   = "route"
	gatewayPort = "gateway"
	leafPort    = "leaf"
)

// Recipe returns the launch recipe. Each cell gets an account, with the mappings and users that accountOf returns for it.
func Recipe(accountOf func(drivers.Cell) Account) drivers.Recipe {
	return drivers.Recipe{
		Program: drivers.Program{
			Command:   command,
			Linked:    natsserver.VERSION,
			Inspect:   kit.VersionBy(command + `: v(\S+)`),
			GoPackage: "github.com/nats-io/nats-server/v2",
		},
		Image:         drivers.Image{Name: "nats:{version}", ConfigDir: "/etc/nats", DataDir: "/data"},
		Ports:         map[string]int{clientPort: 4222},
		PeerPorts:     map[string]int{routePort: 6222, gatewayPort: 7222, leafPort: 7422},
		Configure:     func(node drivers.Node) (drivers.Setup, error) { return configure(node, accountOf) },
		Ready:         ready,
		Ping:          ping,
		Check:         checkSettings,
		InForce:       inForce,
		Alarms:        []string{"JetStream out of ", "resource limits exceeded for server", "Critical write error", "no space left on device"},
		AlarmSettings: []string{"jetstream.max_"},
		Clustering:    &drivers.Clustering{Supports: supports, Formed: formed, CaughtUp: caughtUp, Reaches: reaches},
		Attach: &drivers.Attach{
			Example: "nats://user:password@host:4222",
			Options: map[string]string{credsOption: "a NATS credentials `file`"},
			Serial:  true,
			Makes: "streams in its account, which a later run then refuses to use. " +
				"List them with `nats stream ls`, and remove each that the lab made with `nats stream rm NAME`.",
		},
	}
}
