package account

import (
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestStoredIsAPromise(t *testing.T) {
	log := func(limits drivers.Limits, count int32) *factstest.Story {
		limits.KeepsFinished, limits.DropsExpired = true, true
		return factstest.New().Queue("q", limits).Queue("dead", drivers.Limits{}).Join("q", "a").Publish(count, "q")
	}
	// tell gives messages 1, 2... the prospects.
	tell := func(s *factstest.Story, kind facts.Kind, prospects ...drivers.Prospect) *factstest.Story {
		for i, prospect := range prospects {
			s.Add("", facts.Event{Kind: kind, Queue: s.Log.Name("q"), N: int32(i + 1), Value: int64(prospect)})
		}
		return s
	}
	for name, c := range map[string]struct {
		story *factstest.Story
		want  string
	}{
		"each prospect": {
			tell(log(drivers.Limits{}, 6), facts.Found, drivers.Unstated, drivers.Due, drivers.Buffered, drivers.Exhausted, drivers.GivenUp, drivers.Passed),
			`{"stored": [1, 2], "held": [3], "discarded": [4, 5], "lost": [6]}`,
		},
		"a dead letter must arrive, once it is due": {
			tell(log(drivers.Limits{DeadLetter: "dead"}, 3), facts.Found, drivers.GivenUp, drivers.GivenUp, drivers.Exhausted).Found("dead", "q", 1),
			`{"dead_lettered": [1], "lost": [2], "discarded": [3]}`,
		},
		"the broker forgot a reject": {
			tell(log(drivers.Limits{}, 1).Handles(facts.Rejected, "a", 1), facts.Found, drivers.Due), `{"stored": [1]}`,
		},
		"one of two copies will come": {
			tell(tell(log(drivers.Limits{}, 1), facts.Found, drivers.Passed), facts.Found, drivers.Due), `{"stored": [1]}`,
		},
		"no limit excuses what an ack had passed": {
			tell(log(drivers.Limits{TTL: new(time.Second)}, 2).Wait(time.Minute), facts.Spent, drivers.Passed), `{"lost": [1], "discarded": [2]}`,
		},
		"the driver does not say": {
			log(drivers.Limits{DeliveryLimit: new(int64(2))}, 3).Handles(facts.Rejected, "a", 1).Handles(facts.Requeued, "a", 2, 2, 3).Found("q", "", 1, 2, 3),
			`{"discarded": [1, 2], "stored": [3]}`,
		},
	} {
		all, err := Of(c.story.Log.History(), "q")
		if err != nil || !facts.Equal(listsOf(all), parse(t, c.want)) {
			t.Errorf("%s: got %s and %v, want %s", name, facts.Format(listsOf(all)), err, c.want)
		}
	}
	_, err := Of(tell(log(drivers.Limits{}, 1), facts.Found, drivers.Unclear).Log.History(), "q")
	if err == nil || !strings.Contains(err.Error(), "whether it will deliver it again") {
		t.Errorf("an unclear prospect gave %v", err)
	}
}
