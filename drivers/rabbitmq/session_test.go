package rabbitmq_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

type silent struct{}

func (silent) Call(string, string) {}
func (silent) Note(string)         {}
func (silent) Emulated(string)     {}

func open(t *testing.T, srv drivers.Server, name, target string) drivers.Session {
	return testkit.Must(rabbitmq.Broker().Driver.Open(t.Context(), srv, drivers.Cell{Name: name, Target: target}, silent{}))(t)
}

// testRoutes holds the driver's idea of where a message goes to where the broker put it.
func testRoutes(t *testing.T, srv drivers.Server) {
	s := open(t, srv, "routes", "rabbitmq-classic")
	defer func() { testkit.Check(t, s.Close(t.Context())) }()
	patterns := []string{">", "*", "a", "a.>", "a.*", ">.b", "a.>.b", "*.>.*", ">.a.>", ">.>", "a.>.b.*", "a.*.b", "a*"}
	for _, pattern := range patterns {
		testkit.Must(s.Declare(t.Context(), drivers.Queue{Name: pattern, Topics: []string{pattern}, Durable: true}))(t)
	}
	var batch []drivers.Message
	for i, topic := range []string{"a", "b", "a.b", "b.a", "a.a.b", "a.b.b.c", "a.b.a.b", "a..b", "a.*", "a.#", "a*", "ab"} {
		batch = append(batch, drivers.Message{N: i + 1, Topic: topic})
	}
	outcomes := make([]drivers.Outcome, len(batch))
	publisher := testkit.Must(s.Publisher(t.Context(), drivers.Publishing{Confirm: drivers.ConfirmBatch}))(t)
	testkit.Check(t, publisher.Publish(t.Context(), batch, outcomes))

	for _, pattern := range patterns {
		var routed, found []string
		for i, outcome := range outcomes {
			if slices.Contains(outcome.Routed, pattern) {
				routed = append(routed, batch[i].Topic)
			}
		}
		testkit.Check(t, s.ReadBack(t.Context(), pattern, func(d drivers.Delivery) { found = append(found, d.Topic) }))
		if len(found) == 0 || !slices.Equal(routed, found) {
			t.Errorf("%s: the driver says %q, the broker has %q", pattern, routed, found)
		}
	}
}

// testStreamMadeAgain publishes to streams just after they were deleted and declared again, while the client is
// still closing their old producers.
func testStreamMadeAgain(t *testing.T, srv drivers.Server) {
	for _, names := range [][]string{{"one"}, {"first", "second"}} {
		s := open(t, srv, "again-"+names[0], "rabbitmq-stream")
		for n := 1; n <= 25; n++ {
			for _, name := range names {
				testkit.Must(s.Declare(t.Context(), drivers.Queue{Name: name, Topics: []string{"jobs"}, Durable: true}))(t)
			}
			publisher := testkit.Must(s.Publisher(t.Context(), drivers.Publishing{Topic: "jobs", Confirm: drivers.ConfirmBatch}))(t)
			outcomes := make([]drivers.Outcome, 1)
			testkit.Check(t, publisher.Publish(t.Context(), []drivers.Message{{N: n, Topic: "jobs"}}, outcomes))
			testkit.Check(t, publisher.Close(t.Context()))
			if outcomes[0].Result != drivers.Confirmed {
				t.Fatalf("message %d to %q: %+v", n, names, outcomes[0])
			}
			for _, name := range names {
				testkit.Must(drivers.ExtrasOf[drivers.SessionExtras](s).Change(t.Context(), drivers.Change{Word: "delete", Queue: drivers.Queue{Name: name}}))(t)
			}
		}
		testkit.Check(t, s.Close(t.Context()))
	}
}

// testHungBroker makes every call on a paused broker. None may succeed, and one that does not return
// when its context ends hangs the test.
func testHungBroker(t *testing.T, cluster launch.Cluster) {
	queue := drivers.Queue{Name: "work", Topics: []string{"jobs"}, Durable: true}
	publishing := drivers.Publishing{Topic: "jobs", Confirm: drivers.ConfirmBatch}
	srv := cluster.Server()
	srv.Nodes = alwaysUp{srv.Nodes}
	var all []func()
	for _, target := range rabbitmq.Broker().Targets {
		s := open(t, srv, "hung-"+target.Name, target.Name)
		subscribe := func(ctx context.Context) (drivers.Subscription, error) {
			return s.Subscribe(ctx, drivers.Consumer{Name: "worker", Queue: "work"}, func(drivers.Delivery) {})
		}
		testkit.Must(s.Declare(t.Context(), queue))(t)
		sub := testkit.Must(subscribe(t.Context()))(t)
		publisher := testkit.Must(s.Publisher(t.Context(), publishing))(t)

		fails := func(name string, call func(context.Context) error) {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if err := call(ctx); err == nil {
				t.Errorf("%s: %s succeeded", target.Name, name)
			}
		}
		all = append(all, func() {
			fails("Publish", func(ctx context.Context) error {
				// More than the sockets hold, so that the write itself blocks.
				batch := slices.Repeat([]drivers.Message{{N: 1, Topic: "jobs", Body: make([]byte, 1<<18)}}, 256)
				outcomes := make([]drivers.Outcome, len(batch))
				err := publisher.Publish(ctx, batch, outcomes)
				if slices.ContainsFunc(outcomes, func(o drivers.Outcome) bool { return o.Result != drivers.Unknown }) {
					t.Errorf("%s: a message has an answer", target.Name)
				}
				return err
			})
			fails("Sync", func(ctx context.Context) error { return second(s.Sync(ctx)) })
			fails("Declare", func(ctx context.Context) error { return second(s.Declare(ctx, queue)) })
			fails("Subscribe", func(ctx context.Context) error { return second(subscribe(ctx)) })
			fails("Stored", func(ctx context.Context) error { return second(s.Stored(ctx, "work")) })
			fails("Exists", func(ctx context.Context) error {
				return second(drivers.ExtrasOf[drivers.SessionExtras](s).Exists(ctx, "work"))
			})
			fails("Crash", sub.Crash)
			fails("ReadBack", func(ctx context.Context) error { return s.ReadBack(ctx, "work", func(drivers.Delivery) {}) })
			if err := s.Close(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}

	testkit.Check(t, cluster.Apply(t.Context(), launch.Order{Fault: facts.Pause, Nodes: []int{1}}))
	var running sync.WaitGroup
	for _, calls := range all {
		running.Go(calls)
	}
	running.Wait()
	testkit.Check(t, cluster.Apply(t.Context(), launch.Order{Fault: facts.Resume, Nodes: []int{1}}))
}

func second[T any](_ T, err error) error { return err }

// alwaysUp keeps the driver dialling a paused node, as it would one that hangs unasked.
type alwaysUp struct{ drivers.Nodes }

func (alwaysUp) Up() []int { return []int{1} }
