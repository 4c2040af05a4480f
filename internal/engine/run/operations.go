package run

import (
	"fmt"
	"reflect"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// operation is all that the runner knows of one type of step. Only take is required.
type operation[T scenario.Operation] struct {
	plan     func(s *script, index int, do T)
	take     func(t *cellRun, index int, do T) (stepResult, error)
	subject  func(do T) string // follows the step's word in the history
	reroutes bool              // it can change where messages go, so a survey follows it
}

var operations = map[reflect.Type]operation[scenario.Operation]{}

func operationOf(step scenario.Step) operation[scenario.Operation] {
	return operations[reflect.TypeOf(step.Do)]
}

func define[T scenario.Operation](o operation[T]) {
	operations[reflect.TypeFor[T]()] = operation[scenario.Operation]{
		reroutes: o.reroutes,
		take: func(t *cellRun, index int, do scenario.Operation) (stepResult, error) {
			return o.take(t, index, do.(T))
		},
		plan: func(s *script, index int, do scenario.Operation) {
			if o.plan != nil {
				o.plan(s, index, do.(T))
			}
		},
		subject: func(do scenario.Operation) string {
			if o.subject == nil {
				return ""
			}
			return o.subject(do.(T))
		},
	}
}

func init() {
	define(operation[scenario.Queue]{
		reroutes: true,
		subject:  func(do scenario.Queue) string { return do.Name },
		plan: func(s *script, _ int, do scenario.Queue) {
			s.plan.Queues = append(s.plan.Queues, do.Queue)
			s.timersOf(do.Queue)
		},
		take: func(t *cellRun, _ int, do scenario.Queue) (stepResult, error) {
			return stepResult{}, t.declare(do.Queue)
		},
	})
	define(operation[scenario.Change]{
		reroutes: true,
		subject:  func(do scenario.Change) string { return do.Queue.Name },
		plan: func(s *script, _ int, do scenario.Change) {
			s.plan.Changes, s.plan.Live = append(s.plan.Changes, do.Change), true
			s.timersOf(do.Queue)
		},
		take: func(t *cellRun, _ int, do scenario.Change) (stepResult, error) {
			return stepResult{}, t.change(do.Change)
		},
	})
	define(operation[scenario.User]{
		subject: func(do scenario.User) string { return do.Name },
		plan:    func(s *script, _ int, do scenario.User) { s.plan.Users = append(s.plan.Users, do.User) },
		take: func(t *cellRun, _ int, do scenario.User) (stepResult, error) {
			return stepResult{}, t.makeUser(do.User)
		},
	})
	define(operation[scenario.Consumer]{
		reroutes: true,
		subject:  func(do scenario.Consumer) string { return do.Name },
		plan:     (*script).planConsumers,
		take: func(t *cellRun, index int, do scenario.Consumer) (stepResult, error) {
			return stepResult{}, t.attach(t.steps[index], do, t.members[index])
		},
	})
	define(operation[scenario.Fetch]{
		reroutes: true,
		subject:  func(do scenario.Fetch) string { return fmt.Sprintf("%d from %s", do.Count, do.Queue) },
		plan: func(s *script, _ int, do scenario.Fetch) {
			s.plan.Fetches = append(s.plan.Fetches, do.Consumer)
			s.planActions(do.OnMessage)
		},
		take: func(t *cellRun, index int, do scenario.Fetch) (stepResult, error) { return t.fetch(t.steps[index], do) },
	})
	define(operation[scenario.Publish]{
		subject: func(do scenario.Publish) string { return fmt.Sprintf("%d to %s", do.Count, do.Topic) },
		plan:    (*script).planPublish,
		take:    (*cellRun).publish,
	})
	define(operation[scenario.Crash]{
		reroutes: true,
		subject:  func(do scenario.Crash) string { return do.Name },
		take: func(t *cellRun, _ int, do scenario.Crash) (stepResult, error) {
			return stepResult{}, t.eachNamed(do.Name, (*consumer).crash)
		},
	})
	define(operation[scenario.Stop]{
		reroutes: true,
		subject:  func(do scenario.Stop) string { return do.Name },
		take: func(t *cellRun, _ int, do scenario.Stop) (stepResult, error) {
			if err := t.stopPublisher(do.Name); err != nil {
				return stepResult{}, err
			}
			return stepResult{}, t.eachNamed(do.Name, func(c *consumer) error { return c.stop(do.How) })
		},
	})
	define(operation[scenario.Finish]{
		subject: func(do scenario.Finish) string { return do.Name },
		take: func(t *cellRun, _ int, do scenario.Finish) (stepResult, error) {
			return stepResult{}, t.finishHeld(do.Name)
		},
	})
	define(operation[scenario.Await]{
		subject: func(do scenario.Await) string { return do.Until.Source },
		plan: func(s *script, _ int, do scenario.Await) {
			s.limit(do.Within)
			s.planCounters(do.Until)
		},
		take: func(t *cellRun, _ int, do scenario.Await) (stepResult, error) { return t.await(do) },
	})
	define(operation[scenario.Wait]{
		subject: func(do scenario.Wait) string { return do.For.String() },
		plan:    func(s *script, _ int, do scenario.Wait) { s.waits(do.For) },
		take: func(t *cellRun, _ int, do scenario.Wait) (stepResult, error) {
			return stepResult{}, poll.Sleep(t.ctx, do.For)
		},
	})
	define(operation[scenario.Settle]{
		take: func(t *cellRun, _ int, _ scenario.Settle) (stepResult, error) { return stepResult{}, t.settle() },
	})
	define(operation[scenario.Record]{
		plan: func(s *script, _ int, do scenario.Record) { s.planCounters(exprsOf(do.Facts)...) },
		take: func(t *cellRun, index int, do scenario.Record) (stepResult, error) {
			return t.record(t.steps[index].Word, do.Facts)
		},
	})
	define(operation[scenario.API]{
		reroutes: true,
		subject:  func(do scenario.API) string { return do.Subject + do.Path },
		plan: func(s *script, _ int, do scenario.API) {
			s.plan.Calls, s.plan.Live = append(s.plan.Calls, do.Call), true
			s.limit(do.Within)
			s.planCounters(do.Until)
		},
		take: func(t *cellRun, _ int, do scenario.API) (stepResult, error) { return t.callAPI(do) },
	})
}

// finishHeld settles first, so that what a consumer holds is not a matter of timing.
func (t *cellRun) finishHeld(name string) error {
	if err := t.settle(); err != nil {
		return err
	}
	for _, c := range t.consumers {
		if c.gone || c.options.Name != name && c.group != name {
			continue
		}
		if c.blocked.Load() {
			return drivers.Skipped(c.options.Name + " is blocked, which only a stop step ends; use hold in place of block.")
		}
		if err := c.inTurn(c.ackHeld); err != nil {
			return err
		}
	}
	return nil
}
