//go:build !linux

package launch

import "github.com/brokerlab/brokerlab/drivers"

// noLocalPartition says why local nodes cannot be partitioned on this system, if they cannot.
const noLocalPartition = "Local processes can be partitioned on Linux only; use --launcher docker."

func (socket) setDeaf(bool) error { return drivers.Skipped(noLocalPartition) }
