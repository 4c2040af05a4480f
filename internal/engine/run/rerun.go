package run

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// maxReruns bounds how often a cell runs again.
const maxReruns = 2

// reruns collects the cells of one launch that must run again. It is safe for concurrent use.
type reruns struct {
	mu       sync.Mutex
	apart    group // each needs a broker of its own
	begun    group // one of them may have caused the trouble
	notBegun group
}

func (r *reruns) add(to *group, s *script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*to = append(*to, s)
}

func (r *reruns) spoiled() group { return slices.Concat(r.begun, r.notBegun) }

// groups puts the spoiled cells together for their first rerun. If they are spoiled again, those that had
// not begun are kept away from those that had.
func (r *reruns) groups() (groups []group) {
	for _, s := range r.apart {
		groups = append(groups, group{s})
	}
	parts := []group{r.spoiled()}
	if slices.ContainsFunc(r.begun, func(s *script) bool { return len(s.spoiled) > 1 }) {
		parts = []group{r.begun, r.notBegun}
	}
	for _, part := range parts {
		slices.SortFunc(part, func(a, b *script) int { return a.index - b.index })
		groups = append(groups, groupScripts(part)...)
	}
	return groups
}

// try runs a cell. If trouble that was not its own has spoiled it, and it has reruns left, it is put with
// those for later. What the cell observed plays no part in that.
func (s *deployment) try(ctx context.Context, script *script, later *reruns) (seen facts.Observation, final bool) {
	seen, err := s.measure(ctx, script)
	s.rendezvous.leave()
	trouble := s.trouble(ctx, seen, script.plan.Faults)
	_, own := errors.AsType[calls.Mistake](err)
	_, stalled := errors.AsType[stall](err)
	var why string
	switch {
	case trouble != nil:
		seen, why = discredit(seen, trouble), trouble.Error()
	case errors.Is(err, errApart):
		later.add(&later.apart, script)
		return seen, false
	case stalled, seen.Status == facts.Error && !own:
		why = seen.Reason
	}
	if why == "" || len(script.spoiled) == maxReruns {
		if seen.Notes = append(seen.Notes, s.cluster.Notes()...); script.untried() != "" {
			seen.Notes = append(seen.Notes, script.untried())
		}
		return seen, true
	}
	why, _, _ = strings.Cut(why, "; its log:")
	if script.spoiled = append(script.spoiled, why); seen.History.Len() > 0 {
		later.add(&later.begun, script)
	} else {
		later.add(&later.notBegun, script)
	}
	return seen, false
}
