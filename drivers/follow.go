package drivers

import (
	"context"
	"time"
)

// Follower is an [AppEntrance] that can serve the steps feed and drain: it follows a message beyond the program's queue.
type Follower interface {
	// Outlook says what the broker will still do for the program. It takes no message.
	Outlook(ctx context.Context) (Outlook, error)

	// Elsewhere passes found every message that the cell's other queues keep. The program has gone, and no step
	// follows, so it may consume them.
	Elsewhere(ctx context.Context, found func(Resting)) error

	// Capture returns a tap for one connection of a team's sender. It passes each message that the sender publishes to
	// made, in place of the broker, and sees to it that the sender gets the answer that it waits for.
	Capture(watcher Watcher, made func(Captured)) Tap

	// Reaches reports whether a message would come to the program's queue.
	Reaches(ctx context.Context, message Captured) (bool, error)
}

// Outlook is what the broker will still do for a program. Saved histories hold it.
type Outlook struct {
	Due     bool `json:"due,omitempty"`     // its queue has a message for it, or awaits its answer to one
	Retries bool `json:"retries,omitempty"` // some other queue passes its messages to the program's when their time is up
	Delayed bool `json:"delayed,omitempty"` // a message waits in such a queue
	// Delay is the longest that the broker's timers may keep back a message that it has for the program.
	Delay time.Duration `json:"delay,omitempty"`
	// Deliveries is how often the queue delivers a message at most, if the team has set a limit. A broker's default is none.
	Deliveries int `json:"deliveries,omitempty"`
}

// Resting is a message in another queue than the program's.
type Resting struct {
	Delivery
	Queue   string
	Returns bool // it will go to the program's queue when its time is up
}

// Captured is a message as a team's sender has made it.
type Captured struct {
	Message        // with a Form, and no number
	Native  Native // of a publish step that sends it the same way
	To      string // where it was sent, in words
}

// Form is how a message that is made for a user's program differs from the lab's own. Frameworks refuse a header that is
// not text, so it bears its number as text.
type Form struct {
	ContentType string
	Unmarked    bool // it does not bear its number at all, as its body tells it from the others
	// Properties is the driver's own record of a [Captured] message. It takes the place of the message's headers.
	Properties any
}

// Tracker is a [Watcher] that also hears what a [Follower] needs.
type Tracker interface {
	// Forwarded takes a message that the program publishes, with where it goes in words.
	Forwarded(message Delivery, to string)
	// Lent follows the delivery of message n under an ack timeout that is the lab's, and not the program's own.
	// Each call of extend starts that timeout again.
	Lent(n int, extend func())
}
