package run

import (
	"syscall"
	"time"
)

// nap sleeps for a short time, closely. Go's timers on Linux wake up to a millisecond late, which is
// more than some brokers take to deliver, and would be counted as their latency.
func nap(d time.Duration) {
	span := syscall.NsecToTimespec(int64(d))
	_ = syscall.Nanosleep(&span, nil) // the caller reads the clock again after a signal
}
