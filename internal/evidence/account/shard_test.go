package account

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestShardsThatMoveAndHaveTheirOwnLimits(t *testing.T) {
	log := func(limits drivers.Limits) *factstest.Story {
		limits.KeepsFinished, limits.DropsExpired = true, true
		return factstest.New().Queue("q", limits).Queue("dead", drivers.Limits{}).Join("q", "a", "b")
	}
	// spread sends one message to each of the shards, in turn.
	spread := func(s *factstest.Story, shards ...int16) *factstest.Story {
		for _, shard := range shards {
			s.Publish(1).Add("", facts.Event{Kind: facts.Routed, N: s.Last, Count: 1, Queue: s.Log.Name("q"), Shard: shard})
		}
		return s
	}
	found := func(s *factstest.Story, prospect drivers.Prospect, n int32) *factstest.Story {
		return s.Add("", facts.Event{Kind: facts.Found, Queue: s.Log.Name("q"), N: n, Value: int64(prospect)})
	}
	keepsTwo := drivers.Limits{MaxLength: new(int64(2))}
	heldByA := func(limits drivers.Limits) *factstest.Story {
		return log(limits).Publish(2, "q").Did(facts.Delivered, "a", 1)
	}
	passed := func() *factstest.Story { return heldByA(drivers.Limits{}).Handles(facts.Acked, "a", 2) }
	moved := func() *factstest.Story {
		return heldByA(drivers.Limits{}).Did(facts.Delivered, "b", 1).Handles(facts.Acked, "b", 2).Did(facts.Revoked, "a", 1)
	}
	for name, c := range map[string]struct {
		story *factstest.Story
		want  string
	}{
		"a full shard excuses no loss in another": {
			spread(log(keepsTwo), 0, 1, 1, 1, 1).Found("q", "", 4, 5), `{"lost": [1], "discarded": [2, 3], "stored": [4, 5]}`,
		},
		"shards do not fill each other": {
			spread(log(keepsTwo), 0, 1, 2, 0).Found("q", "", 3, 4), `{"lost": [1, 2], "stored": [3, 4]}`,
		},
		"an ack has passed what its consumer may yet finish": {found(passed(), drivers.Passed, 1), `{"held": [1], "done": [2]}`},
		"and then that consumer dies":                        {found(passed().Did(facts.Crashed, "a", 0), drivers.Passed, 1), `{"lost": [1], "done": [2]}`},
		"or its shard moves":                                 {found(passed().Did(facts.Revoked, "a", 1), drivers.Passed, 1), `{"lost": [1], "done": [2]}`},
		"the shard's new owner holds it":                     {found(moved(), drivers.Passed, 1), `{"held": [1], "done": [2]}`},
		"and dies":                                           {found(moved().Did(facts.Crashed, "b", 0), drivers.Passed, 1), `{"lost": [1], "done": [2]}`},
		"what was taken back waits": {
			found(found(heldByA(drivers.Limits{}).Did(facts.Revoked, "a", 1), drivers.Due, 1), drivers.Due, 2), `{"stored": [1, 2]}`,
		},
		"the shard came back with it": {
			found(passed().Did(facts.Delivered, "a", 1).Did(facts.Revoked, "a", 1), drivers.Due, 1), `{"held": [1], "done": [2]}`,
		},
		"its last lock ended": {
			found(heldByA(drivers.Limits{DeadLetter: "dead"}).Handles(facts.Acked, "b", 2).Did(facts.Revoked, "a", 1), drivers.GivenUp, 1).Found("dead", "q", 1),
			`{"dead_lettered": [1], "done": [2]}`,
		},
	} {
		all, err := Of(c.story.Log.History(), "q")
		if err != nil || !facts.Equal(listsOf(all), parse(t, c.want)) {
			t.Errorf("%s: got %s and %v, want %s", name, facts.Format(listsOf(all)), err, c.want)
		}
	}
}
