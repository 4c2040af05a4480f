package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Repeats folds the runs of one cell, of which there must be at least one, into a result.
//
// It is unstable when two runs that told something disagree. A run that told nothing is no disagreement,
// but it stands for the cell unless another shows something worse. Whenever the runs were not all alike,
// the variants list them, commonest first.
func Repeats(runs []report.Result) report.Result {
	var groups [][]report.Result
	var reruns []string
	seconds := 0.0
	for _, run := range runs {
		seconds, reruns = seconds+run.Seconds, append(reruns, run.Reruns...)
		i := slices.IndexFunc(groups, func(group []report.Result) bool { return alike(group[0], run) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], run)
	}
	slices.SortStableFunc(groups, func(a, b []report.Result) int { return len(b) - len(a) })

	var told, untold []report.Result
	var variants []report.Variant
	var notes []string
	for _, group := range groups {
		run := group[0]
		variants = append(variants, report.Variant{Times: len(group), Status: run.Status, Facts: run.Facts})
		if diff.Told(run) {
			told = append(told, run)
		} else {
			untold = append(untold, run)
			notes = append(notes, fmt.Sprintf("%d of %d repeats ended as %s", len(group), len(runs), diff.Standing(run)))
		}
	}

	result := representative(told, untold)
	result.Seconds, result.Unstable, result.Reruns = seconds, len(told) > 1, reruns
	if len(groups) > 1 {
		result.Variants = variants
		result.Evidence = withNotes(result.Evidence, notes)
	}
	return result
}

func alike(a, b report.Result) bool {
	if !diff.Told(a) || !diff.Told(b) {
		return a.Status == b.Status // facts taken before the lab gave up are not to be relied on
	}
	return len(diff.Between(a, b)) == 0
}

// representative picks the run whose evidence is most worth reading.
func representative(told, untold []report.Result) report.Result {
	if i := slices.IndexFunc(told, func(run report.Result) bool { return run.Verdict == judging.Unexpected }); i >= 0 {
		return told[i]
	}
	if len(told) > 1 || len(untold) == 0 {
		return told[0]
	}
	// A skip fails nothing, so it must not stand in front of an error.
	return untold[max(0, slices.IndexFunc(untold, func(run report.Result) bool { return run.Status != facts.Skipped }))]
}

func withNotes(evidence *report.Evidence, notes []string) *report.Evidence {
	if len(notes) == 0 {
		return evidence
	}
	noted := *cmp.Or(evidence, &report.Evidence{})
	noted.Notes = slices.Concat(notes, noted.Notes)
	return &noted
}
