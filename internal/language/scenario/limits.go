package scenario

import "time"

// The newest format that this release reads.
const format = 1

// MaxMessages is the highest number that a message can have.
const MaxMessages = maxMessages

const (
	defaultTimeout = time.Minute
	defaultSize    = 16
)

// The limits stand well above real use. They turn a slip of the finger into an error before any broker starts.
const (
	maxSteps       = 1000
	maxConsumers   = 1000
	maxValues      = 200 // facts and figures
	maxExpressions = 1000
	maxMessages    = 20_000_000
	maxSize        = 256 << 20
	maxVolume      = 64 << 30 // bytes of all bodies
	maxNameBytes   = 200      // leaves a driver room for a suffix where 255 is the most
	maxNodes       = 9
	maxShards      = 256
	maxRounds      = 100
	maxDelays      = 100
	maxRows        = 200     // of a matrix
	maxAtomic      = 1 << 30 // bytes of one atomic publish, which the lab builds at once
	maxAtomicCount = 100_000
	maxRate        = 10_000_000
	maxTime        = 24 * time.Hour       // of anything that the lab waits for
	maxLifetime    = 365 * 24 * time.Hour // of anything that only the broker times
)
