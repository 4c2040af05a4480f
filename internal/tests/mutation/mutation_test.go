package mutation

import (
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

var scope = flag.String("scope", "core", "the scenarios to mutate: core, default, all, or ids with commas; all but core print the tally")

var core = []string{
	"queue-group-split", "typo-group-name", "worker-crash", "dead-letter-ttl", "delivery-limit", "stream-offsets", "sharding",
	"length-limit",
}

// dependents lists scenarios whose answer rests on what a mutant breaks, so that it must turn them.
var dependents = map[string][]string{
	"drop":                            core[:7],
	"duplicate":                       {"queue-group-split", "typo-group-name", "dead-letter-ttl", "delivery-limit", "stream-offsets", "sharding"},
	"reorder":                         {"dead-letter-ttl", "stream-offsets", "shard-key-order", "order-across-members", "fan-out"},
	"misroute":                        core[:7],
	"hide from the last read":         {"dead-letter-overflow", "length-limit", "length-limit-dead-letter", "shard-assignment-too-few", "worker-crash-auto-ack"},
	"skip the barrier":                {"worker-crash"},
	"end the barrier after one round": {"worker-crash"},
	"leave faults undone": {
		"broker-restart", "ack-durability", "minority-publish", "unreplicated-node-down", "membership-change", "partition-heal",
		"power-cut", "power-cut-new-queue", "power-cut-acks", "power-cut-all-three", "power-cut-with-pauses",
		"disk-full", "disk-error", "disk-error-sync", "bit-flip", "bit-flip-large", "bit-flip-one-of-three",
	},
	"make queues volatile":          {"killed-after-declare", "power-cut-synced", "power-cut-all-three-synced"},
	"ignore ttl":                    {"dead-letter-ttl", "delay-queue", "first-death-headers", "expiry-without-dead-letter", "expires-while-down"},
	"ignore dead_letter":            {"dead-letter-ttl", "delivery-limit", "expires-while-down"},
	"ignore delivery_limit":         {"delivery-limit"},
	"ignore expires":                {"queue-expiry"},
	"ignore from":                   {"stream-offsets"},
	"ignore max_length, max_bytes":  {"length-limit", "dead-letter-overflow", "stream-retention"},
	"ignore exclusive, auto_delete": {"queue-properties", "queue-lifetime", "queue-lifetime-exclusive"},
	"ignore overflow":               {"length-limit"},
	"ignore durable":                {"queue-properties"},
	"ignore single_active":          {"single-active-consumer"},
	"ignore prefetch":               {"slow-member-prefetch", "global-prefetch"},
	"ignore ack":                    {"worker-crash-auto-ack"},
	"ignore priority":               {"consumer-priority", "message-priority"},
	"ignore id":                     {"duplicate-publish"},
	"ignore native":                 {"nobody-listening-mandatory", "stream-over-amqp", "sharding-without-policy"},
	"ignore api":                    {"policies-combined"},
	"ignore update, purge, delete":  {"purge-with-unacked", "limit-lowered", "queue-deleted-under-worker"},
	"ignore backoff":                {"backoff-and-requeue", "backoff-behind-longer-backoff"},
	"ignore ack_timeout":            {"buffer-outlasts-ack-wait", "long-job"},
	"ignore atomic":                 {"atomic-publish", "atomic-publish-full-queue"},
	"ignore user":                   {"forbidden-publish", "forbidden-subscribe"},
	"ignore keep_alive, ack-all":    {"long-job-keep-alive", "cumulative-ack"},
	"ignore shards":                 {"sharding"},
	"ignore persistent":             {"broker-restart"},
	"ignore replicas":               {"minority-publish", "unreplicated-node-down"},
}

// Many a mutant waits for what never comes, so timeouts are cut: less so where faults or a load take time.
const (
	patience     = 20 * time.Second
	slowPatience = 2 * time.Minute
)

var brokers = []drivers.Broker{nats.Broker(), rabbitmq.Broker()}

// trial is one cell under one mutant.
type trial struct {
	mutant  string
	cell    run.Cell
	seen    facts.Observation
	verdict judging.Verdict
}

func TestCatalogueNoticesMutants(t *testing.T) {
	var all, quick []*scenario.Scenario
	switch *scope {
	case "core":
		quick = selectScenarios(t, catalogue.Selection{Names: core})
	case "default":
		quick = selectScenarios(t, catalogue.Selection{})
	case "all":
		quick, all = selectScenarios(t, catalogue.Selection{}), selectScenarios(t, catalogue.Selection{All: true})
	default:
		all = selectScenarios(t, catalogue.Selection{Names: strings.Split(*scope, ",")})
		quick = slices.DeleteFunc(slices.Clone(all), func(s *scenario.Scenario) bool { return s.Timed || hasFaults(s) })
	}
	// One call, so that they all share a launch of each broker.
	trials := runMutants(t, cellsOf(quick), slices.Concat([]mutant{{name: "none"}, delay}, trafficMutants, optionMutants))
	t.Run("a delay changes no fact", func(t *testing.T) { checkDelay(t, trials) })

	thorough := all != nil
	if thorough {
		trials = append(trials, turnSlowOnes(t, all, quick)...)
	} else {
		restart := selectScenarios(t, catalogue.Selection{Names: []string{"broker-restart"}})
		all = slices.Concat(quick, restart)
		cells := run.Matrix(restart, brokers, []string{"nats-jetstream"}, run.DefaultVersions(brokers))
		trials = append(trials, runMutants(t, cells, []mutant{idleFaults})...)
	}
	turned := tally(trials)
	t.Run("each mutant turns what depends on it", func(t *testing.T) {
		for name, ids := range dependents {
			for _, id := range ids {
				owed := slices.ContainsFunc(quick, hasID(id)) || slices.ContainsFunc(all, hasID(id)) && (thorough || name == idleFaults.name)
				if owed && !turned[name][id] {
					t.Errorf("%s did not turn %s", name, id)
				}
			}
		}
	})
	if *scope != "core" {
		printTally(trials, turned, len(all))
	}
	t.Run("every scenario is turned", func(t *testing.T) {
		for _, s := range all {
			if !isTurned(turned, s.ID) {
				t.Errorf("no mutant turned %s", s.ID)
			}
		}
	})
}

func checkDelay(t *testing.T, trials []trial) {
	undelayed := map[string]facts.Observation{}
	for _, tr := range trials {
		name := tr.cell.Scenario.ID + " on " + tr.cell.Target
		switch before := undelayed[name]; tr.mutant {
		case "none":
			undelayed[name] = tr.seen
			if tr.verdict != judging.AsExpected && tr.seen.Status != facts.Unsupported {
				t.Errorf("with no mutant, %s is %s and %s: %s %v", name, tr.seen.Status, tr.verdict, tr.seen.Reason, tr.seen.Facts)
			}
		case delay.name:
			if before.Status != tr.seen.Status || !maps.EqualFunc(before.Facts, tr.seen.Facts, facts.Equal) {
				t.Errorf("%s: %s %v became %s %v %s", name, before.Status, before.Facts, tr.seen.Status, tr.seen.Facts, tr.seen.Reason)
			}
		}
	}
}

// turnSlowOnes tries the scenarios that need brokers of their own. Once turned, a scenario meets only the
// mutants that must turn it. The quicker broker goes first.
func turnSlowOnes(t *testing.T, all, quick []*scenario.Scenario) (trials []trial) {
	slow := slices.DeleteFunc(slices.Clone(all), func(s *scenario.Scenario) bool {
		return slices.ContainsFunc(quick, hasID(s.ID))
	})
	for _, s := range slow {
		s.Rounds = 0
	}
	for _, broker := range brokers {
		for i, m := range slices.Concat(faultMutants, trafficMutants, optionMutants) {
			turned := tally(trials)
			cells := slices.DeleteFunc(cellsOf(slow), func(c run.Cell) bool {
				id := c.Scenario.ID
				owed := slices.Contains(dependents[m.name], id) && !turned[m.name][id]
				return c.Broker.Name != broker.Name || isTurned(turned, id) && !owed || i < len(faultMutants) && !hasFaults(c.Scenario)
			})
			trials = append(trials, runMutants(t, cells, []mutant{m})...)
		}
	}
	return trials
}

func hasFaults(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		_, is := step.Do.(scenario.Fault)
		return is
	})
}

func hasID(id string) func(*scenario.Scenario) bool {
	return func(s *scenario.Scenario) bool { return s.ID == id }
}

func selectScenarios(t *testing.T, selection catalogue.Selection) []*scenario.Scenario {
	t.Helper()
	library, err := catalogue.Open(brokers)
	if err != nil {
		t.Fatal(err)
	}
	scenarios, err := library.Select(selection)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func cellsOf(scenarios []*scenario.Scenario) []run.Cell {
	return run.Matrix(scenarios, brokers, nil, run.DefaultVersions(brokers))
}

// runMutants runs each cell under each mutant that can touch it.
func runMutants(t *testing.T, cells []run.Cell, mutants []mutant) []trial {
	t.Helper()
	var trials []trial
	var mutated []run.Cell
	for _, m := range mutants {
		onOption := slices.ContainsFunc(optionMutants, func(o mutant) bool { return o.name == m.name })
		for _, cell := range cells {
			plan := run.OutlineOf(cell).Plan
			if onOption && reflect.DeepEqual(plan, m.plan(plan)) {
				continue
			}
			if m.name != "none" && m.name != delay.name {
				hasty := *cell.Scenario
				hasty.Timeout = patience
				if plan.Faults || plan.Timed || slices.Contains(cell.Scenario.Tags, "slow") {
					hasty.Timeout = min(cell.Scenario.Timeout, slowPatience)
				}
				cell.Scenario = &hasty
			}
			cell.Broker.Driver = driver{cell.Broker.Driver, m}
			trials, mutated = append(trials, trial{mutant: m.name, cell: cell}), append(mutated, cell)
		}
	}
	launcher, err := launch.New(launch.Options{Launcher: launch.Local, Progress: func(line string) { t.Log(line) }, WrapDisk: mutants[0].disk})
	if err != nil {
		t.Fatal(err)
	}
	if mutants[0].idleFaults {
		launcher = harmless{launcher}
	}
	var mu sync.Mutex
	runner := schedule.Runner{Launcher: launcher, Done: func(o run.Record) {
		mu.Lock()
		defer mu.Unlock()
		tr := &trials[o.Index]
		tr.verdict = o.Cell.Scenario.Judge(o.Cell.Target, o.Cell.Version, o.Seen).Verdict
		tr.seen = facts.Observation{Status: o.Seen.Status, Reason: o.Seen.Reason, Facts: o.Seen.Facts}
	}}
	if err := runner.Run(t.Context(), mutated); err != nil {
		t.Fatal(err)
	}
	return trials
}

// tally says which scenarios each mutant made unexpected. One that it only made inconclusive is not turned.
func tally(trials []trial) map[string]map[string]bool {
	turned := map[string]map[string]bool{}
	for _, tr := range trials {
		if turned[tr.mutant] == nil {
			turned[tr.mutant] = map[string]bool{}
		}
		if tr.verdict == judging.Unexpected {
			turned[tr.mutant][tr.cell.Scenario.ID] = true
		}
	}
	return turned
}

func isTurned(turned map[string]map[string]bool, id string) bool {
	for name, ids := range turned {
		if ids[id] && name != "none" && name != delay.name {
			return true
		}
	}
	return false
}

func printTally(trials []trial, turned map[string]map[string]bool, scenarios int) {
	fmt.Println("| the lab is made to | scenarios tried | turned unexpected |\n|---|--:|--:|")
	anyTurned := map[string]bool{}
	for _, m := range slices.Concat(trafficMutants, optionMutants, faultMutants, []mutant{delay}) {
		tried := map[string]bool{}
		for _, tr := range trials {
			if tr.mutant == m.name && tr.seen.Status != facts.Skipped {
				tried[tr.cell.Scenario.ID] = true
			}
		}
		maps.Copy(anyTurned, turned[m.name])
		fmt.Printf("| %s | %d | %d |\n", m.name, len(tried), len(turned[m.name]))
	}
	fmt.Printf("| any of these | %d | %d |\n", scenarios, len(anyTurned))
}
