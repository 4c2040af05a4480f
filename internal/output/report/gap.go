package report

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Gap is something that a run was asked to check, and checked none of. It keeps the run from passing, though no
// cell may have gone wrong.
type Gap struct {
	Subject string // a scenario's id, or the run or its baseline in words
	Text    string
}

// NothingCompared is the text of the gap of a gate that compared no cell.
const NothingCompared = "no cell told anything on both sides, so nothing was compared"

// Gaps lists a report's gaps. A shard has none of its cells', as another shard may have those that tell.
func (r *Report) Gaps() (gaps []Gap) {
	if !r.IsShard() {
		gaps = r.unasked()
	}
	if r.Review != nil && r.Review.NothingCompared {
		gaps = append(gaps, Gap{"the baseline", NothingCompared})
	}
	return gaps
}

// SayNotAsked is the line on the brokers that were left out, or empty for none.
func SayNotAsked(titles []string) string {
	if len(titles) == 0 {
		return ""
	}
	return "Not asked: " + strings.Join(titles, ", ") + ". To ask every target, run with --target all."
}

// NotAsked is [SayNotAsked] for the report's run.
func (r *Report) NotAsked() string {
	if r.Run == nil {
		return ""
	}
	return SayNotAsked(r.Run.NotAsked)
}

// IsShard reports whether other reports hold the rest of the run's cells.
func (r *Report) IsShard() bool { return r.Run != nil && r.Run.Shard != nil && r.Run.Shard.Of > 1 }

// unasked finds the named scenarios, or else the whole run, of which every cell was skipped. A cell that ended
// as an error or as inconclusive speaks for itself.
func (r *Report) unasked() (gaps []Gap) {
	const text = "every cell was skipped, so nothing was checked"
	asked := map[string]bool{}
	for _, cell := range r.Results {
		if cell.Status != facts.Skipped {
			asked[cell.Scenario] = true
		}
	}
	for _, s := range r.Scenarios {
		if s.Named && !asked[s.ID] {
			gaps = append(gaps, Gap{s.ID, text})
		}
	}
	if gaps == nil && len(asked) == 0 && len(r.Results) > 0 {
		return []Gap{{"the run", text}}
	}
	return gaps
}

// Names reports whether a call named a scenario by itself, and not by its folder or a tag.
func (r *Report) Names(id string) bool {
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.ID == id && s.Named })
}
