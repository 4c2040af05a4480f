package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// question is a scenario on a target, at any version.
type question struct{ scenario, target string }

func questionOf(cell report.Result) question { return question{cell.Scenario, cell.Target} }

// index holds a report's cells by question.
type index map[question][]report.Result

func indexOf(cells []report.Result) index {
	byQuestion := index{}
	for _, cell := range cells {
		byQuestion[questionOf(cell)] = append(byQuestion[questionOf(cell)], cell)
	}
	return byQuestion
}

// pair finds the old cell to set beside a new one: at the same version, else at the only one.
// It returns nil when there is none.
func (old index) pair(cell report.Result) (*report.Result, error) {
	candidates := old[questionOf(cell)]
	if i := slices.IndexFunc(candidates, func(c report.Result) bool { return c.Version == cell.Version }); i >= 0 {
		return &candidates[i], nil
	}
	switch len(candidates) {
	case 0:
		return nil, nil
	case 1:
		return &candidates[0], nil
	}
	return nil, fmt.Errorf("cannot tell which version to compare %s with: there are %s",
		nameOf(cell.Scenario, cell.Target, cell.Version), strings.Join(versionsOf(candidates), ", "))
}

// CheckPairing returns the error that [Compare] would for these cells, which need no more than their
// scenario, target and version. One whose version is not known yet passes.
func CheckPairing(old *report.Report, planned []report.Result) error {
	before := indexOf(old.Results)
	for _, cell := range planned {
		if _, err := before.pair(cell); err != nil && cell.Version != "" {
			return err
		}
	}
	return nil
}

// AtVersions narrows two reports, which may be the same, to a version each, on the targets that have both.
func AtVersions(before, after *report.Report, from, to string) (narrowBefore, narrowAfter *report.Report, err error) {
	fromTargets, err := targetsAt(before, from)
	if err != nil {
		return nil, nil, err
	}
	toTargets, err := targetsAt(after, to)
	if err != nil {
		return nil, nil, err
	}
	keep := func(r report.Report, version string) *report.Report {
		r.Results = slices.DeleteFunc(slices.Clone(r.Results), func(cell report.Result) bool {
			return cell.Version != version || !fromTargets[cell.Target] || !toTargets[cell.Target]
		})
		return &r
	}
	narrowBefore, narrowAfter = keep(*before, from), keep(*after, to)
	if len(narrowBefore.Results) == 0 {
		return nil, nil, fmt.Errorf("no target ran at both %s and %s; name two versions of one broker", from, to)
	}
	return narrowBefore, narrowAfter, nil
}

func targetsAt(r *report.Report, version string) (map[string]bool, error) {
	targets := map[string]bool{}
	for _, cell := range r.Results {
		if cell.Version == version {
			targets[cell.Target] = true
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no cell ran at version %q; there are %s", version, strings.Join(versionsOf(r.Results), ", "))
	}
	return targets, nil
}

// versionsOf lists the cells' versions once each, oldest first.
func versionsOf(cells []report.Result) []string {
	versions := make([]string, len(cells))
	for i, cell := range cells {
		versions[i] = cell.Version
	}
	slices.SortFunc(versions, report.CompareVersions)
	return slices.Compact(versions)
}

func nameOf(scenario, target, version string) string {
	return strings.TrimSpace(scenario + " on " + target + " " + version)
}
