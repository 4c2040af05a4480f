package rabbitmq_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func testEvidence(t *testing.T, on borrowed) {
	const byReject = `targets: [rabbitmq-quorum]
steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work, on_message: [requeue, ack], native: {rabbitmq: {method: reject}}}
  - publish: {topic: jobs}
observe: {got: received("worker")}
expect: [{facts: {got: [1, 1]}}]`
	const autoAck = `steps:
  - queue: {name: work, topics: [jobs]}
  - consumer: {name: worker, queue: work, ack: auto}
  - publish: {topic: jobs}
observe: {got: received("worker")}
expect: [{facts: {got: [1]}}]`
	for _, outcome := range runAll(t, on, parse(t, "by-reject", byReject), parse(t, "auto-ack", autoAck)) {
		checkExpected(t, outcome)
		cell, calls := outcome.Cell, fmt.Sprint(outcome.Seen.Calls)
		if strings.Contains(calls, "basic.reject") != (cell.Scenario.ID == "by-reject") || strings.Contains(calls, "basic.nack") {
			t.Errorf("%s on %s made the calls %s", cell.Scenario.ID, cell.Target, calls)
		}
		if emulated := outcome.Seen.Emulated; len(emulated) > 0 != (cell.Target == streams) {
			t.Errorf("%s on %s is emulated by %q", cell.Scenario.ID, cell.Target, emulated)
		}
	}
}

// testPublisherNeverRedials has the broker drop a publisher's connection, by making its vhost anew. Only the
// runner may connect again, as it puts that in the history.
func testPublisherNeverRedials(t *testing.T, srv drivers.Server) {
	s := open(t, srv, "redial", classic)
	defer func() { testkit.Check(t, s.Close(t.Context())) }()
	publisher := testkit.Must(s.Publisher(t.Context(), drivers.Publishing{Topic: "jobs", Confirm: drivers.ConfirmEach}))(t)
	publish := func() error {
		return publisher.Publish(t.Context(), []drivers.Message{{N: 1, Topic: "jobs"}}, make([]drivers.Outcome, 1))
	}
	testkit.Check(t, publish())

	api := testkit.Must(manage.New(srv, "redial"))(t)
	defer api.Close()
	testkit.Check(t, api.DeleteVhost(t.Context()))
	testkit.Check(t, api.CreateVhost(t.Context()))
	for tries := 0; publish() == nil; tries++ { // the broker closes connections in its own time
		if tries == 10_000 {
			t.Fatal("the publisher goes on as if nothing had happened")
		}
	}
	if publish() == nil {
		t.Error("the publisher has connected again by itself")
	}
}

func testClock(t *testing.T, srv drivers.Server) {
	srv.Local = false // or the broker would not be asked
	s := open(t, srv, "clock", streams)
	defer func() { testkit.Check(t, s.Close(t.Context())) }()
	// Erlang's clock follows the machine's loosely.
	before := time.Now().Add(-time.Second)
	if now := testkit.Must(drivers.ExtrasOf[drivers.SessionExtras](s).Now(t.Context()))(t); now.Before(before) || now.After(time.Now().Add(time.Second)) {
		t.Errorf("on this machine, at %v, the broker says %v", time.Now(), now)
	}
}
