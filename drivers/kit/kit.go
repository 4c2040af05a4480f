// Package kit holds the parts that every driver needs and that know no broker.
//
//   - [Pump] takes deliveries from a client to a handler, and is most of a [drivers.Subscription].
//   - [Routes] and [Wildcards] work out which queues take a topic.
//   - [Node], [Addr] and [Conns] choose a node, and dial it again when a connection has ended.
//   - [Socket] and [Dialer] make connections that can be reset or go silent.
//   - [Lacks] and [Shape] check a plan and native settings without a server.
//
// Barriers, last reads and the parsing of a protocol stay with each driver, since they are its own proof.
package kit

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

var pace = poll.Doubling(500*time.Microsecond, 20*time.Millisecond)

// Until calls check until it says yes or returns an error, with pauses that grow to 20 ms. It checks at least once.
// If ctx ends first, it returns the context's cause.
func Until(ctx context.Context, check func() (bool, error)) error {
	return poll.Until(ctx, pace, check)
}
