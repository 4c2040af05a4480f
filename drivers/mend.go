package drivers

// Repair asks for an edit that may mend one flaw.
type Repair struct {
	Flaw    Flaw
	Subject string        // the queue, entrance or policy that has it
	Refusal RefusedObject // for FlawRefused
	Meant   string        // for FlawCopied, the one queue that should get them, if that is plain
	Way     int           // which of the broker's edits for this flaw, from 0 for the least
}

// Mended is a layout with some edits made.
type Mended struct {
	Layout        // to be loaded with no conversion
	Export []byte // the same, as the broker's own tools take it
	Edits  []Edit // one for each repair
}

// Edit is one change of a layout.
type Edit struct {
	Text    string // says what was changed; empty if the broker has no such edit
	Remakes string // the sort of object that must be made again to get it, if any
}

// Mender edits a layout, after any conversion, by what the probes saw of it. The lab tries each edit before it calls it a fix.
type Mender func(load Load, seen *Probed, repairs []Repair) (Mended, error)

// The flaws that are known only by a [Repair] or a [Trip].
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
