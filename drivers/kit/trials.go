package kit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Patience is how long after its time a limit may take to act, in a trial.
const Patience = 15 * time.Second

// Why a trial could not tell what becomes of a message.
const (
	NotInTime   = "its limit had not acted when the lab stopped waiting"
	NotAsBefore = "a second message did not reach it as the first had"
)

// Unknown is the fate of a message whose trial told nothing.
func Unknown(why string) topology.Fate { return topology.Fate{End: topology.EndUnknown, Why: why} }

// Trials runs the stages of one probe step, and holds what they have seen. A driver's prober embeds it.
type Trials struct {
	Seen     topology.Probed
	progress func(doing string)
}

// Stages lists what each kind of probe does, in order.
type Stages map[topology.Probe][]func(context.Context) error

// NewTrials returns trials that have seen nothing yet.
func NewTrials(progress func(doing string)) *Trials {
	return &Trials{Seen: topology.NewProbed(), progress: progress}
}

// Run takes a probe's stages up to the first that fails, and returns what they saw.
func (t *Trials) Run(ctx context.Context, probe topology.Probe, stages Stages) (topology.Probed, error) {
	for _, stage := range stages[probe] {
		if err := stage(ctx); err != nil {
			return t.Seen, OwnTrouble("probing", err)
		}
	}
	return t.Seen, nil
}

// Doing reports a stage's work on count things, unless there are none. The format has one %d.
func (t *Trials) Doing(format string, count int) {
	if count > 0 {
		t.progress(fmt.Sprintf(format, count))
	}
}

// Deleted enters that the broker has deleted a queue, which the file lets be idle for that long.
func (t *Trials) Deleted(queue string, idle time.Duration) {
	described := t.Seen.Queues[queue]
	described.Deleted = idle.String()
	t.Seen.Queues[queue] = described
}

// AwaitLimit asks until a limit has acted, and reports false if it still had not at the deadline. It asks at least once.
func AwaitLimit(ctx context.Context, deadline time.Time, ask func() (acted bool, err error)) (acted bool, err error) {
	err = Until(ctx, func() (_ bool, err error) {
		acted, err = ask()
		return acted || time.Now().After(deadline), err
	})
	return acted && err == nil, err
}

// OwnTrouble turns a refusal into a plain error, for a request that the lab made on its own account. The broker has then
// refused nothing that the scenario asked.
func OwnTrouble(doing string, err error) error {
	if refusal, ok := errors.AsType[*drivers.Refusal](err); ok {
		return errors.New(doing + ": " + refusal.Error())
	}
	return err
}
