package launch

import (
	"context"
	"io"

	"github.com/brokerlab/brokerlab/drivers"
)

const loopback = "127.0.0.1"

// host runs the nodes of one cluster, as processes or as containers. Calls for different nodes may overlap.
type host interface {
	// place fills in the paths and addresses of a node.
	place(node *drivers.Node)
	// run starts a node on the data that it had, if it has run before.
	run(ctx context.Context, node drivers.Node, setup drivers.Setup, log io.Writer) (instance, error)
	// link joins a node to its peers, or cuts it off from them. A second cut takes what the first has missed.
	link(ctx context.Context, node int, linked bool) error
	// disks returns the disk of each node, or nil if no fault needs them.
	disks() []Disk
	// folder is where the nodes keep what the lab can see of their data.
	folder() string
	// close ends all that was started, and removes all that was made.
	close() error
}

// instance is one life of a node, from its start to its exit.
type instance interface {
	addr(port string) string
	// signal asks for a change, and waits only for a pause.
	signal(ctx context.Context, s signal) error
	memory(ctx context.Context) (int64, error)
	// exited is closed when the node has ended and its log is complete. Then status says how it ended.
	exited() <-chan struct{}
	status() string
}

type signal int

const (
	sigKill signal = iota
	sigTerminate
	sigPause
	sigResume
)

func hasExited(i instance) bool {
	select {
	case <-i.exited():
		return true
	default:
		return false
	}
}
