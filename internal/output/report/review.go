package report

import "github.com/kballard/go-shellquote"

// Review is how a run stood to a baseline and to the changes that a team has accepted.
type Review struct {
	Baseline string    `json:"baseline,omitempty"` // the file; empty with --accept alone
	Findings []Finding `json:"findings"`

	Versions []string `json:"baseline_versions,omitempty"` // of the baseline's cells that were compared, as in "RabbitMQ 3.13.7"
	Accept   string   `json:"accept,omitempty"`            // the file of accepted changes
	ToAccept string   `json:"to_accept,omitempty"`         // an accept file for every change, but for the reasons

	NothingCompared bool `json:"nothing_compared,omitempty"` // the baseline vouches for no cell of the run
}

// Repeat adds to a command of compare the flags that make it end as the reviewed run did.
func (r *Review) Repeat(command string) string {
	if r == nil || command == "" {
		return command
	}
	if r.Baseline != "" {
		command += " --baseline " + shellquote.Join(r.Baseline)
	}
	if r.Accept != "" {
		command += " --accept " + shellquote.Join(r.Accept)
	}
	return command
}

// Finding is one thing that a review has to say about a cell.
type Finding struct {
	Scenario string      `json:"scenario"` // may be empty on a note
	Target   string      `json:"target"`
	Version  string      `json:"version"`
	Kind     FindingKind `json:"kind"`
	Text     string      `json:"text"` // one line: old beside new, or why

	Old      *Result `json:"old,omitempty"`       // the baseline's cell, where the new one differs from it
	Reason   string  `json:"reason,omitempty"`    // the team's, for accepting it
	ToAccept string  `json:"to_accept,omitempty"` // an accept file for this change alone
}

// FindingKind says what a finding means for the run.
type FindingKind string

// The kinds of finding.
const (
	Changed  FindingKind = "changed"  // fails the run
	Accepted FindingKind = "accepted" // passes, even where the cell's verdict is unexpected
	Missing  FindingKind = "missing"  // the baseline's cell was not run, and so has no Result
	Edited   FindingKind = "edited"   // the scenario is no longer the baseline's
	Untold   FindingKind = "untold"   // one side has no facts to compare
	Added    FindingKind = "new"      // the baseline lacks the cell
	Stale    FindingKind = "stale"    // an accepted change that did not happen
	Noted    FindingKind = "note"
)
