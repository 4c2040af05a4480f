package topology

// Repair asks for an edit that may mend one flaw.
type Repair struct {
	Flaw        Flaw
	Subject     string        // the queue, destination or policy that has it
	Refusal     RefusedObject // for FlawRefused
	Meant       string        // for FlawCopied, the one queue that should get them, if that is plain
	Alternative int           // which of the broker's edits for this flaw, from 0 for the least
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
