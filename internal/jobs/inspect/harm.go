package inspect

import (
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// harm is a trial that ends worse for a queue than it did.
type harm struct {
	queue, trial string
	lost         bool // or else it is refused, or cannot be told
}

func losing(t topology.Fate) bool {
	return t.End == topology.EndDropped || givenUp(t) || t.Flaw == topology.FlawTurnsAway
}

// harms sets the trials of a vhost beside those of an earlier one. A queue that only one of them has is passed over.
func harms(before, after *vhost) (all []harm) {
	for _, queue := range sortedKeys(after.Queues) {
		if _, had := before.Queues[queue]; !had {
			continue
		}
		for _, trial := range []string{rejected, poison, circled, expired, overflow, restart} {
			was, now := before.fates(trial)[queue], after.fates(trial)[queue]
			if before.cellOf(trial, queue) == "" || after.cellOf(trial, queue) == "" {
				continue
			}
			if trial == circled && slices.ContainsFunc(sortedKeys(before.Poison[queue]), func(key string) bool { return losing(before.Poison[queue][key]) }) {
				continue
			}
			if lost := newly(was, now, losing); lost || newly(was, now, ends(topology.EndRefused)) || newly(was, now, ends(topology.EndUnknown)) {
				all = append(all, harm{queue, trial, lost})
			}
		}
	}
	return all
}

func ends(end topology.End) func(topology.Fate) bool {
	return func(t topology.Fate) bool { return t.End == end }
}

// newly reports whether some fate is now bad that was not, or is so after fewer deliveries. A key that was not tried
// before counts as all that were.
func newly(was, now map[string]topology.Fate, bad func(topology.Fate) bool) bool {
	someKey, some := keyWhere(was, bad)
	for key, fate := range now {
		old, tried := was[key]
		if !tried && some {
			old = was[someKey]
		}
		if bad(fate) && (!bad(old) || fate.Deliveries < old.Deliveries) {
			return true
		}
	}
	return false
}

var losesBy = map[string]string{
	rejected: "A reject", poison: "Running out of deliveries", circled: "That", expired: "Expiry", overflow: "Overflow", restart: "A restart",
}

// raiseNewLosses makes a problem of each finding that tells of a loss which an earlier variant did not have.
func (v *Variant) raiseNewLosses(earlier *Variant) {
	for _, h := range v.vhosts {
		at := slices.IndexFunc(earlier.vhosts, func(old *vhost) bool { return old.Loaded.Vhost == h.Loaded.Vhost })
		if at < 0 {
			continue
		}
		lost := map[[2]string]bool{}
		for _, harm := range harms(earlier.vhosts[at], h) {
			lost[[2]string{harm.queue, harm.trial}] = harm.lost
		}
		for i := range h.found {
			f := &h.found[i]
			for j, by := range f.causes {
				if !lost[[2]string{f.Subject, by.trial}] || !slices.Contains([]Kind{DeadLettersLost, Volatile, Dropped, Stuck, Deleted}, f.Kind) {
					continue
				}
				if !f.newLoss {
					f.Text += " " + losesBy[by.trial] + " loses a message here that " + earlier.Name() + " did not lose, or not as soon."
				}
				f.causes[j].level, f.newLoss = Problem, true
			}
			h.grade(f)
		}
	}
}
