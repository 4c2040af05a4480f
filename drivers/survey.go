package drivers

// Survey is what was in force at one time. The lab keeps it, so it must never change.
type Survey struct {
	// Unchanged says that nothing has been asked of the broker since the last survey that could make
	// this one differ. The other fields are then not read.
	Unchanged bool

	Queues []QueueState // all of the cell's, but for those of plain subscribers and the driver's own
	Router Router
}

// QueueState is one queue of a [Survey].
type QueueState struct {
	Name   string
	Limits Limits // its DeadLetter is not read
	Doubt  string // why the limits may be others than these, as a clause; empty if they are known

	// Store names the place that holds this queue's messages, such as a stream, if other queues can share it. The
	// messages of all those queues then count towards the same size limits.
	Store string
	// RemovedBy lists the queues that remove messages from this one as they finish or copy them. When a scenario asks for
	// the fate of this queue's messages, the lab looks in those queues too.
	RemovedBy []string

	DeadLetters   bool     // it passes dead letters on, even if no queue takes them
	DeadLettersTo []string // every queue that one of them could enter next, whatever its topic

	Empty bool  // the broker says that it holds nothing; false if it was not asked
	Swept bool  // a raw call since the last survey may have taken messages out of it
	Gains []int // messages sent earlier that have become this queue's since the last survey
}

// Router applies the routes of a [Survey] to a message. It asks the broker nothing, never reads a body,
// and is safe for concurrent use.
type Router interface {
	// Publish says where a message goes. For a republish, publishing has only its Topic.
	Publish(publishing Publishing, message Message) Route

	// DeadLetter says where a message goes if the queue dead-letters it, and under which topic.
	DeadLetter(queue string, message Message) (route Route, topic string)
}

// Route lists the queues that a message enters. No queue is in it twice.
type Route struct {
	To      []string `json:"to,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	Maybe   []string `json:"maybe,omitempty"` // the lab cannot tell whether it enters these
	Why     string   `json:"why,omitempty"`   // what makes Choices or Maybe uncertain, as a clause
}

// Choice is a set of queues of which a message enters exactly one.
type Choice struct {
	Among []string `json:"among"`
	// Key, unless it is empty, is the same for all messages for which the broker makes the same choice.
	Key string `json:"key,omitempty"`
}

// Death says that a queue has dead-lettered a message.
type Death struct {
	Queue string `json:"queue"`
	Cause Cause  `json:"cause"`
	Count int    `json:"count"` // how often, for this cause
}

// Cause is why a message was dead-lettered.
type Cause string

// The causes of a [Death].
const (
	CauseRejected      Cause = "rejected"
	CauseExpired       Cause = "expired"
	CauseOverflow      Cause = "overflow"
	CauseDeliveryLimit Cause = "delivery-limit"
)

// Part is what the lab needs of a last read.
type Part struct {
	Skip       []Span // the offsets of finished messages, ascending
	SkipBodies bool
}

// Span is a run of offsets, with both of its ends.
type Span struct{ First, Last int64 }
