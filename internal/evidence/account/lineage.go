package account

import (
	"cmp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// lineage separates a message's own deaths from older ones, which a republish copied along with its headers. It must
// be shown a history's deliveries and republishes in order. The zero value is ready for use.
type lineage struct {
	delivered map[delivery][]drivers.Death // of dead letters
	copied    map[int32][]drivers.Death    // by the latest republish
}

type delivery struct {
	consumer facts.Name
	n        int32
}

func (l *lineage) republished(event *facts.Event) {
	if deaths := l.delivered[delivery{event.Actor, event.N}]; deaths != nil {
		if l.copied == nil {
			l.copied = map[int32][]drivers.Death{}
		}
		l.copied[event.N] = deaths
	}
}

// deaths returns the deaths that a delivered or found message has had since it was last sent.
func (l *lineage) deaths(h facts.History, event *facts.Event, republishedTo func(queue string) bool) []drivers.Death {
	detail := h.Detail(event)
	all := detail.Deaths
	if len(all) == 0 {
		if detail.DiedIn == "" {
			return nil
		}
		all = []drivers.Death{{Queue: detail.DiedIn, Cause: drivers.Cause(detail.Reason), Count: 1}}
	}
	if event.Kind == facts.Delivered {
		if l.delivered == nil {
			l.delivered = map[delivery][]drivers.Death{}
		}
		l.delivered[delivery{event.Actor, event.N}] = all
	}
	copied := l.copied[event.N]
	if copied == nil {
		return all
	}
	// Some brokers add to the copied record of deaths, and others start a new one. The copied deaths are taken away
	// only if the rest then begins in a queue that the copy was sent to.
	fresh := slices.Clone(all)
	for _, old := range copied {
		i := slices.IndexFunc(fresh, func(d drivers.Death) bool {
			return d.Queue == old.Queue && d.Cause == old.Cause && d.Count >= old.Count
		})
		if i < 0 {
			return all
		}
		fresh[i].Count -= old.Count
	}
	fresh = slices.DeleteFunc(fresh, func(d drivers.Death) bool { return d.Count == 0 })
	if len(fresh) == 0 && republishedTo(h.Text(event.Queue)) || len(fresh) > 0 && republishedTo(fresh[0].Queue) {
		return fresh
	}
	return all
}

// unroll lists deaths one by one, in order. A record counts the repeats of a loop, and keeps the order
// of their last round only.
func unroll(deaths []drivers.Death) (each []drivers.Death) {
	if len(deaths) == 0 {
		return nil
	}
	rounds := slices.MaxFunc(deaths, func(a, b drivers.Death) int { return cmp.Compare(a.Count, b.Count) }).Count
	loop := max(0, slices.IndexFunc(deaths, func(d drivers.Death) bool { return d.Count > 1 }))
	each = slices.Clone(deaths[:loop])
	for left := max(rounds, 1); left > 0; left-- {
		for _, death := range deaths[loop:] {
			if max(death.Count, 1) >= left {
				each = append(each, death)
			}
		}
	}
	return each
}
