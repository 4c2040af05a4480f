package inspect

import (
	"cmp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// trialsOf returns the edited layouts that were tried for a vhost, by their names.
func (v *Variant) trialsOf(h *vhost) (trials []*vhost) {
	for _, t := range v.trials {
		if trialStem.ReplaceAllString(t.stem, "") == h.stem {
			trials = append(trials, t)
		}
	}
	slices.SortFunc(trials, func(a, b *vhost) int {
		return cmp.Or(len(a.Loaded.Claims)-len(b.Loaded.Claims), cmp.Compare(a.stem, b.stem))
	})
	return trials
}

// offerFixes gives each problem the least edit that has passed a trial.
func (v *Variant) offerFixes(h *vhost) {
	places := map[[2]string]*Finding{}
	for i, f := range h.found {
		places[[2]string{string(f.Kind), f.Subject}] = &h.found[i]
	}
	for _, t := range v.trialsOf(h) {
		if t.cutShort {
			v.leaveUntold("some fixes, whose scenarios did not run to their end")
		}
		t.harmless = t.doesNoHarmTo(h)
		if !t.harmless {
			continue
		}
		for _, c := range t.Loaded.Claims {
			f := places[[2]string{c.Kind, c.Subject}]
			if f != nil && f.Level == Problem && (!f.FixTried || c.Alternative < f.alternative) && t.mends(f) {
				f.Fix, f.FixTried, f.alternative, f.Choice = c.Text, true, c.Alternative, ""
			}
		}
	}
}

// doesNoHarmTo reports whether a trial ran to its end, and showed nothing newly lost, refused or stuck.
func (h *vhost) doesNoHarmTo(before *vhost) bool {
	if h.cutShort || h.cells[topology.ProbePaths] == "" || h.cells[topology.ProbeExpiry] == "" || harms(before, h) != nil {
		return false
	}
	for name, destination := range before.Destinations {
		for key, queues := range destination.Routes {
			now, tried := h.Destinations[name].Routes[key]
			if tried && slices.ContainsFunc(queues, func(queue string) bool { return !slices.Contains(now, queue) && h.has(queue) }) {
				return false
			}
		}
	}
	for queue, fates := range before.Rejected {
		narrowed := slices.ContainsFunc(h.Loaded.Claims, func(c teamfiles.Claim) bool { return Kind(c.Kind) == Copied && c.Subject == queue })
		now := outcomeOf(h.Rejected[queue], "any").To
		if h.has(queue) && !narrowed && slices.ContainsFunc(outcomeOf(fates, "any").To, func(to string) bool { return to != queue && !slices.Contains(now, to) }) {
			return false
		}
	}
	h.roles = rolesOf(h)
	h.found = h.findings()
	had := map[[3]string]bool{}
	for _, f := range before.found {
		for _, by := range f.causes {
			had[[3]string{string(f.Kind), f.Subject, string(by.flaw)}] = true
		}
	}
	for _, f := range h.found {
		// A queue that the edit has made for dead letters must keep them.
		grave := h.roles.parks[f.Subject] && !before.has(f.Subject) && f.Kind != Unreachable
		for _, by := range f.causes {
			if (by.level == Problem || grave) && !had[[3]string{string(f.Kind), f.Subject, string(by.flaw)}] {
				return false
			}
		}
	}
	return true
}

func (h *vhost) has(queue string) bool {
	_, has := h.Queues[queue]
	return has
}

// mends reports whether a trial has none of the flaws that make a finding a problem.
func (h *vhost) mends(f *Finding) bool {
	if f.Kind == Volatile && h.cells[topology.ProbeRestart] == "" {
		return false
	}
	flaws := f.flaws()
	return !slices.ContainsFunc(h.found, func(still Finding) bool {
		return still.Kind == f.Kind && still.Subject == f.Subject &&
			slices.ContainsFunc(still.causes, func(by cause) bool { return slices.Contains(flaws, by.flaw) })
	})
}
