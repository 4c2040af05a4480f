package facts

import "time"

// Value is a fact or a figure in normal form: nil, bool, int, float64 (never a whole number), string,
// []any or map[string]any. A value read back from JSON has the same form.
type Value = any

// Status is how a cell ended.
type Status string

// The ways that a cell can end.
const (
	Observed     Status = "observed"
	Refused      Status = "refused"
	Unsupported  Status = "unsupported"
	Inconclusive Status = "inconclusive"
	Error        Status = "error"
	Skipped      Status = "skipped"
)

// Observation is all that running a cell gave, before anyone judges it.
type Observation struct {
	Status   Status
	Code     string // the broker's, for a refusal
	Reason   string // why the status is not Observed
	Facts    map[string]Value
	Figures  map[string]Value     // over several rounds, the median of each number
	Rounds   map[string][]float64 // each figure that is a number, round by round
	Emulated []string             // the recipes of application code that ran
	Notes    []string
	Calls    []Call
	History  History // of the last round
	Took     time.Duration
}

// Call is a request in the broker's own terms.
type Call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"`
}
