package run

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// wrapped is a real driver whose sessions pass through a function.
type wrapped struct {
	drivers.Driver
	wrap func(drivers.Session) drivers.Session
}

func (w wrapped) Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	session, err := w.Driver.Open(ctx, server, cell, evidence)
	if err != nil {
		return nil, err
	}
	return w.wrap(session), nil
}

type unlucky struct {
	drivers.Session
	mishaps *atomic.Int32
}

func (u unlucky) Declare(ctx context.Context, queue drivers.Queue) (drivers.Limits, error) {
	if u.mishaps.Add(-1) >= 0 {
		return drivers.Limits{}, errors.New("not now")
	}
	return u.Session.Declare(ctx, queue)
}

func TestOnlyTroubleMakesACellRunAgain(t *testing.T) {
	const steps = "steps:\n- queue: {name: work, topics: [jobs]}\n"
	for name, test := range map[string]struct {
		text            string
		mishaps, reruns int
		status          facts.Status
	}{
		"trouble that passes":  {steps + "observe: {one: 1}", 1, 1, facts.Observed},
		"trouble that stays":   {steps + "observe: {one: 1}", 100, maxReruns, facts.Error},
		"an unexpected fact":   {steps + "observe: {one: 1}\nexpect: [{facts: {one: 2}}]", 0, 0, facts.Observed},
		"a refusal":            {steps + "- api: {subject: $JS.API.STREAM.INFO.missing}\nobserve: {one: 1}", 0, 0, facts.Refused},
		"a wrong expression":   {steps + "observe: {wrong: 1 % len(sent('confirmed'))}", 0, 0, facts.Error},
		"its own endless wait": {steps + "- await: len(sent('confirmed')) > 0\ntimeout: 1s\nobserve: {one: 1}", 0, 0, facts.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cells, launcher := cellsOf(t, "nats-jetstream", test.text), &tallied{Launcher: local(t)}
			if test.mishaps > 0 {
				var mishaps atomic.Int32
				mishaps.Store(int32(test.mishaps))
				cells[0].Broker.Driver = wrapped{cells[0].Broker.Driver, func(s drivers.Session) drivers.Session { return unlucky{s, &mishaps} }}
			}
			seen := runCells(t, launcher, cells)[0]
			if starts := int(launcher.starts.Load()); seen.Status != test.status || len(seen.Reruns) != test.reruns || starts != 1+test.reruns {
				t.Errorf("%s (%s) after %d launches, with the reruns %q", seen.Status, seen.Reason, starts, seen.Reruns)
			}
		})
	}
}

func TestABrokerThatNeverRecoversIsUnexpected(t *testing.T) {
	t.Parallel()
	cells := cellsOf(t, "nats-jetstream", `
timeout: 8s
steps:
  - queue: {name: work, topics: [jobs]}
  - kill: {}
  - publish: {topic: jobs, count: 1000, rate: 10, background: true, as: after}
  - await: {until: len(sent("confirmed")) > 0, within: 200ms}
  - record: {recovered: len(sent("confirmed")) > 0}
  - stop: after
observe: {lost: fate("work").lost}
expect: [{facts: {recovered: true, lost: 0}}]
`)
	seen := runCells(t, local(t), cells)[0]
	judgement := cells[0].Scenario.Judge(cells[0].Target, cells[0].Version, seen)
	if judgement.Verdict != scenario.Unexpected || len(judgement.Checks) != 1 || judgement.Checks[0].Fact != "recovered" {
		t.Errorf("%s (%s) is judged %+v", seen.Status, seen.Reason, judgement)
	}
}

func TestNoFaultScenarioWaitsWithoutALimit(t *testing.T) {
	library, err := scenario.NewLibrary(append(slices.Clone(brokers), rabbitmq.Broker()))
	if err != nil {
		t.Fatal(err)
	}
	scenarios, err := library.Select(scenario.Selection{Tags: []string{"fault"}})
	if err != nil || len(scenarios) == 0 {
		t.Fatal(scenarios, err)
	}
	for _, s := range scenarios {
		for _, step := range s.Steps {
			await, isAwait := step.Do.(scenario.Await)
			call, isCall := step.Do.(scenario.API)
			if isAwait && await.Within == 0 || isCall && call.Until != nil && call.Within == 0 {
				t.Errorf("%s, line %d: a broker that never gets there would only make the cell inconclusive", s.ID, step.Line)
			}
		}
	}
}

func TestWhoseAlarmItIs(t *testing.T) {
	t.Parallel()
	const text = `
settings: {nats: {jetstream: {max_file_store: 100000}}}
steps:
  - queue: {name: work, topics: [jobs]}
  - publish: {topic: jobs, count: 30, size: 10000}
  - wait: 600ms
observe: {full: len(sent("refused")) > 0}
`
	own := observe(t, "nats-jetstream", text)
	wantFacts(t, own, values{"full": true})
	if !strings.Contains(strings.Join(own.Notes, "\n"), "raised an alarm") {
		t.Errorf("no note names the alarm: %q", own.Notes)
	}

	cells := cellsOf(t, "nats-jetstream", text)
	cells[0].Broker.Recipe.AlarmSettings = nil // as if the machine had run out of space
	if seen := runCells(t, local(t), cells)[0]; seen.Status != facts.Error || !strings.Contains(seen.Reason, "raised an alarm") {
		t.Errorf("%s (%s), with the facts %v", seen.Status, seen.Reason, seen.Facts)
	}
}

// ahead is a session on a broker whose clock the lab takes to be that far ahead of the stamps on its messages.
type ahead struct {
	drivers.Session
	by time.Duration
}

func (a ahead) Extras() drivers.SessionExtras { return drivers.SessionExtras{Now: a.Now} }

func (a ahead) Now(ctx context.Context) (time.Time, error) {
	now, err := drivers.ExtrasOf[drivers.SessionExtras](a.Session).Now(ctx)
	return now.Add(a.by), err
}

func TestAStartTimeGoesByTheBrokersClock(t *testing.T) {
	t.Parallel()
	for by, want := range map[time.Duration][]int{0: {2}, -time.Hour: {1, 2}} {
		cells := cellsOf(t, "nats-jetstream", `
steps:
  - queue: {name: log, topics: [lines]}
  - publish: {topic: lines}
  - publish: {topic: lines, as: second}
  - consumer: {name: reader, queue: log, from: {time: second}}
observe: {got: received("reader")}
`)
		cells[0].Broker.Driver = wrapped{cells[0].Broker.Driver, func(s drivers.Session) drivers.Session { return ahead{s, by} }}
		wantFacts(t, runCells(t, local(t), cells)[0], values{"got": want})
	}
}

func TestVersionsThatCannotBeVouchedFor(t *testing.T) {
	t.Parallel()
	cells := cellsOf(t, "nats-core", "steps: [settle]\nobserve: {one: 1}")
	cells[0].Broker.NewestTried = "2.10.0"
	if seen := runCells(t, local(t), cells)[0]; seen.Status != facts.Observed || !strings.Contains(strings.Join(seen.Notes, "\n"), "newer than 2.10.0") {
		t.Errorf("%s, with the notes %q", seen.Status, seen.Notes)
	}

	for step, want := range map[string]facts.Status{"{}": facts.Skipped, "{to: 2.10.27}": facts.Error} {
		cells = cellsOf(t, "nats-core", "versions: {nats: 2.99.0}\nsteps: [{upgrade: "+step+"}]\nobserve: {one: 1}")
		if seen := runCells(t, noLauncher{errors.New("it was tried")}, cells)[0]; seen.Status != want {
			t.Errorf("a step down by %s is %s (%s), want %s", step, seen.Status, seen.Reason, want)
		}
	}
}

// late is a session whose first last read comes too early to find anything, while the broker counts more.
type late struct {
	drivers.Session
	reads *int
}

func (l late) ReadBack(ctx context.Context, queue string, found func(drivers.Delivery)) error {
	if *l.reads++; *l.reads == 1 {
		return nil
	}
	return l.Session.ReadBack(ctx, queue, found)
}

func (late) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{Withheld: func(context.Context, string) (int64, error) { return 1, nil }}
}

func TestWhatComesAfterTheLastReadIsReadToo(t *testing.T) {
	t.Parallel()
	cells := cellsOf(t, "nats-jetstream", "steps:\n- queue: {name: work, topics: [jobs]}\n- publish: {topic: jobs, count: 2}\nobserve: {kept: fates('work').stored}")
	cells[0].Broker.Driver = wrapped{cells[0].Broker.Driver, func(s drivers.Session) drivers.Session { return late{s, new(int)} }}
	wantFacts(t, runCells(t, local(t), cells)[0], values{"kept": []int{1, 2}})
}
