package drivers

import "time"

// Native holds a broker's own settings under its own names, as JSON values with int64 for whole
// numbers. They are laid over the neutral options: maps merge, lists replace, and nil removes a key.
type Native map[string]any

// Over returns base with n laid over it. Neither is changed.
func (n Native) Over(base map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(n))
	for key, value := range base {
		merged[key] = value
	}
	for key, value := range n {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			under, _ := merged[key].(map[string]any)
			merged[key] = Native(value).Over(under)
		default:
			merged[key] = value
		}
	}
	return merged
}

// Section returns the map under key, or nil.
func (n Native) Section(key string) Native {
	section, _ := n[key].(map[string]any)
	return section
}

// Queue is a queue step. A pointer is nil when the option is not set, since zero means something.
// Topics are dotted words, where "*" is one word and ">" is the broker's many-word wildcard.
type Queue struct {
	Name          string
	Topics        []string
	Durable       bool
	Exclusive     bool // owned by the connection of its first consumer
	AutoDelete    bool
	Expires       time.Duration // the queue goes when unused for this long
	TTL           *time.Duration
	MaxLength     *int64
	MaxBytes      *int64
	Overflow      Overflow
	DeliveryLimit *int64
	DeadLetter    string // a queue of the plan, which may be declared later
	AckTimeout    time.Duration
	Backoff       []time.Duration // the broker's own delays between deliveries
	MaxPriority   *int64
	SingleActive  bool
	Shards        int
	Replicas      int
	Node          int // where it is declared, from 1; 0 is any
	Native        Native
}

// Overflow is what a full queue does. Empty leaves it to the broker.
type Overflow string

// What a full queue can be asked to do.
const (
	DropOldest Overflow = "drop-oldest"
	RejectNew  Overflow = "reject"
)

// Consumer is one consumer of a consumer or fetch step.
type Consumer struct {
	Name       string
	Queue      string   // empty for a plain subscriber
	Topics     []string // of a plain subscriber
	Undeclared bool     // no queue step declares Queue
	Index      int      // its place among the consumers of Queue, from 0; picks the shard, unless the broker does
	Prefetch   int      // how many it may hold; 0 is no limit
	AutoAck    bool
	StopAfter  int // the handler gets this many and no more, and the rest stay with the broker; 0 is no end
	Priority   *int64
	From       *Start
	NoFlush    bool          // Subscribe returns without waiting for the broker, where the protocol allows
	Node       int           // from 1; 0 is any node that is up
	User       string        // of the plan; empty is the lab's own, who may do all
	KeepAlive  time.Duration // the lab calls [ReceiptExtras.KeepAlive] this often for each message in hand
	Uses       Uses
	Native     Native
}

// Uses lists what a consumer's handler may do with a [Receipt], beyond Ack.
type Uses struct {
	Requeue, DelayedRequeue, Reject, Reply bool
	Republish                              []string        // topics
	Retry                                  []time.Duration // the delays that it may pass to [ReceiptExtras.Retry]
	AckAll                                 bool
	// Several says that the handler may answer one delivery more than once, or answer under AutoAck. The driver must
	// then send every answer to the broker unchanged.
	Several bool
}

// Start is where a consumer with a cursor of its own begins.
type Start struct {
	Kind  StartKind
	Value int64     // the message number or the offset
	Time  time.Time // zero in a Plan, where it is not yet known

	// A consumer that comes back goes on after its last offset on each shard. Its start then holds for Shard alone, which
	// may be None, and Others is its start on the rest. A driver whose consumers read one shard each can ignore both.
	Shard  int
	Others *Start
}

// On returns where the consumer begins on a shard.
func (s Start) On(shard int) Start {
	for s.Others != nil && s.Shard != shard {
		s = *s.Others
	}
	return s
}

// StartKind is a form of the from option.
type StartKind string

// The forms of the from option.
const (
	FromFirst   StartKind = "first"
	FromLast    StartKind = "last"
	FromNext    StartKind = "next"
	FromMessage StartKind = "message"
	FromOffset  StartKind = "offset"
	FromTime    StartKind = "time"
)

// Publishing is what the messages of one publish or request step share.
type Publishing struct {
	Topic      string // as written, with any "{n}" or "{key}"; each Message has its own
	TTL        *time.Duration
	Priority   *int64
	Persistent bool
	Confirm    Confirm
	HasID      bool
	Atomic     Atomic // if set, the step's messages come as one batch
	User       string // of the plan; empty is the lab's own, who may do all
	Consumer   Native // for a republish, the native settings of the consumer that makes it
	Node       int    // from 1; 0 is any node that is up
	Native     Native
}

// Atomic is how a publisher ends messages that it has sent as one.
type Atomic string

// The ends of an atomic publish. Only a driver that lists "publish.atomic-open" gets Open.
// What is abandoned or left open, and has had no other answer, is [Unconfirmed].
const (
	Commit  Atomic = "commit"
	Abandon Atomic = "abandon"
	Open    Atomic = "open" // it is never ended, and the publisher stays connected until the session closes
)

// Confirm is how a publisher waits for the broker.
type Confirm string

// The ways to wait for the broker.
const (
	ConfirmEach  Confirm = "each"
	ConfirmBatch Confirm = "batch"
	ConfirmNone  Confirm = "none"
)

// Call is an api step: one request in the broker's own API.
type Call struct {
	Subject string
	Method  string
	Path    string
	Body    []byte // JSON, or the text of a body that was written as a string
}
