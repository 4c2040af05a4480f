package drivers

import (
	"context"
	"time"
)

// Promiser is a Driver that knows what its broker's makers promise of a target under faults. The command explore
// checks only what is promised, and quotes the documentation beside a finding.
type Promiser interface {
	// Promise returns the promise for a target. The settings are those of the server that differ from the broker's
	// default.
	Promise(target string, settings Native) Promise
}

// Promise is what can be asked of a target under faults.
type Promise struct {
	Nothing  string // set if the target keeps no message at all, to a sentence that says so
	OneCopy  bool   // a queue cannot have replicas
	Limits   bool   // a queue can be given a max_length, and drops or refuses single messages by it
	Replicas bool   // its sessions are [ReplicaReader]s that can read each copy of a queue

	// Infancy is how long a new queue must be left alone before its nodes may be harmed.
	Infancy time.Duration
	// Recovery is longer than a sound broker takes to serve again, on a slow machine, once every fault has ended.
	Recovery time.Duration

	// Unsynced is set where the documentation says that a power cut can take confirmed messages.
	Unsynced *Citation
}

// Citation is a statement of a broker's makers.
type Citation struct {
	Says     string // in a sentence
	URL      string
	Versions string // those that it is true of, such as ">=4.0"; empty is all
}

// ReplicaReader is a Session that can read each node's own copy of a queue.
type ReplicaReader interface {
	// ReadReplicas passes on every message of each copy whose node is up, with its offset and without a
	// receipt. It returns those nodes, and changes nothing that the queue's consumers can see. The error
	// is a [Skipped] for a queue whose copies cannot be read apart.
	ReadReplicas(ctx context.Context, queue string, found func(node int, d Delivery)) (nodes []int, err error)
}
