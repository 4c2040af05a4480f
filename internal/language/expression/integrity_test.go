package expression

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestPhantomsAreRefusedOrNeverSent(t *testing.T) {
	s := factstest.New().Queue("orders", drivers.Limits{}).Queue("other", drivers.Limits{}).Join("orders", "worker")
	s.Publish(2, "orders")
	s.PublishAs("load", facts.Detail{}, drivers.Unknown, 1, "orders")
	s.PublishAs("load", facts.Detail{}, drivers.Refused, 4, "orders")
	s.Handles(facts.Acked, "worker", 1, 4, 4).Found("orders", "", 2, 3, 5, 99).Found("other", "", 6)
	if got := facts.Format(mustEval(t, s, `phantoms("orders")`)); got != "[4, 5, 99]" {
		t.Errorf("got %s", got)
	}
}
