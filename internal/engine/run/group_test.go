package run

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestCellsThatMustWaitLongestBeginFirst(t *testing.T) {
	var scripts []*script
	for i, steps := range []string{
		"- queue: {name: work, topics: [jobs], ttl: 1h}",
		"- await: {until: len(sent('confirmed')) > 0, within: 10s}",
		"- wait: 3s",
	} {
		scripts = append(scripts, prepare(i, cellsOf(t, "nats-jetstream", "steps:\n"+steps+"\nobserve: {one: 1}")[0]))
	}
	var order []int
	for _, s := range groupScripts(scripts)[0] {
		order = append(order, s.index)
	}
	if want := []int{2, 1, 0}; !slices.Equal(order, want) {
		t.Errorf("the cells begin in the order %v, want %v", order, want)
	}
}

func TestAQuickBrokerWaitsOnlyForBootsThatAreUnderWay(t *testing.T) {
	plain, faulty := group{{}}, group{{}}
	faulty[0].plan.Faults = true
	for name, c := range map[string]struct {
		slow  []group
		waits bool
	}{
		"one slow boot":            {[]group{plain}, true},
		"more boots than can run":  {[]group{plain, plain, plain}, false},
		"a broker that has faults": {[]group{faulty}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			booted := startingLine(map[string][]group{"quick": {plain}, "slow": c.slow}, 2)
			var begun atomic.Bool
			go func() { booted(); begun.Store(true) }()
			if synctest.Wait(); begun.Load() == c.waits {
				t.Errorf("%s: begun before the other boot ended: %v", name, begun.Load())
			}
			booted()
		})
	}
}
