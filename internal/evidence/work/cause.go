package work

// Cause names a kind of finding. Reports hold these words.
type Cause = string

// The causes of a loss.
const (
	AutomaticAcks   Cause = "automatic-acks"    // the broker was done with it as it sent it
	AcksBeforeWork  Cause = "acks-before-work"  // its lines show work after the ack
	AcksAsItEnds    Cause = "acks-as-it-ends"   // it acked the message after SIGTERM
	AckedWithLater  Cause = "acked-with-later"  // a cumulative ack passed it
	AckedUnfinished Cause = "acked-unfinished"  // it acked the message, and the wire does not show why
	SentNowhere     Cause = "sent-nowhere"      // it published a copy that no queue has, and acked the message
	Rejected        Cause = "rejected"          // and no dead-letter queue has it
	OutOfDeliveries Cause = "out-of-deliveries" // by the team's own limit
	Gone            Cause = "gone"              // the broker has it no more, though the program never acked it
)

// The causes of messages that are not lost, and not finished either.
const (
	NotBack      Cause = "not-back" // it does not read its queue
	KeepsExiting Cause = "keeps-exiting"
	Heartbeat    Cause = "heartbeat"   // a silent connection was not found in time
	Stuck        Cause = "stuck"       // it reads its queue, and gets no further
	SetsAside    Cause = "sets-aside"  // messages that it should have finished
	NoMessages   Cause = "no-messages" // the broker took none
)

// The other causes.
const (
	NeverAcks     Cause = "never-acks"
	FinishedTwice Cause = "finished-twice"
	OutputLost    Cause = "output-lost"
	PoisonLoops   Cause = "poison-loops"   // the bad message came too often, or is still due again
	PoisonDropped Cause = "poison-dropped" // the program never dealt with it, and a default of the broker's ended it
)
