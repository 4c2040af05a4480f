// Package bisect finds the neighbouring versions between which a cell's behaviour changes.
package bisect

import (
	"context"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Search is one scenario on one target, over versions.
type Search struct {
	Scenario, Target string
	Versions         []string // in any order
	Scan             bool     // try every version
	// Try runs the cell at a version. Unless the context has ended, an error only steps over that version.
	Try func(ctx context.Context, version string) (report.Result, error)
}

// Bisection is what a search found. Every list is oldest first.
type Bisection struct {
	Scenario    string    `json:"scenario"`
	Target      string    `json:"target"`
	Changes     []Change  `json:"changes"`
	Tried       []Trial   `json:"tried"`
	SteppedOver []Failure `json:"stepped_over"`
	Untried     []string  `json:"untried"`
}

// Change is a pair of versions that behave differently, with none between them that could run.
type Change struct {
	From        string            `json:"from"`
	To          string            `json:"to"`
	Differences []diff.Difference `json:"differences"`
	SteppedOver []string          `json:"stepped_over"` // between the two; the change may have come with one of them
	Command     string            `json:"command,omitempty"`
}

// Trial is what a version did.
type Trial struct {
	Version string                 `json:"version"`
	Status  facts.Status           `json:"status"`
	Facts   map[string]facts.Value `json:"facts"`
	Answer  string                 `json:"answer,omitempty"`
}

// Failure is a version that told nothing.
type Failure struct {
	Version string `json:"version"`
	Reason  string `json:"reason"`
}

// Run searches. It fails when it has fewer than two versions, or when the context ends.
func (s Search) Run(ctx context.Context) (Bisection, error) {
	s.Versions = slices.Compact(slices.SortedFunc(slices.Values(s.Versions), report.CompareVersions))
	if len(s.Versions) < 2 {
		return Bisection{}, fmt.Errorf("--versions: a search needs at least two different versions, and has %d", len(s.Versions))
	}
	t := trials{Search: s, cells: make([]*report.Result, len(s.Versions))}
	if s.Scan {
		for i := range s.Versions {
			t.tells(ctx, i)
		}
	} else {
		t.fromTheEnds(ctx)
	}
	if err := ctx.Err(); err != nil {
		return Bisection{}, err
	}
	return t.bisection(), nil
}

// trials holds each version's cell, or nil while it is untried.
type trials struct {
	Search
	cells []*report.Result
}

// tells tries a version, once, and reports whether that told anything.
func (t *trials) tells(ctx context.Context, i int) bool {
	if ctx.Err() != nil {
		return false
	}
	if t.cells[i] == nil {
		cell, err := t.Try(ctx, t.Versions[i])
		if err != nil {
			cell = report.Result{Status: facts.Error, Reason: err.Error()}
		}
		t.cells[i] = &cell
	}
	return diff.Told(*t.cells[i])
}

func (t *trials) fromTheEnds(ctx context.Context) {
	low, high := 0, len(t.cells)-1
	for low <= high && !t.tells(ctx, low) {
		low++
	}
	for low < high && !t.tells(ctx, high) {
		high--
	}
	t.halve(ctx, low, high)
}

// halve narrows down each change that shows between two versions that told.
func (t *trials) halve(ctx context.Context, low, high int) {
	if high-low < 2 || len(diff.Between(*t.cells[low], *t.cells[high])) == 0 {
		return
	}
	middle := (low + high) / 2
	for distance := range high - low {
		for _, i := range []int{middle - distance, middle + distance} {
			if low < i && i < high && t.tells(ctx, i) {
				t.halve(ctx, low, i)
				t.halve(ctx, i, high)
				return
			}
		}
	}
}

func (t *trials) bisection() Bisection {
	o := Bisection{Scenario: t.Scenario, Target: t.Target, Changes: []Change{}, Tried: []Trial{}, SteppedOver: []Failure{}, Untried: []string{}}
	last := -1
	for i, cell := range t.cells {
		switch version := t.Versions[i]; {
		case cell == nil:
			o.Untried = append(o.Untried, version)
		case !diff.Told(*cell):
			o.SteppedOver = append(o.SteppedOver, Failure{version, diff.Standing(*cell)})
		default:
			o.Tried = append(o.Tried, Trial{version, cell.Status, cell.Facts, cell.Answer})
			if last >= 0 {
				if differences := diff.Between(*t.cells[last], *cell); len(differences) > 0 {
					o.Changes = append(o.Changes, Change{t.Versions[last], version, differences, t.Versions[last+1 : i], cell.Command})
				}
			}
			last = i
		}
	}
	return o
}
