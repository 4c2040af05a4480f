package drivers

// Prospect is what a queue will still do with a message that nobody has finished. A log keeps the bytes of messages that
// it will never deliver again, so a last read that finds one must say which kind it is.
type Prospect uint8

// The prospects. Saved histories hold these numbers.
const (
	Unstated  Prospect = iota // the driver does not say
	Due                       // the queue will deliver it
	Buffered                  // it will not, but a live client has it in line for its handler
	Exhausted                 // it is out of deliveries, and the broker has yet to act on that
	GivenUp                   // the broker has ended it, as rejected or out of deliveries
	Passed                    // the queue has moved past it for another reason, such as an ack that covered it
	Unclear                   // the broker's state fits more than one of these
)
