package drivers

// Refusal is the broker saying no, in its own code and words. Any other error is the lab's trouble.
type Refusal struct {
	Code  string
	Words string
}

func (r *Refusal) Error() string { return r.Code + " " + r.Words }

// Unsupported says, in a sentence, why the protocol has no way to ask for something.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// Skipped says, in a sentence, why this driver or these servers cannot run a cell that others could.
// Unlike [Unsupported], it claims nothing about the broker.
type Skipped string

func (s Skipped) Error() string { return string(s) }

// Unproved says, as a clause, what the driver could not prove. The lab takes no fact that would rest on it, so the
// cell is inconclusive.
type Unproved string

func (u Unproved) Error() string { return string(u) }
