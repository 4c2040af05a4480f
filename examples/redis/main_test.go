package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/drivertest"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) { drivertest.Run(t, broker()) }

type facts = map[string]any

// cell is a result with only some of its facts.
type cell struct {
	Status   brokerlab.Status
	Emulated bool
	Facts    facts
}

func observed(some facts) cell { return cell{Status: brokerlab.StatusObserved, Facts: some} }

func emulated(some facts) cell {
	return cell{Status: brokerlab.StatusObserved, Emulated: true, Facts: some}
}

// check runs scenarios of the catalogue, as they are, on a real Redis.
func check(t *testing.T, brokers []drivers.Broker, want map[string]cell) {
	t.Helper()
	options := brokerlab.Options{Brokers: brokers, Targets: []string{"redis"}, Launcher: "local", Out: t.TempDir(), Log: t.Output()}
	for name := range want {
		options.Scenarios = append(options.Scenarios, name)
	}
	report, err := brokerlab.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]cell{}
	for _, r := range report.Results {
		c := cell{Status: r.Status, Emulated: r.Emulated}
		for name := range want[r.Scenario].Facts {
			if c.Facts == nil {
				c.Facts = facts{}
			}
			c.Facts[name] = r.Facts[name]
		}
		got[r.Scenario] = c
	}
	if diff := cmp.Diff(want, got); diff != "" || report.ExitCode() != 0 {
		t.Errorf("exit code %d (-want +got):\n%s", report.ExitCode(), diff)
	}
}

func TestPlainScenarios(t *testing.T) {
	check(t, []drivers.Broker{nats.Broker(), rabbitmq.Broker(), broker()}, map[string]cell{
		"dead-letter-ttl":       {Status: brokerlab.StatusUnsupported},
		"wildcards":             {Status: brokerlab.StatusUnsupported},
		"queue-group-split":     observed(facts{"each_once": true}),
		"sharding":              emulated(facts{"each_once": true, "even": true}),
		"typo-group-name":       observed(facts{"right": 10, "misspelt": 10}),
		"worker-crash":          emulated(facts{"rescued": []any{3, 4, 5}, "lost": 0}),
		"worker-crash-auto-ack": observed(facts{"rescued": []any{}, "lost": 3}), // the stream has them, but the group is past them
		"long-job":              emulated(facts{"times_done": 2}),
		"stream-offsets": observed(facts{
			"from_first": []any{1, 2, 3, 4, 5, 6}, "from_last": []any{5}, "from_next": []any{6}, "from_time": []any{4, 5, 6},
		}),
	})
}

// Redis writes its append-only file before it answers, and syncs it every second. The power fails after three.
func TestKillsAndPowerCuts(t *testing.T) {
	check(t, []drivers.Broker{broker()}, map[string]cell{
		"broker-restart":       observed(facts{"confirmed_before": 15, "lost": 0}),
		"killed-after-declare": observed(facts{"exists": true}),
		"ack-durability":       emulated(facts{"done_twice": []any{6, 7, 8, 9, 10}, "lost": 0}),
		"power-cut":            observed(facts{"kept": 100, "lost": 0}),
		"power-cut-acks":       observed(facts{"done_twice": 0, "lost": 0}),
		"power-cut-new-queue":  observed(facts{"exists": true, "takes_orders": true}),
	})
}

const asked = "Asked for: "

// planner runs no cell. It skips each that its driver would take, and gives the plan as the reason.
type planner struct{ drivers.Driver }

func (p planner) Supports(cell drivers.Cell) error {
	if err := p.Driver.Supports(cell); err != nil {
		return err
	}
	var parts []string
	for _, q := range cell.Plan.Queues {
		parts = append(parts, "queue:"+q.Name)
	}
	for _, c := range slices.Concat(cell.Plan.Consumers, cell.Plan.Fetches) {
		parts = append(parts, "consumer:"+c.Name)
	}
	for _, p := range cell.Plan.Publishings {
		parts = append(parts, "publish:"+p.Topic)
	}
	for _, call := range cell.Plan.Calls {
		parts = append(parts, "api:"+call.Subject)
	}
	return drivers.Skipped(asked + strings.Join(parts, " "))
}

// JetStream has every trait that Redis has. A step that only JetStream is given would make Redis answer another question.
func TestRedisIsAskedAllThatJetStreamIs(t *testing.T) {
	brokers := []drivers.Broker{nats.Broker(), broker()}
	for i := range brokers {
		brokers[i].Driver = planner{brokers[i].Driver}
	}
	report, err := brokerlab.Run(t.Context(), brokerlab.Options{
		Brokers: brokers, Targets: []string{"nats-jetstream", "redis-streams"}, All: true, Launcher: "local", Out: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	plans := map[string]map[string][]string{"nats-jetstream": {}, "redis-streams": {}}
	for _, r := range report.Results {
		if parts, ok := strings.CutPrefix(r.Reason, asked); ok {
			plans[r.Target][fmt.Sprint(r.Scenario, " ", r.Parameters)] = strings.Fields(parts)
		}
	}
	for name, ours := range plans["redis-streams"] {
		for _, part := range plans["nats-jetstream"][name] {
			if i := slices.Index(ours, part); i >= 0 {
				ours = slices.Concat(ours[:i], ours[i+1:])
			} else {
				t.Errorf("%s would run on Redis without %s", name, part)
			}
		}
	}
	if plan := plans["redis-streams"]["long-job map[]"]; !slices.Contains(plan, "consumer:spare") {
		t.Errorf("long-job asks for %v, with no second worker", plan)
	}
	if plan := plans["redis-streams"]["cost-of-confirms map[]"]; plan != nil {
		t.Error("cost-of-confirms would time a publish that waits for answers as one that does not")
	}
}
