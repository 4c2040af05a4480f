package drivers

import "time"

// Promise is what a broker's makers promise of a target under faults. The command explore checks only that, and quotes
// the documentation beside a finding.
type Promise struct {
	Limits bool // a queue can be given a max_length, and drops or refuses single messages by it

	// Infancy is how long a new queue must be left alone before its nodes may be harmed.
	Infancy time.Duration
	// Recovery is longer than a sound broker takes to serve again, on a slow machine, once every fault has ended.
	Recovery time.Duration

	// Unsynced is set where the documentation says that a power cut can take confirmed messages.
	Unsynced *Citation
}

// Citation is a statement of a broker's makers.
type Citation struct {
	Says     string // in a sentence
	URL      string
	Versions string // those that it is true of, such as ">=4.0"; empty is all
}
