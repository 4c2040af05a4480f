package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const (
	ms = time.Millisecond
	// maxFaults leaves room for two rounds of overlapping faults, and keeps a schedule near a minute.
	maxFaults = 6
	// firstConfirms is how many messages the queue confirms before any fault.
	firstConfirms = 20
	// drawsForEach is how often a fault that does not fit is drawn again.
	drawsForEach = 20
)

// Times are picked from short lists, so that scenarios stay easy to read.
var (
	// instants are for striking while a node starts or catches up.
	instants = []time.Duration{10 * ms, 20 * ms, 50 * ms, 100 * ms, 300 * ms, 1000 * ms, 2000 * ms}
	// spells in a cluster must sometimes outlast an election. A single node holds none.
	clusterSpells = []time.Duration{100 * ms, 500 * ms, 1000 * ms, 2000 * ms, 4000 * ms, 7000 * ms, 10000 * ms}
	singleSpells  = []time.Duration{50 * ms, 100 * ms, 300 * ms, 500 * ms, 1000 * ms}
)

type random struct{ *rand.Rand }

func pick[T any](d random, among ...T) T { return among[d.IntN(len(among))] }

func (d random) oneIn(n int) bool { return d.IntN(n) == 0 }

// Draw returns the schedule with this number. It depends on the space, the seed and the number alone.
func (s Space) Draw(seed uint64, number int) Schedule {
	d := random{rand.New(rand.NewPCG(seed, uint64(number)))}
	schedule := Schedule{Workload: s.drawWorkload(d)}
	// A schedule that keeps to a few kinds repeats them, and so reaches states that a mix of all seldom does.
	kinds := slices.DeleteFunc(slices.Clone(s.Kinds), func(Kind) bool { return d.oneIn(3) })
	if len(kinds) == 0 {
		kinds = s.Kinds
	}
	wanted := 1 + d.IntN(maxFaults)
	for draws := 0; len(schedule.Faults) == 0 || len(schedule.Faults) < wanted && draws < wanted*drawsForEach; draws++ {
		longer := schedule
		longer.Faults = append(slices.Clone(schedule.Faults), s.drawFault(d, pick(d, kinds...), schedule.Faults))
		if s.bears(longer) {
			schedule = longer
		}
	}
	if schedule.has(facts.Corrupt) { // the message to corrupt must still be there
		schedule.Workload.Prefetch, schedule.Workload.Limit, schedule.Workload.Refuses = 0, 0, false
	}
	return schedule
}

func (s Space) drawWorkload(d random) Workload {
	w := Workload{Rate: pick(d, 20, 50, 200), Size: pick(d, 64, 64, 1024), Batch: d.oneIn(3), Prefetch: pick(d, 0, 0, 0, 1, 20)}
	if w.Rate == 20 && d.oneIn(2) {
		w.Size = 16 << 10 // brokers store large messages in other ways, and begin new files sooner
	}
	if s.Promise.Limits && d.oneIn(4) {
		w.Limit, w.Refuses = w.Rate*pick(d, 5, 15), d.oneIn(2)
	}
	return w
}

func (s Space) drawFault(d random, kind Kind, before []Fault) Fault {
	spells := clusterSpells
	if s.Nodes == 1 {
		spells = singleSpells
	}
	t := traitOf(kind)
	f := Fault{Kind: kind, Nodes: []int{1 + d.IntN(s.Nodes)}, Hasty: t.stops && d.oneIn(2)}
	switch {
	case s.Nodes == 1:
	case t.aims && d.oneIn(3):
		f.Nodes = nil
	case t.together && d.oneIn(2):
		f.Nodes = d.Perm(s.Nodes)[:2+d.IntN(s.Nodes-1)]
		for i := range f.Nodes {
			f.Nodes[i]++
		}
		slices.Sort(f.Nodes)
	}
	f.At = pick(d, spells[:3]...)
	if len(before) > 0 {
		switch last := before[len(before)-1]; d.IntN(5) {
		case 0, 1: // while the last one lasts
			f.At = last.At + pick(d, slices.Concat(instants, spells)...)
		case 2, 3: // while the broker recovers from it
			f.At = last.Until + pick(d, instants...)
			if len(f.Nodes) == 1 && len(last.Nodes) == 1 && d.oneIn(2) {
				f.Nodes = last.Nodes
			}
		default:
			f.At = last.Until + pick(d, spells...)
		}
	}
	f.Until = f.At
	if !t.brief {
		f.Until += pick(d, spells...)
	}
	switch kind {
	case facts.BadDisk:
		f.How = pick(d, "full", "write-error", syncError)
		if f.How == syncError && s.Promise.Unsynced != nil {
			f.How = "write-error" // it seldom syncs, so that fault would touch nothing
		}
	case facts.Corrupt:
		f.How, f.Message = pick(d, "", "", "truncate"), 1+d.IntN(firstConfirms)
	}
	return f
}

const syncError = "sync-error"

// bears reports whether every step of a schedule can be taken, and a broker may be asked to outlive them.
func (s Space) bears(schedule Schedule) bool {
	if damaged := len(schedule.damaged()); damaged > max(s.minority(), 1) {
		return false
	}
	for i, f := range schedule.Faults {
		// What a power cut leaves after a failed sync depends on the kernel, which the lab does not model.
		if f.How == syncError && schedule.has(facts.PowerCut) || slices.ContainsFunc(schedule.Faults[:i], f.clashes) {
			return false
		}
		// After a first corruption, the message of a second may be gone.
		if f.Kind == facts.Corrupt && slices.ContainsFunc(schedule.Faults[:i], func(earlier Fault) bool {
			return earlier.Kind == facts.Corrupt && earlier.Nodes[0] == f.Nodes[0]
		}) {
			return false
		}
	}
	_, ok := s.faultSteps(schedule)
	return ok
}
