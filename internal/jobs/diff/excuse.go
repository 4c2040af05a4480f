package diff

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// excuse applies the accept entries to a cell that shows no change, yet is unexpected: once a baseline is
// renewed, that is what remains of a change that the scenario's author has not seen.
func (c *comparer) excuse(cell report.Result) {
	unmet := c.unmet(cell)
	if len(unmet) == 0 || !Told(cell) {
		return
	}
	if entry := c.accept(entryFor(cell, nil, unmet), nil, cell); entry != nil {
		c.add(report.Accepted, cell, "not as the scenario expects", "accepted: "+entry.Reason)
	}
}

// unmet lists the fields that miss an expectation.
func (c *comparer) unmet(cell report.Result) []string {
	var fields []string
	for _, check := range cell.Checks {
		switch {
		case check.Met || !c.Expectations:
		case check.Fact == statusField:
			return []string{statusField} // the facts that are missing follow from it
		case check.Fact == judging.CodeCheck:
			fields = append(fields, codeField)
		default:
			fields = append(fields, factPrefix+check.Fact)
		}
	}
	return fields
}

func (c *comparer) accept(needed Entry, was Behaviour, cell report.Result) *Entry {
	for i := range c.Accept {
		if entry := &c.Accept[i]; entry.names(cell) && entry.covers(needed, was, BehaviourOf(cell)) {
			c.used[entry] = true
			return entry
		}
	}
	return nil
}

// findStale names the entries that accepted nothing, but for those about a cell that this run left out
// or that told nothing.
func (c *comparer) findStale() {
	for i := range c.Accept {
		entry := &c.Accept[i]
		about := report.Result{Scenario: entry.Scenario, Target: entry.Target, Version: entry.Version}
		switch {
		case c.used[entry]:
		case slices.ContainsFunc(c.fresh.Results, func(cell report.Result) bool { return entry.names(cell) && Told(cell) }):
			c.add(report.Stale, about, entry.Where+": no change has the values that this entry pins")
		case c.selects(about) && !slices.ContainsFunc(c.fresh.Results, entry.names):
			c.add(report.Stale, about, entry.Where+": there is no such cell in this run"+c.hintFor(entry))
		}
	}
}

// hintFor suggests the scenario, or else the target, that an entry may have misspelt.
func (c *comparer) hintFor(entry *Entry) string {
	var scenarios, targets []string
	for _, cell := range c.fresh.Results {
		scenarios, targets = append(scenarios, cell.Scenario), append(targets, cell.Target)
	}
	switch {
	case !slices.Contains(scenarios, entry.Scenario):
		return suggest.Hint(entry.Scenario, scenarios)
	case !slices.Contains(targets, entry.Target):
		return suggest.Hint(entry.Target, targets)
	}
	return ""
}
