package inspect

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// shownBy lists the kinds of finding that each trial can show.
var shownBy = map[string][]Kind{
	rejected: {DeadLettersLost, Copied, Stuck, Endless, Dropped},
	poison:   {DeadLettersLost, Stuck, Endless, Dropped},
	expired:  {DeadLettersLost, Deleted, Dropped},
	overflow: {Fills, Dropped},
	restart:  {Volatile},
}

// leaveUntold notes what was not tried, and the kinds of finding that it may hide.
func (v *Variant) leaveUntold(why string, kinds ...Kind) {
	if !slices.Contains(v.Untold, why) {
		v.Untold = append(v.Untold, why)
	}
	for _, kind := range kinds {
		if !slices.Contains(v.untried[kind], why) {
			v.untried[kind] = append(v.untried[kind], why)
		}
	}
}

// Untried says why a finding of some kind could have been missed. It is nil if all that bears on the kind was tried.
func (v *Variant) Untried(kind Kind) []string { return v.untried[kind] }

// noteUnknowns has one sentence for each reason that some outcomes of a vhost are unknown.
func (v *Variant) noteUnknowns(h *vhost, queues []Queue) {
	where := (&Group{Finding: Finding{Vhost: h.Loaded.Vhost}}).Where()
	subjects, kinds := map[string][]string{}, map[string][]Kind{}
	for _, q := range queues {
		for i, o := range q.Outcomes() {
			if o.End == topology.EndUnknown && (o.Cell != "" || !v.cutShort) {
				subjects[o.Why], kinds[o.Why] = append(subjects[o.Why], q.Name), append(kinds[o.Why], shownBy[outcomeNames[i]]...)
			}
		}
	}
	for _, why := range sortedKeys(subjects) {
		v.leaveUntold(fmt.Sprintf("%s%s: %s", few(slices.Compact(subjects[why]), 4), where, why), kinds[why]...)
	}
	if unseen := slices.DeleteFunc(sortedKeys(h.Destinations), func(name string) bool { return !h.Destinations[name].Unseen }); len(unseen) > 0 {
		v.leaveUntold(few(unseen, 4)+where+": some publishes go on to an exchange that was left out", Unroutable)
	}
	for _, name := range sortedKeys(h.Policies) {
		if why := h.Policies[name].Why; why != "" {
			v.leaveUntold(name+where+": "+why, PolicyIgnored)
		}
	}
	for _, why := range h.Loaded.NotTried {
		v.leaveUntold(why+where, slices.DeleteFunc(slices.Clone(Kinds), func(kind Kind) bool { return kind == Unroutable })...)
	}
}

// Told reports whether every cell ran to its end, or could not be asked for.
func (in *Inspection) Told() bool {
	return !slices.ContainsFunc(in.Variants, func(v *Variant) bool { return v.cutShort })
}
