package account

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestARemovalExplainsOnlyWhatItTook(t *testing.T) {
	waiting := func(count int32) *factstest.Story {
		return factstest.New().Queue("q", drivers.Limits{}).Join("q", "a").Publish(count, "q")
	}
	lastChance := func() *factstest.Story {
		limits := drivers.Limits{DeliveryLimit: new(int64(1)), DeadLetter: "dead"}
		return factstest.New().Queue("q", limits).Queue("dead", drivers.Limits{}).Join("q", "a").Publish(2, "q")
	}
	remove := func(s *factstest.Story, count int32, held bool) *factstest.Story {
		return s.Add("", facts.Event{Kind: facts.Removed, Queue: s.Log.Name("q"), Value: int64(s.Now), Count: count, Flag: held})
	}
	for name, c := range map[string]struct {
		story       *factstest.Story
		want, doubt string
	}{
		"not what came later": {story: remove(waiting(2), 2, false).Publish(1, "q"), want: `{"discarded": [1, 2], "lost": [3]}`},
		"not what a consumer held": {
			story: remove(waiting(2).Did(facts.Delivered, "a", 1), 1, false).Did(facts.Crashed, "a", 0), want: `{"lost": [1], "discarded": [2]}`,
		},
		"unless it takes those too": {
			story: remove(waiting(2).Did(facts.Delivered, "a", 1), 1, true).Did(facts.Crashed, "a", 0), want: `{"discarded": [1, 2]}`,
		},
		"which then owes no dead letter": {
			story: remove(lastChance().Did(facts.Delivered, "a", 1, 2), 2, true).Did(facts.Rejected, "a", 1).Did(facts.Crashed, "a", 0),
			want:  `{"discarded": [1, 2]}`,
		},
		"nor does one that was on its way to a handler": {
			story: remove(lastChance(), 2, true).Handles(facts.Rejected, "a", 1), want: `{"discarded": [1, 2]}`,
		},
		"as one does that was given up before": {
			story: remove(lastChance().Handles(facts.Rejected, "a", 1).Handles(facts.Requeued, "a", 2), 2, true), want: `{"lost": [1, 2]}`,
		},
		"no more than the broker counted": {story: remove(waiting(3), 2, false), doubt: "the broker says that it removed only 2"},
	} {
		t.Run(name, func(t *testing.T) {
			switch all, err := Of(c.story.Log.History(), "q"); {
			case c.doubt != "":
				if err == nil || !strings.Contains(err.Error(), c.doubt) {
					t.Errorf("got %v, want the doubt %q", err, c.doubt)
				}
			case err != nil:
				t.Error(err)
			case !facts.Equal(listsOf(all), parse(t, c.want)):
				t.Errorf("got %s, want %s", facts.Format(listsOf(all)), c.want)
			}
		})
	}
}
