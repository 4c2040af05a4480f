package drivers

import (
	"context"
	"time"
)

// Session is one cell's use of a broker. The lab calls one method at a time, except that Subscribe and
// Publisher may run beside any other, to reconnect. A context bounds the call that takes it, and every
// call returns promptly when it ends.
//
// A driver never retries on a client's behalf. Under [Plan.Faults] the lab repeats a call that failed,
// so a session dials a node that is up whenever a connection of its own is gone.
//
// What only some brokers can do is in [SessionExtras].
type Session interface {
	// Declare creates a queue, or asks for it again, and returns the limits that it asked for.
	Declare(ctx context.Context, queue Queue) (Limits, error)

	// Subscribe attaches a consumer on a connection of its own. It returns once the broker knows of it.
	Subscribe(ctx context.Context, consumer Consumer, handle Handler) (Subscription, error)

	// Publisher prepares to send the messages of one step.
	Publisher(ctx context.Context, publishing Publishing) (Publisher, error)

	// Sync is one round of the barrier. It makes all that was published, acked, requeued and rejected
	// before the call take effect. It reports quiet when the broker has nothing more to give any
	// subscription: no message that one has room for, none that a departed consumer held, and no dead
	// letter in transit. What was sent is then handled, or counted by [Subscription.Backlog].
	// Quiet rests on the broker's answers, never on silence. The lab calls Sync until it is quiet.
	Sync(ctx context.Context) (quiet bool, err error)

	// Stored returns how many messages the broker keeps for the queue, unacked ones included. If it cannot prove
	// the count, it returns its best guess with an [Unproved].
	Stored(ctx context.Context, queue string) (int64, error)

	// ReadBack passes every message that the broker keeps for the queue to found, without receipts,
	// and ends on the broker's own high-water mark. No step follows it, and handlers no longer act,
	// so it may detach consumers and consume. A queue may be read again. Sync and Stored are called
	// between last reads only for a queue with [Limits.TTLAtEntry], or whose consumer has
	// [SubscriptionExtras.Unanswered].
	ReadBack(ctx context.Context, queue string, found func(Delivery)) error

	// Close ends every connection and goroutine. On an attached server it removes what the cell made.
	Close(ctx context.Context) error
}

// Limits are the settings of a queue, native ones included, that can explain a missing message.
type Limits struct {
	TTL                *time.Duration `json:"ttl,omitempty"`
	MaxLength          *int64         `json:"max_length,omitempty"`
	MaxBytes           *int64         `json:"max_bytes,omitempty"`
	MaxPerTopic        *int64         `json:"max_per_topic,omitempty"` // it keeps this many of each topic, the newest
	DeliveryLimit      *int64         `json:"delivery_limit,omitempty"`
	DeadLetter         string         `json:"dead_letter,omitempty"`          // the queue that its dead letters go to
	DropsExpired       bool           `json:"drops_expired,omitempty"`        // what the TTL or a size limit removes is deleted, and never reaches DeadLetter
	RefusesNew         bool           `json:"refuses_new,omitempty"`          // when it is full it turns messages away, and drops none that it has confirmed
	DeadLettersRefused bool           `json:"dead_letters_refused,omitempty"` // what it turns away is dead-lettered
	TTLAtEntry         bool           `json:"ttl_at_entry,omitempty"`         // a message keeps the TTL that was in force when it entered
	KeepsFinished      bool           `json:"keeps_finished,omitempty"`       // finished messages count towards its limits, as in a log
	BodiesOnly         bool           `json:"bodies_only,omitempty"`          // MaxBytes counts nothing but bodies
	ReadyOnly          bool           `json:"ready_only,omitempty"`           // what consumers hold takes no room, and a full queue drops its next message
	LimitsReturns      bool           `json:"limits_returns,omitempty"`       // DeliveryLimit is how often a message may come back, so it gets one delivery more
	FreeRequeues       bool           `json:"free_requeues,omitempty"`        // a requeue does not count towards DeliveryLimit
	KeepsDeadLetters   bool           `json:"keeps_dead_letters,omitempty"`   // it keeps each dead letter until the next queue has taken it
	ByPriority         bool           `json:"by_priority,omitempty"`          // a message may overtake those of another priority
}

// Handler takes one consumer's deliveries, one at a time and in order. It may block for long, as a
// slow application does, and messages then wait wherever the real client keeps them.
type Handler func(Delivery)

// Subscription is an attached consumer. Its methods may be called while the handler runs.
type Subscription interface {
	// Backlog counts deliveries that have reached the client and whose handler has yet to return.
	Backlog() int

	// Lost yields the cause, once, if the broker or the network ends the subscription. It is a
	// [Refusal] when the broker said why.
	Lost() <-chan error

	// Cancel takes no more from the broker; receipts still work. With drain it returns when the backlog
	// has been handled. Without, the client drops the backlog and Cancel does not wait for the handler.
	Cancel(ctx context.Context, drain bool) error

	// Close says goodbye, once the acks sent so far have arrived. It does not wait for the handler.
	Close(ctx context.Context) error

	// Crash resets the socket, once the acks sent so far have arrived, and returns when the broker has
	// noticed. It does not wait for the handler.
	Crash(ctx context.Context) error
}

// Publisher sends the messages of one step. The lab calls one method at a time.
type Publisher interface {
	// Publish sends a batch in order and sets outcomes[i] for batch[i]. Unless the step asks for no
	// confirms it waits for them, and leaves Unknown where none came before ctx ended. An error says
	// that the connection is gone; the outcomes still hold. It keeps neither slice.
	Publish(ctx context.Context, batch []Message, outcomes []Outcome) error

	// Close frees the publisher. The next Sync still covers what it sent.
	Close(ctx context.Context) error
}
