package schedule

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func TestCellsThatMustWaitLongestBeginFirst(t *testing.T) {
	var entries []*entry
	for i, steps := range []string{
		"- queue: {name: work, topics: [jobs], ttl: 1h}",
		"- await: {until: len(sent('confirmed')) > 0, within: 10s}",
		"- wait: 3s",
	} {
		s, err := scenario.Parse("test.yaml", []byte("format: 1\nid: test\nobserve: {one: 1}\nsteps:\n"+steps), []drivers.Broker{nats.Broker()})
		testkit.Check(t, err)
		cell := run.Cell{Scenario: s, Broker: nats.Broker(), Target: "nats-jetstream"}
		entries = append(entries, &entry{Cell: cell, Outline: run.OutlineOf(cell), index: i})
	}
	var order []int
	for _, s := range groupEntries(entries)[0] {
		order = append(order, s.index)
	}
	if want := []int{2, 1, 0}; !slices.Equal(order, want) {
		t.Errorf("the cells begin in the order %v, want %v", order, want)
	}
}

func TestAQuickBrokerWaitsOnlyForBootsThatAreUnderWay(t *testing.T) {
	plain, faulty := group{{}}, group{{}}
	faulty[0].Plan.Faults = true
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

func TestOtherTroubleThanStallsLeavesACellTwoReruns(t *testing.T) {
	stall, death := fmt.Errorf("the machine %w", run.ErrStall), errors.New("a node died")
	for want, troubles := range map[int][]error{
		2: {death, stall, stall},
		3: {stall, stall, stall, death},
		4: {stall, stall, stall, stall, stall},
	} {
		e := &entry{}
		if last := slices.IndexFunc(troubles, func(trouble error) bool { return !e.spoil(trouble) }); last != want {
			t.Errorf("%v gave %d reruns, want %d", troubles, last, want)
		}
	}
}
