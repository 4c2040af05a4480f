package account

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestAProgramsAckProvesNoWork(t *testing.T) {
	acksAll := func(limits drivers.Limits) *factstest.Story {
		s := factstest.New().Queue("q", limits).Join("q", "a").Publish(3, "q")
		s.Add("a", facts.Event{Kind: facts.Joined, Queue: s.Log.Name("q"), Value: facts.ReportsWork})
		return s.Handles(facts.Acked, "a", 1, 2, 3).Did(facts.Finished, "a", 1, 2, 2)
	}
	for name, c := range map[string]struct {
		story *factstest.Story
		last  string
	}{
		"acked and never finished":       {acksAll(drivers.Limits{}), "lost"},
		"the ack never arrived":          {acksAll(drivers.Limits{}).Found("q", "", 3), "stored"},
		"a log keeps it, to no purpose":  {acksAll(drivers.Limits{KeepsFinished: true}).Found("q", "", 3), "lost"},
		"it came again, and is in hand":  {acksAll(drivers.Limits{}).Did(facts.Delivered, "a", 3), "held"},
		"no limit excuses what it acked": {acksAll(drivers.Limits{DeliveryLimit: new(int64(1))}), "lost"},
	} {
		all, err := Of(c.story.Log.History(), "q")
		if want := `{"done": [1], "duplicated": [2], "` + c.last + `": [3]}`; err != nil || !facts.Equal(listsOf(all), parse(t, want)) {
			t.Errorf("%s: got %s and %v, want %s", name, facts.Format(listsOf(all)), err, want)
		}
	}
}
