package report

import (
	"cmp"
	"math"
	"net/url"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// Sort puts the results in the order of the report's scenarios, then of its targets, then by version.
// Scenarios and targets that the report does not list come last, by name.
func (r *Report) Sort() {
	byScenario := orderOf(r.Scenarios, func(s Scenario) string { return s.ID })
	byTarget := r.TargetOrder()
	slices.SortStableFunc(r.Results, func(a, b Result) int {
		if order := cmp.Or(byScenario(a.Scenario, b.Scenario), byTarget(a.Target, b.Target)); order != 0 {
			return order
		}
		return CompareVersions(a.Version, b.Version)
	})
	slices.SortStableFunc(r.Servers, func(a, b Server) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), CompareVersions(a.Version, b.Version))
	})
}

// TargetOrder returns the comparison of targets' names that Sort uses.
func (r *Report) TargetOrder() func(a, b string) int {
	return orderOf(r.Targets, func(t Target) string { return t.Name })
}

func orderOf[T any](listed []T, name func(T) string) func(a, b string) int {
	before := make(map[string]int, len(listed)) // negative, so that a name that is not listed comes last
	for i, item := range slices.Backward(listed) {
		before[name(item)] = math.MinInt + i
	}
	return func(a, b string) int { return cmp.Or(cmp.Compare(before[a], before[b]), cmp.Compare(a, b)) }
}

// CompareVersions orders versions by their numbers. Text that is no version comes last.
func CompareVersions(a, b string) int {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	switch {
	case errA == nil && errB == nil:
		return cmp.Or(first.Compare(second), cmp.Compare(a, b))
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

// Anchor returns what follows "report.html#" in the link to a cell. It needs no more escaping in a URL.
func Anchor(scenario, target, version string) string {
	return url.QueryEscape(scenario) + "/" + url.QueryEscape(target) + "/" + url.QueryEscape(version)
}

// Anchor returns the cell's anchor, which no other cell of a report has.
func (r *Result) Anchor() string { return Anchor(r.Scenario, r.Target, r.Version) }
