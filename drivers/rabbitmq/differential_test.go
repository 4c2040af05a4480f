package rabbitmq_test

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

var (
	topologies = flag.Int("topologies", 36, "how many random topologies to try")
	firstSeed  = flag.Int("first-seed", 1, "the seed of the first")
)

// atOnce keeps the broker from being so busy that a queue seems to stand still while its messages expire.
const atOnce = 18

// quickTicks is RabbitMQ with quorum queues that write their totals at every [tick].
func quickTicks() drivers.Broker {
	broker := rabbitmq.Broker()
	configure := broker.Recipe.Configure
	broker.Recipe.Configure = func(node drivers.Node) (drivers.Setup, error) {
		setup, err := configure(node)
		setup.Env = append(setup.Env, fmt.Sprint("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-rabbit quorum_tick_interval ", tick.Milliseconds()))
		return setup, err
	}
	return broker
}

// TestFatesAgreeWithABareClient builds random topologies, and holds fates and counts to what an [oracle] saw.
func TestFatesAgreeWithABareClient(t *testing.T) {
	cluster := start(t, launch.Spec{Broker: quickTicks()})
	total := tally{}
	var mu sync.Mutex
	seeds := make(chan int)
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for seed := range seeds {
				t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
					one := tryTopology(t, borrowed{cluster, cluster.Server()}, seed)
					mu.Lock()
					defer mu.Unlock()
					for name, count := range one {
						total[name] += count
					}
				})
			}
		})
	}
	for i := range *topologies {
		seeds <- *firstSeed + i
	}
	close(seeds)
	workers.Wait()
	t.Logf("%d topologies: %s", *topologies, facts.JSONText(facts.Normalize(map[string]int(total))))
	// About one world in eight hides from any client which message went where. That is partly chance, so a small sample gets more room.
	if total["fates known exactly"] == 0 || total["inconclusive"] > max(8, *topologies/6) {
		t.Error("too little was told")
	}
}

func tryTopology(t *testing.T, on borrowed, seed int) tally {
	o := newOracle(newWorld(uint64(seed)))
	o.world.api("GET", lastCall, nil)
	text := "targets: [rabbitmq-classic]\ntimeout: 3m\nsteps:\n"
	for _, step := range o.steps {
		text += "  - " + facts.JSONText(facts.Normalize(step)) + "\n"
	}
	text += "observe:\n  refused: sent('refused')\n"
	for _, queue := range o.queues {
		text += fmt.Sprintf("  %s: fates('%[1]s')\n", queue)
		if !o.deleted[queue] {
			text += fmt.Sprintf("  stored_%s: stored('%[1]s')\n", queue)
		}
		if o.answered[queue] {
			text += fmt.Sprintf("  acked_%s: acked('%[1]s')\n  rejected_%[1]s: rejected('%[1]s')\n", queue)
		}
	}
	broker := rabbitmq.Broker()
	broker.Driver = watched{broker.Driver, o}
	cell := run.Cell{Scenario: parse(t, fmt.Sprint("seed-", seed), text), Broker: broker, Target: "rabbitmq-classic", Version: on.server.Version}
	var seen facts.Observation
	testkit.Check(t, schedule.Runner{Launcher: on, Done: func(outcome run.Record) { seen = outcome.Seen }}.Run(t.Context(), []run.Cell{cell}))
	defer func() {
		if t.Failed() || testing.Verbose() && seen.Status != facts.Observed {
			t.Logf("%s\npurged: %v\nkept: %v\ncounted: %v\n%s", text, o.purged, o.kept, o.counted, told(seen.History))
		}
	}()
	switch {
	case seen.Status == facts.Inconclusive && strings.Contains(seen.Reason, "the lab cannot tell"):
		t.Log(seen.Reason)
		return tally{"inconclusive": 1}
	case seen.Status == facts.Inconclusive && strings.Contains(seen.Reason, "stood still"):
		return tally{"spoiled by a stall": 1}
	case seen.Status != facts.Observed || o.err != nil:
		t.Fatalf("the cell is %s: %s; the oracle: %v", seen.Status, seen.Reason, o.err)
	}
	j := judge{o, t, seen.Facts, tally{}}
	for _, queue := range o.queues {
		j.checkQueue(queue)
	}
	return j.tally
}

func told(h facts.History) string {
	var text strings.Builder
	for event := range h.All() {
		fmt.Fprintf(&text, "%8.1f %s\n", event.At.Seconds()*1000, report.Describe(h, *event))
	}
	return text.String()
}
