package cell

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
)

// Kind is a kind of group, and so a target.
type Kind struct {
	Target drivers.Target
	// Supports turns down what this kind lacks. The driver has already checked what all kinds share.
	Supports func(plan drivers.Plan, topics Topics) error
	// RetryTopics says that its recipe for retry needs [Group.RetryTopics].
	RetryTopics bool
	// Open may turn down the server's version.
	Open func(cell *Cell) (Groups, error)
}

// Groups runs one cell's groups. The session sees to topics, publishers, api steps and reading the log. It calls one
// method at a time, except that Subscribe may run beside any other.
type Groups interface {
	// Declare sets a group's configs, and its position on each partition of start. The group's topics exist. A queue that
	// is declared again or updated comes as a new Group with the same ID, and start then has only the partitions of new topics.
	// It returns the limits that are the group's; the session adds those of the topics.
	Declare(ctx context.Context, group *Group, start wire.Offsets) (drivers.Limits, error)

	// Subscribe and Fetch attach a member.
	Subscribe(ctx context.Context, group *Group, consumer drivers.Consumer, handle drivers.Handler) (drivers.Subscription, error)
	Fetch(ctx context.Context, group *Group, consumer drivers.Consumer, count int, handle drivers.Handler) (drivers.Subscription, error)

	// Sync is the barrier. When it is called, all that was published is in the log, with the markers of ended transactions.
	Sync(ctx context.Context) (quiet bool, err error)

	// Prospects reads the group's state, and returns what the group will do with the record at any offset that is still in
	// the log. It is Due for what waits or is held. It changes nothing, since a queue may be read again.
	Prospects(ctx context.Context, group *Group) (func(wire.Partition, int64) drivers.Prospect, error)

	// Delivery is [Cell.Delivery], with what only this kind can read from a record.
	Delivery(record *kgo.Record) drivers.Delivery

	// Delete removes a group, for a delete step, or after Close on an attached server. The broker may refuse.
	Delete(ctx context.Context, group *Group) error

	// Close ends every member and goroutine.
	Close(ctx context.Context) error
}

// Group is a queue, or the position of one subscriber or of one consumer with from. It never changes.
type Group struct {
	ID    string        // as the broker knows it
	Queue drivers.Queue // a subscriber's has only its name and topics; a position of its own has the queue that it reads
	Own   bool          // it is the position of one consumer

	Topics  []string // as the broker knows them, with RetryTopics, and without those of wildcards
	Pattern string   // anchored, for all of its topics, Topics too; empty without a wildcard

	DeadLetterTopic string                   // the topic of Queue.DeadLetter, which exists, and whose name begins with "dlq."
	RetryTopics     map[time.Duration]string // for each delay that a consumer of it may retry after, a topic that it alone reads

	Configs       map[string]string // native group configs, to be laid over the kind's own
	ReadCommitted bool              // native: its isolation level
	FindsStart    bool              // native: it is given no position, and the reset policy stays Kafka's default
}
