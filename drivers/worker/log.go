package worker

import (
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// LogAccess is the [Access] of a target whose [Traits] say Log. Its taps get a [LogWatcher], and its outlook has a [Log].
type LogAccess interface {
	Access
	// RunEnded says that a copy's process has ended, so that the group need not wait for it. Copies are numbered from 0,
	// in the order of the calls of Taps. It does not block.
	RunEnded(copyNumber int)
}

// LogWatcher hears what a tap reads of a program that keeps a position in a log. There a delivery only puts a message into
// the client's buffer, from which it may be dropped and fetched again.
type LogWatcher interface {
	Watcher
	// Committed says that the program sends a commit that passes these messages. The broker may yet refuse it.
	Committed(numbers []int)
	// Skipped takes a message that the program has begun to read behind. With atEnd, that is because its group had no
	// position, and it began at the end of the log.
	Skipped(d drivers.Delivery, atEnd bool)
	// Sidelined says that the queue's group has given the copy a share of its other topics, and none of the queue.
	Sidelined()
}

// Log is where a program's group stands, by the broker's word. Saved histories hold it.
type Log struct {
	// Ahead lists the messages that the group has yet to pass, of those that the driver can name.
	Ahead []int `json:"ahead,omitempty"`
	// Retrying lists those of them that wait in a retry topic, for a delay that only the program knows.
	Retrying []int `json:"retrying,omitempty"`
	// Spared is the longest that the group would have waited for a dead member, had the lab not removed it.
	Spared time.Duration `json:"spared,omitempty"`
	// Slipped says that the program may have reached the broker by another way than the relay.
	Slipped bool `json:"slipped,omitempty"`
}
