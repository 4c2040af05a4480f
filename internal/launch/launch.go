// Package launch starts brokers from their recipes, harms them on request, and removes them.
package launch

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
)

// Launcher starts brokers. It is safe for concurrent use.
type Launcher interface {
	// Start returns when the broker has been shown to work and has announced the version asked for.
	// It fetches that version first if need be. What this launcher cannot do for the spec is a
	// [drivers.Skipped], and a topology that the broker lacks is a [drivers.Unsupported]; both come
	// before any work. Any other error ends with the first and last lines of the broker's log.
	Start(ctx context.Context, spec Spec) (Cluster, error)
}

// Spec is a broker to start.
type Spec struct {
	Broker   drivers.Broker
	Version  string // empty takes what an attached server announces, and else the default
	Topology drivers.Topology
	Settings drivers.Native // server configuration that a scenario asks for
	Cells    []drivers.Cell // all that will run on it
	Faults   []Fault        // the kinds that will be asked for
	Upgrades []string       // the versions that nodes will move to
	RealDisk bool           // faults or cost are measured: no memory-backed data, no tuning for a quick boot
	Timed    bool           // speed is measured, so no other broker may be running
	Fresh    bool           // trouble spoiled these cells before, so a kept broker will not do
}

// Fault is something done to a node. Its value is the step's word.
type Fault string

// The faults, and the steps that undo them.
const (
	Kill      Fault = "kill"
	Restart   Fault = "restart" // starts a node that is down; one that runs is killed first
	Pause     Fault = "pause"
	Resume    Fault = "resume"
	Partition Fault = "partition"
	Heal      Fault = "heal"
	Upgrade   Fault = "upgrade" // stops the node gracefully, and starts another version on its data
	Join      Fault = "join"
)

// Cluster is a running broker, of one node or several.
type Cluster interface {
	Server() drivers.Server
	Info() Info

	// Apply does a fault to a node, and returns once it has been seen to take hold, or else an error.
	// Node 0 stands for every node that a Restart, Resume, Heal or Join applies to. Only Upgrade reads version.
	Apply(ctx context.Context, fault Fault, node int, version string) error

	// Memory returns the resident bytes of all nodes.
	Memory(ctx context.Context) (int64, error)

	// Trouble returns an error, with the end of the log, if a node has died unasked or the broker has
	// raised an alarm that changes its behaviour. Nothing observed since it was last nil can be trusted.
	Trouble() error

	// Probe makes a handshake with each node that is up.
	Probe(ctx context.Context) error

	// Alarms lists those that the scenario's own settings have raised. They are no Trouble.
	Alarms() []string

	// Logs returns what each node has written so far, or at least the latest megabyte. It works after Stop too.
	Logs() []string

	// Stop ends the nodes and removes all that they left, within seconds, whatever their state.
	Stop() error
}

// Info is what a report says about a Cluster.
type Info struct {
	Launcher      string
	Image, Digest string
	Settings      map[string]string // those that are not the broker's default
	Serial        bool              // cells must run one at a time
}
