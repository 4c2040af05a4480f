package run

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

func TestOnlyACostCellLooksAtTheMachine(t *testing.T) {
	defer func(measured func(context.Context) float64) { cpuInUse = measured }(cpuInUse)
	cpuInUse = func(context.Context) float64 { return 0.75 }
	for head, want := range map[string]float64{"rounds: 2": 0.75, "tags: [cost]": 0.75, "": 0} {
		if seen := observe(t, "nats-core", head+"\nsteps: [settle]\nobserve: {one: 1}\nmeasure: {two: 2}"); seen.Busy != want {
			t.Errorf("%q: the load is %v, want %v; the cell is %s %s", head, seen.Busy, want, seen.Status, seen.Reason)
		}
	}
}
