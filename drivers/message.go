package drivers

import "time"

// Message is one message to send.
type Message struct {
	N       int // its number in the scenario; travels with it, outside the body
	Topic   string
	ID      string         // for the broker's deduplication; may be empty
	Headers map[string]any // strings, booleans, int64 and float64; read only
	Body    []byte         // read only
	Form    *Form          // of a message for a user's program; only a driver that lists "app" gets one
}

// Outcome is what a publisher learned about one message.
type Outcome struct {
	Result  Result
	Refusal *Refusal // with Refused
	// Routed names the queues whose topics take the message, whatever the result; a plain subscriber
	// goes by its own name. It is empty for what the broker dropped as a duplicate. The lab only reads it.
	Routed []string
	// Duplicate says that the broker confirmed the message and dropped it, as one that it already had.
	Duplicate bool
	// Witnessed says that the broker itself reported Routed. Otherwise the driver worked it out from the routes.
	Witnessed bool
	// Shard tells apart the parts of a queue that have its size limits each to itself, as a log's partitions do. Any numbers
	// up to 32,767 will do. It is 0 where the limits are the whole queue's.
	Shard int
}

// Result is the broker's answer to a publish.
type Result uint8

// The answers to a publish.
const (
	Unknown     Result = iota // an answer was due and none came
	Confirmed                 // the broker took it
	Refused                   // the broker said no
	Unconfirmed               // no answer was asked for, or none exists
)

func (r Result) String() string {
	return [...]string{"unknown", "confirmed", "refused", "unconfirmed"}[r]
}

// Delivery is one message as a consumer gets it.
type Delivery struct {
	N           int // 0 for a message that the lab did not publish
	Topic       string
	Redelivered bool           // as the broker says
	Offset      int64          // in the broker's own numbering, which may be the shard's and may have gaps; or None
	Shard       int            // from 0, or None
	Headers     map[string]any // JSON values, less the lab's own headers; nil when there are none
	Reason      string         // if it has come as a dead letter, why it left the last of its Deaths, in the broker's word
	Attempt     int            // the broker's own count of its deliveries, from 1; 0 if it keeps none
	Receipt     Receipt

	// Deaths lists the queues that have dead-lettered it, as far as the message tells, the latest last.
	Deaths []Death
	// Body is read only, and only until the handler returns.
	Body []byte
	// Prospect is for a last read.
	Prospect Prospect
}

// None is the Offset or Shard of a delivery that has none.
const None = -1

// Receipt finishes a delivery, inside its handler or later. The lab uses a consumer's receipts one at
// a time. They need not wait for the broker, as Sync does that.
type Receipt interface {
	// Ack sends nothing where the consumer or the protocol has no acks.
	Ack() error
	Requeue(delay time.Duration) error
	Reject() error
	// Reply answers a request, and does not finish the delivery.
	Reply(body []byte) error
	// Republish sends the same number, headers and body to a topic, and waits for any confirm.
	// It does not finish the delivery.
	Republish(topic string) (Outcome, error)
}

// Reply is the answer to a request.
type Reply struct {
	From  string // the consumer that sent it
	Inbox string // the address that it came to
	Body  []byte
}

// Form is how a message that is made for a user's program differs from the lab's own. Frameworks refuse a header that is
// not text, so it bears its number as text.
type Form struct {
	ContentType string
	Unmarked    bool // it does not bear its number at all, as its body tells it from the others
	// Properties is the driver's own record of a [Captured] message. It takes the place of the message's headers.
	Properties any
}
