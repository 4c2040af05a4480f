package topology

// Flaw is what lies behind a finding, which decides how it is mended.
type Flaw string

// The flaws that a broker may be asked to advise on. In the comments, "it" is the queue that the finding is about.
const (
	FlawRefused        Flaw = "refused"
	FlawNoExchange     Flaw = "no-exchange"     // its dead-letter exchange does not exist
	FlawNoRoute        Flaw = "no-route"        // no queue takes its dead letters
	FlawCycle          Flaw = "cycle"           // its dead letters circle by expiry alone, and are dropped
	FlawPoisonCycle    Flaw = "poison-cycle"    // what runs out of deliveries comes back unrejected, and is dropped
	FlawQueueExpires   Flaw = "queue-expires"   // it is deleted before its messages expire
	FlawNoDeadLetters  Flaw = "no-dead-letters" // it drops what a worker gives up on, or what a limit removes
	FlawRetention      Flaw = "retention"       // it is a log, whose limits remove messages that nobody has read
	FlawPoison         Flaw = "poison"
	FlawRetryLoop      Flaw = "retry-loop"
	FlawCopied         Flaw = "copied"
	FlawGivenUp        Flaw = "given-up" // it keeps a message that it will never deliver again
	FlawNoReader       Flaw = "no-reader"
	FlawPolicyOutdone  Flaw = "policy-outdone"
	FlawPolicySkipped  Flaw = "policy-skipped"
	FlawUnroutable     Flaw = "unroutable"
	FlawUnreachable    Flaw = "unreachable"
	FlawVolatile       Flaw = "volatile"
	FlawNoAcknowledges Flaw = "no-acks" // it forgets a message once it has sent it
)

// The flaws that are known only by a [Repair] or a [Fate].
const (
	FlawSpent       Flaw = "spent"        // it drops a message that runs out of deliveries
	FlawParkedGets  Flaw = "parked-gets"  // it holds dead letters, and drops one that is looked at too often
	FlawNackLoops   Flaw = "nack-loops"   // its delivery limit does not count one way of giving a message back
	FlawSelfLoop    Flaw = "self-loop"    // it dead-letters straight to itself
	FlawKeysIgnored Flaw = "keys-ignored" // its dead-letter exchange has keys on its bindings, and is of a type that reads none
	FlawFills       Flaw = "fills"        // what has been finished still counts towards its limit
	FlawTurnsAway   Flaw = "turns-away"   // when it is full, dead letters that come to it are lost
	FlawNoConsumer  Flaw = "no-consumer"  // it is a stream that keeps only what some consumer wants, and has none
)
