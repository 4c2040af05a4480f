package run

import (
	"slices"
	"testing"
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
