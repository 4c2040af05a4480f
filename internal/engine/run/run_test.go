package run_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type values = map[string]facts.Value

func TestHowACellEnds(t *testing.T) {
	const missing = `{subject: $JS.API.STREAM.INFO.missing`
	for name, test := range map[string]struct {
		text   string
		status facts.Status
		reason string
		facts  values
	}{
		"a time-out gives no fact": {
			text:   "timeout: 1s\nsteps:\n- record: {early: 1}\n- await: len(sent('confirmed')) > 0\nobserve: {late: 2}",
			status: facts.Inconclusive, reason: "await, on line 6: the scenario's timeout of 1s ran out",
		},
		"a refusal keeps the facts taken before it": {
			text:   "steps:\n- record: {early: 1}\n- api: " + missing + "}\nobserve: {late: 2}",
			status: facts.Refused, reason: "stream not found", facts: values{"early": 1},
		},
		"a step that may fail goes on": {
			text:   "steps:\n- api: " + missing + ", may_fail: true, as: ask}\nobserve: {ok: step('ask').ok, code: step('ask').reply.error.code}",
			status: facts.Observed, facts: values{"ok": false, "code": 404},
		},
		"within goes on": {
			text:   "steps:\n- await: {until: len(sent('confirmed')) > 0, within: 20ms, as: soon}\nobserve: {ok: step('soon').ok}",
			status: facts.Observed, facts: values{"ok": false},
		},
		"a fact that cannot be worked out is an error": {
			text:   "steps: [settle]\nobserve: {wrong: 1 % len(sent('confirmed'))}",
			status: facts.Error, reason: "working out wrong",
		},
		"so is an await that compares a list with a number, and not just late": {
			text:   "steps:\n- record: {got: sent()}\n- await: {until: got == 0, within: 20ms}\nobserve: {one: 1}",
			status: facts.Error, reason: "a list ([]) is compared with a number (0)",
		},
		"and an until that compares a code with text": {
			text:   "steps:\n- api: " + missing + `, until: reply.error.code == "404", within: 20ms}` + "\nobserve: {one: 1}",
			status: facts.Error, reason: "a number (404) is compared with text",
		},
		"and a belief that does either": {
			text:   "steps: [settle]\nobserve: {got: sent()}\nbeliefs: [{says: Some are sent, holds_if: got != 0}]",
			status: facts.Error, reason: `in the belief "Some are sent": a list`,
		},
		"a figure that cannot be worked out is not": {
			text:   "steps: [settle]\nobserve: {one: 1}\nmeasure: {wrong: 1 % len(sent('confirmed'))}",
			status: facts.Observed, facts: values{"one": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := celltest.Observe(t, "nats-jetstream", test.text)
			if seen.Status != test.status || !strings.Contains(seen.Reason, test.reason) {
				t.Errorf("%s %q, want %s %q", seen.Status, seen.Reason, test.status, test.reason)
			}
			if diff := cmp.Diff(test.facts, seen.Facts); diff != "" {
				t.Errorf("facts (-want +got):\n%s", diff)
			}
		})
	}
}

func TestActionsFollowTheListAndItsConditions(t *testing.T) {
	celltest.WantFacts(t, celltest.Observe(t, "nats-jetstream", `
steps:
  - queue: {name: work, topics: [jobs.*]}
  - consumer:
      name: worker
      queue: work
      prefetch: 1
      on_message: [reject, {if: n == 2 && attempt < 3, do: requeue, else: ack}]
  - publish: {topic: "jobs.{n}", count: 2, headers: {job: "job-{n}"}}
observe:
  received: map(deliveries("worker"), [.topic, .headers.job])
  acked: acked("worker")
`), values{
		"received": [][]string{{"jobs.1", "job-1"}, {"jobs.2", "job-2"}, {"jobs.2", "job-2"}, {"jobs.2", "job-2"}},
		"acked":    []int{2},
	})
}

func TestARateFixesWhenEachMessageIsDue(t *testing.T) {
	seen := celltest.Observe(t, "nats-core", "steps:\n- publish: {topic: ticks, count: 20, rate: 1000, confirm: none}\nobserve: {one: 1}")
	published := celltest.Events(seen.History, facts.Published)
	if len(published) != 20 {
		t.Fatalf("%d publishes, want 20: %s", len(published), seen.Reason)
	}
	for i, event := range published {
		if offset := event.Value - published[0].Value - int64(i)*1e6; offset < -1 || offset > 1 {
			t.Errorf("message %d is due %d ns off its millisecond", event.N, offset)
		}
		if int64(event.At) < event.Value {
			t.Errorf("message %d was sent before it was due", event.N)
		}
	}
}

func TestStoppingABackgroundPublisher(t *testing.T) {
	celltest.WantFacts(t, celltest.Observe(t, "nats-jetstream", `
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs, count: 100000, rate: 200, background: true, as: load}
  - await: len(acked("worker")) >= 5
  - stop: load
observe:
  cut_short: len(sent("confirmed")) < 100000
  all_done: fate("work").done == len(sent("confirmed"))
  ok: step("load").ok
`), values{"cut_short": true, "all_done": true, "ok": true})
}

func TestMatrixKeepsAPinnedVersion(t *testing.T) {
	s := celltest.Cells(t, "nats-core", "versions: {nats: 2.10.27}\nsteps: [settle]\nobserve: {one: 1}")[0].Scenario
	cells := run.Matrix([]*scenario.Scenario{s}, celltest.Brokers, []string{"nats-core"}, map[string][]string{"nats": {"2.11.17", "2.12.15"}})
	if len(cells) != 1 || cells[0].Version != "2.10.27" || cells[0].Upgrade != "2.12.15" {
		t.Errorf("got %d cells, the first from %s to %s", len(cells), cells[0].Version, cells[0].Upgrade)
	}
}
