package schedule

import (
	"context"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/brokerlab/brokerlab/internal/base/poll"
)

const (
	// busyShare of all cores is more than a broker at rest uses, and less than one thread that spins on four.
	busyShare = 0.2
	// The looks leave a broker two seconds in which to clean up after a round.
	busyLook  = 200 * time.Millisecond
	busyLooks = 10
)

// loadAtRest is for when the lab asks nothing of the broker. It returns 0 as soon as a look finds the machine
// quiet, and else the least share of its CPU that was in use.
func loadAtRest(ctx context.Context, look func(context.Context) float64) float64 {
	least, looks := 1.0, 0
	_ = poll.Until(ctx, func(poll.Progress) time.Duration { return 0 }, func() (bool, error) { // a context that ends also ends the cell
		least, looks = min(least, look(ctx)), looks+1
		return least < busyShare || looks == busyLooks, nil
	})
	if least < busyShare {
		return 0
	}
	return least
}

// cpuInUse is 0 on a system that does not tell. A test puts a reading of its own in its place.
var cpuInUse = func(ctx context.Context) float64 {
	percent, err := cpu.PercentWithContext(ctx, busyLook, false)
	if err != nil || len(percent) == 0 {
		return 0
	}
	return percent[0] / 100
}
