package drill_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

func TestTheWayIntoALoadedQueue(t *testing.T) {
	const streams, definitions = 0, 1 // as in brokers
	for _, c := range []struct {
		broker             int
		queue, topic, want string
	}{
		{definitions, "orders", "", `topic: "order.sample", native: {T: {"exchange":"events"}}`},
		{definitions, "orders", "order.new", `topic: "order.new", native: {T: {"exchange":"events"}}`},
		{definitions, "orders", "", `delete: {name: "audit"`},
		{definitions, "urgent", "", `topic: "urgent", native: {T: {"exchange":""}}`},
		{definitions, "orders.dead", "", `topic: "sample", native: {T: {"exchange":"dead"}}`},
		{definitions, "orders", "refund.new", `no binding of the file takes the key "refund.new"`},
		{definitions, "order", "", `did you mean "orders"`},
		{definitions, "audit", "", `in both "other" and "shop"`},
		{definitions, "", "", "add --queue"},
		{streams, "billing", "", `topic: "orders.sample.paid"`},
		{streams, "ORDERS/audit", "orders.x", `topic: "orders.x"`},
		{streams, "billing", "orders.x", "does not lead to ORDERS/billing"},
	} {
		sources, _, err := teamfiles.Read(brokers, []string{"testdata"}, "")
		if err != nil {
			t.Fatal(err)
		}
		setup := drill.Setup{Target: "T", Queue: c.queue, Topic: c.topic, Patience: time.Second}
		err = setup.Load(brokers[c.broker], sources)
		files, _ := setup.Write([]string{"leader-kill"})
		if got := fmt.Sprint(err, string(files[drill.File("leader-kill")])); !strings.Contains(got, c.want) {
			t.Errorf("%q and %q gave no %s in %s", c.queue, c.topic, c.want, got)
		}
		if bytes.Contains(files["drill-topology.json"], []byte("hunter2")) {
			t.Error("the copy of the file has a password")
		}
	}
}

func TestDrillsInALoadedTopology(t *testing.T) {
	t.Parallel()
	lab(t, "drill", "--target", "nats-jetstream", "--load", "testdata/streams.json", "--queue", "billing", "--done", done,
		"--only", "steady,queue-recreated,kill", "--", built+"/nats/sound").want(t, 0, "3 of 3")
	lab(t, "drill", "--target", "rabbitmq-quorum", "--load", "testdata/definitions.json", "--queue", "urgent", "--only", "leader-kill", "--", "true").
		want(t, 2, "leader-kill is left out")
}
