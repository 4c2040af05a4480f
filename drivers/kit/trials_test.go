package kit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

func TestARefusalInATrialIsTheLabsOwnTrouble(t *testing.T) {
	var said []string
	trials := kit.NewTrials(func(doing string) { said = append(said, doing) })
	idle := func(context.Context) error {
		trials.Doing("leaving %d idle", 0)
		trials.Doing("leaving %d idle", 1)
		trials.Deleted("work", time.Minute)
		return nil
	}
	refused := func(context.Context) error { return &drivers.Refusal{Code: "403", Words: "no"} }
	seen, err := trials.Run(t.Context(), topology.ProbePaths, kit.Stages{topology.ProbePaths: {idle, refused, idle}, topology.ProbeExpiry: {idle}})
	if _, still := errors.AsType[*drivers.Refusal](err); still || fmt.Sprint(err) != "probing: 403 no" {
		t.Errorf("got %#v", err)
	}
	if !slices.Equal(said, []string{"leaving 1 idle"}) || seen.Queues["work"].Deleted != "1m0s" {
		t.Errorf("it said %q, and saw %+v", said, seen.Queues)
	}
}

func TestALimitHasUntilItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for takes, want := range map[time.Duration]bool{kit.Patience - time.Second: true, kit.Patience + time.Second: false} {
			began := time.Now()
			acted, err := kit.AwaitLimit(t.Context(), began.Add(kit.Patience), func() (bool, error) { return time.Since(began) > takes, nil })
			if acted != want || err != nil {
				t.Errorf("one that takes %v: %v, %v", takes, acted, err)
			}
		}
	})
}
