package run_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

func TestABrokerThatNeverRecoversIsUnexpected(t *testing.T) {
	t.Parallel()
	cells := celltest.Cells(t, "nats-jetstream", `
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
	seen := celltest.Run(t, celltest.Local(t), cells)[0]
	judgement := cells[0].Scenario.Judge(cells[0].Target, cells[0].Version, seen)
	if judgement.Verdict != judging.Unexpected || len(judgement.Checks) != 1 || judgement.Checks[0].Fact != "recovered" {
		t.Errorf("%s (%s) is judged %+v", seen.Status, seen.Reason, judgement)
	}
}

func TestNoFaultScenarioWaitsWithoutALimit(t *testing.T) {
	library, err := catalogue.Open(append(slices.Clone(celltest.Brokers), rabbitmq.Broker()))
	if err != nil {
		t.Fatal(err)
	}
	scenarios, err := library.Select(catalogue.Selection{Tags: []string{"fault"}})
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
		cells := celltest.Cells(t, "nats-jetstream", `
steps:
  - queue: {name: log, topics: [lines]}
  - publish: {topic: lines}
  - publish: {topic: lines, as: second}
  - consumer: {name: reader, queue: log, from: {time: second}}
observe: {got: received("reader")}
`)
		celltest.WrapSessions(&cells[0].Broker, func(s drivers.Session) drivers.Session { return ahead{s, by} })
		celltest.WantFacts(t, celltest.Run(t, celltest.Local(t), cells)[0], values{"got": want})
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
	cells := celltest.Cells(t, "nats-jetstream", "steps:\n- queue: {name: work, topics: [jobs]}\n- publish: {topic: jobs, count: 2}\nobserve: {kept: fates('work').stored}")
	celltest.WrapSessions(&cells[0].Broker, func(s drivers.Session) drivers.Session { return late{s, new(int)} })
	celltest.WantFacts(t, celltest.Run(t, celltest.Local(t), cells)[0], values{"kept": []int{1, 2}})
}
