package run

import (
	"slices"
	"testing"
)

func TestOffsetsAtWhichReplicasDiffer(t *testing.T) {
	copies := map[int]map[int64]replicaEntry{
		1: {1: {1, 7}, 2: {2, 7}, 3: {3, 7}, 4: {4, 7}},
		2: {1: {1, 7}, 2: {9, 7}, 3: {3, 8}, 4: {4, 7}, 5: {5, 7}},
		3: {1: {1, 7}, 2: {2, 7}, 3: {3, 7}},
	}
	if got := differingOffsets([]int{1, 2, 3}, copies); !slices.Equal(got, []int64{2, 3, 4, 5}) {
		t.Errorf("got %v", got)
	}
	if got := differingOffsets([]int{3, 4}, copies); !slices.Equal(got, []int64{1, 2, 3}) {
		t.Errorf("beside an empty replica, got %v", got)
	}
}
