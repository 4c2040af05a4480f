package explore

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

// Finding is one way in which a broker failed: a symptom, under some kinds of fault.
type Finding struct {
	Number    int
	Symptom   Symptom
	Trial     *Trial   // of the smallest schedule that has shown it
	Schedules []string // the ids of those drawn that showed it
	Began     int      // with so many faults

	Runs, Recurred int  // of that schedule, on fresh nodes, after the trial
	Smallest       bool // every smaller schedule was tried
	Merged         bool // it turned out to be an earlier finding, and its number is free again
}

func (f *Finding) attempt(schedule Schedule) Attempt {
	return Attempt{Schedule: schedule, ID: f.Schedules[0] + "-shrunk", Version: f.Trial.Version}
}

// covers reports whether a trial has all that a finding needs.
func (s Space) covers(f *Finding, symptom Symptom, t *Trial) bool {
	return f.Symptom == symptom && f.Trial.Version == t.Version &&
		!slices.ContainsFunc(f.Trial.Kinds(), func(k Kind) bool { return !t.has(k) }) &&
		(s.Allowance(f) == nil || s.cutsMajority(t.Schedule)) // or a loss that nothing allows would hide behind one that is allowed
}

func (s Space) alike(a, b *Finding) bool {
	return s.covers(a, b.Symptom, b.Trial) && s.covers(b, a.Symptom, a.Trial)
}

// Headline says what happens, and after which faults.
func (f *Finding) Headline() string {
	var faults []string
	for _, fault := range f.Trial.Faults {
		faults = append(faults, string(fault.Kind))
	}
	return headlines[f.Symptom] + " after " + strings.Join(faults, ", ")
}

// Recurrence says how often the finding was seen again.
func (f *Finding) Recurrence() string {
	if f.Runs == 0 {
		return "It has not been run again."
	}
	return fmt.Sprintf("It recurred in %d of %s on fresh nodes.", f.Recurred, render.Count(f.Runs, "run"))
}

// Allowance returns the documentation that allows a finding, or nil if the lab knows of none. Lost messages are
// put down to unsynced writes only where most of the replicas lost power, and no disk was damaged too.
func (s Space) Allowance(f *Finding) *drivers.Citation {
	unsynced := s.Promise.Unsynced
	if unsynced == nil || f.Symptom != Lost || !s.cutsMajority(f.Trial.Schedule) || len(f.Trial.damaged()) > 0 {
		return nil
	}
	if unsynced.Versions != "" {
		versions, badRange := semver.NewConstraint(unsynced.Versions)
		version, badVersion := semver.NewVersion(f.Trial.Version)
		if badRange != nil || badVersion != nil || !versions.Check(version) {
			return nil
		}
	}
	return unsynced
}

// cutsMajority reports whether a majority of the queue's replicas are surely without power at one time. Where
// some nodes have no replica, the broker has chosen which, so a cut is taken to have struck those first.
func (s Space) cutsMajority(schedule Schedule) bool {
	dark := 0 // nodes
	for _, t := range schedule.without(func(f Fault) bool { return f.Kind != facts.PowerCut }).turns() {
		switch {
		case len(t.Nodes) == 0: // the leader, which no other fault overlaps
			if s.replicas() == 1 {
				return true
			}
		case t.ends:
			dark -= len(t.Nodes)
		default:
			dark += len(t.Nodes)
		}
		if dark-(s.Nodes-s.replicas()) > s.replicas()/2 {
			return true
		}
	}
	return false
}

// Tally is what a search has come to.
type Tally struct {
	Schedules, Passed int
	Findings          []*Finding
	Untold            []Untold
	Took              time.Duration
}

// Untold is a schedule that said nothing of the broker.
type Untold struct{ Schedule, Why string }

// WriteSummary prints the tally. where says where a finding is kept.
func (s *Search) WriteSummary(w io.Writer, where func(*Finding) string) {
	const mostUntold = 10
	space := s.Space
	fmt.Fprintf(w, "%s on %s %s, %s, seed %d, in %v\n", render.Count(s.Schedules, "schedule"), space.Target,
		strings.Join(s.Versions, ", "), render.Count(space.Nodes, "node"), s.Seed, s.Took.Round(time.Second))
	fmt.Fprintf(w, "%d passed, %d showed a finding, %d told nothing\n", s.Passed, s.Schedules-s.Passed-len(s.Untold), len(s.Untold))
	for _, f := range s.Findings {
		fmt.Fprintf(w, "\nFinding %d: %s, on %s %s\n", f.Number, f.Headline(), space.Broker.Title, f.Trial.Version)
		fmt.Fprintf(w, "  %s showed it. %s\n", render.Count(len(f.Schedules), "schedule"), f.Recurrence())
		if allowed := space.Allowance(f); allowed != nil {
			fmt.Fprintf(w, "  The documentation allows this: %s\n", allowed.URL)
		} else {
			fmt.Fprintf(w, "  %s\n", notKnown)
		}
		fmt.Fprintln(w, where(f))
	}
	if len(s.Untold) > 0 {
		fmt.Fprintln(w, "\nThese told nothing, and count neither for nor against the broker:")
	}
	for _, u := range s.Untold[:min(len(s.Untold), mostUntold)] {
		fmt.Fprintf(w, "  %s: %s\n", u.Schedule, render.Plain(u.Why))
	}
	if more := len(s.Untold) - mostUntold; more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
}

const notKnown = "The lab does not know whether the documentation allows this."
