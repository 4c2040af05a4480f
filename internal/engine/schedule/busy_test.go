package schedule

import (
	"context"
	"slices"
	"testing"
)

func TestOnlyALoadThatLastsIsBusy(t *testing.T) {
	for want, shares := range map[float64][]float64{
		0:   {0.9, 0.5, 0.05},
		0.4: append(slices.Repeat([]float64{0.9}, busyLooks-1), 0.4),
	} {
		got := loadAtRest(t.Context(), func(context.Context) (share float64) {
			share, shares = shares[0], shares[1:]
			return share
		})
		if got != want || len(shares) > 0 {
			t.Errorf("got %v with %d looks left, want %v", got, len(shares), want)
		}
	}
}

// CPUInUse lets the tests that run cells put a reading of their own in its place.
var CPUInUse = &cpuInUse
