package run

import (
	"slices"
	"testing"
)

func TestOffsetsAtWhichReplicasDiffer(t *testing.T) {
	copies := map[int]map[position]replicaEntry{
		1: {{0, 1}: {1, 7}, {0, 2}: {2, 7}, {0, 3}: {3, 7}, {0, 4}: {4, 7}},
		2: {{0, 1}: {1, 7}, {0, 2}: {9, 7}, {0, 3}: {3, 8}, {0, 4}: {4, 7}, {1, 1}: {5, 7}},
		3: {{0, 1}: {1, 7}, {0, 2}: {2, 7}, {0, 3}: {3, 7}},
	}
	if got := differingOffsets([]int{1, 2, 3}, copies); !slices.Equal(got, []position{{0, 2}, {0, 3}, {0, 4}, {1, 1}}) {
		t.Errorf("got %v", got)
	}
	if got := differingOffsets([]int{3, 4}, copies); !slices.Equal(got, []position{{0, 1}, {0, 2}, {0, 3}}) {
		t.Errorf("beside an empty replica, got %v", got)
	}
}
