package account

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestFate(t *testing.T) {
	type limits = drivers.Limits
	with := func(l limits) *factstest.Story { return factstest.New().Queue("q", l).Join("q", "a", "b") }
	plain := func(count int32) *factstest.Story { return with(limits{}).Publish(count, "q") }
	dead := func(l limits) *factstest.Story { return with(limits{DeadLetter: "dead"}).Queue("dead", l) }
	returns := func(limit int64) limits { return limits{DeliveryLimit: &limit, LimitsReturns: true} }
	for name, c := range map[string]struct {
		story        *factstest.Story
		queues, want string
	}{
		"each fate": {
			story: dead(limits{}).Publish(6, "q").PublishAs("no", facts.Detail{}, drivers.Refused, 1, "q").PublishAs("mute", facts.Detail{}, drivers.Unknown, 2, "q").
				Handles(facts.Acked, "a", 1, 2, 9).Handles(facts.Acked, "b", 1).Did(facts.Delivered, "a", 3).Found("dead", "q", 4).Found("q", "", 2, 3, 4, 5),
			want: `{"duplicated": [1], "done": [2, 9], "held": [3], "dead_lettered": [4], "stored": [5], "lost": [6], "refused": [7], "unknown": [8]}`,
		},
		"what was routed there, or turned up": {story: plain(1).Publish(2).Handles(facts.Acked, "a", 0, 1, 2), want: `{"done": [1, 2]}`},
		"a crashed consumer holds nothing": {
			story: plain(3).Did(facts.Delivered, "a", 1, 2).Did(facts.Delivered, "b", 3).Did(facts.Crashed, "a", 0).Found("q", "", 2),
			want:  `{"lost": [1], "stored": [2], "held": [3]}`,
		},
		"nor does it hold again by reconnecting": {
			story: plain(3).Did(facts.Delivered, "a", 1).Did(facts.Disconnected, "a", 0).Did(facts.Delivered, "a", 2).Did(facts.Reconnected, "a", 0).Did(facts.Delivered, "a", 3),
			want:  `{"lost": [1, 2], "held": [3]}`,
		},
		"a requeue lets go": {story: plain(1).Handles(facts.Requeued, "a", 1), want: `{"lost": [1]}`},
		"a reader and a subscriber beside the workers": {
			story: plain(2).JoinAs(true, "q", "reader").Join("tap", "tap").Handles(facts.Acked, "a", 1).
				Handles(facts.Acked, "reader", 1, 2).Handles(facts.Acked, "tap", 1, 2).Found("q", "", 1, 2),
			want: `{"done": [1], "stored": [2]}`,
		},
		"readers alone": {
			story: factstest.New().Queue("q", limits{}).JoinAs(true, "q", "r-1", "r-2").Publish(2, "q").
				Handles(facts.Acked, "r-1", 1).Handles(facts.Acked, "r-2", 1).Did(facts.Delivered, "r-1", 2),
			want: `{"done": [1], "held": [2]}`,
		},
		"two queues do the work twice": {
			story:  with(limits{}).Queue("typo", limits{}).Join("typo", "c").Publish(2, "q", "typo").Handles(facts.Acked, "a", 1, 2).Handles(facts.Acked, "c", 1),
			queues: "q typo q", want: `{"duplicated": [1], "done": [2]}`,
		},
		"republishing": {
			story: plain(5).Queue("other", limits{}).Republish("a", 1, drivers.Confirmed, "q").Handles(facts.Acked, "b", 1).
				Republish("a", 2, drivers.Confirmed, "q").Republish("a", 3, drivers.Confirmed, "other").
				Republish("a", 4, drivers.Refused, "q").Republish("a", 5, drivers.Confirmed, "q").Found("q", "", 2),
			want: `{"done": [1, 3], "stored": [2], "held": [4], "lost": [5]}`,
		},
		"a retry through a delay queue": {
			story: plain(2).Queue("delay", limits{DeadLetter: "q"}).Republish("a", 1, drivers.Confirmed, "delay").Handles(facts.Acked, "a", 1).
				Republish("a", 2, drivers.Confirmed, "delay").Found("q", "delay", 2),
			want: `{"done": [1], "stored": [2]}`,
		},
		"a chain of dead letters that loops": {
			story: dead(limits{DeadLetter: "last"}).Queue("last", limits{DeadLetter: "q"}).Join("dead", "c").Publish(3, "q").
				Handles(facts.Acked, "c", 1).Found("last", "dead", 2).Found("q", "last", 3),
			want: `{"dead_lettered": [1, 2], "stored": [3]}`,
		},
		"copies in the dead-letter queue": {
			story: dead(limits{}).Queue("other", limits{DeadLetter: "dead"}).Publish(1, "q", "dead").Publish(1, "q", "other").
				Found("dead", "", 1).Found("dead", "other", 2),
			want: `{"lost": [1, 2]}`,
		},
		"a reject":                      {story: plain(2).Handles(facts.Rejected, "a", 1), want: `{"discarded": [1], "lost": [2]}`},
		"a dead letter that never came": {story: dead(limits{}).Publish(1, "q").Handles(facts.Rejected, "a", 1), want: `{"lost": [1]}`},
		"a full dead-letter queue": {
			story: dead(limits{MaxLength: new(int64(1))}).Publish(4, "q").Handles(facts.Rejected, "a", 1, 2, 3).Found("dead", "q", 3),
			want:  `{"discarded": [1, 2], "dead_lettered": [3], "lost": [4]}`,
		},
		"a dead-letter queue that was never there": {
			story: with(limits{DeadLetter: "gone"}).Publish(1, "q").Handles(facts.Rejected, "a", 1), want: `{"lost": [1]}`,
		},
		"a loop of dead letters": {
			story: with(limits{DeadLetter: "delay", TTL: new(time.Second)}).Queue("delay", limits{DeadLetter: "q", TTL: new(time.Second)}).
				Publish(2, "q").Handles(facts.Rejected, "a", 1).Wait(time.Minute),
			want: `{"lost": [1], "discarded": [2]}`,
		},
		"a queue that drops what expires or overflows": {
			story: with(limits{DeadLetter: "dead", DropsExpired: true, TTL: new(time.Second), MaxLength: new(int64(2))}).Queue("dead", limits{}).
				Publish(2, "q").Handles(facts.Rejected, "a", 1).Wait(time.Minute).Publish(3, "q"),
			want: `{"lost": [1, 4, 5], "discarded": [2, 3]}`,
		},
		"a delivery limit": {
			story: with(limits{DeliveryLimit: new(int64(2))}).Publish(2, "q").Handles(facts.Requeued, "a", 1, 1, 2),
			want:  `{"discarded": [1], "lost": [2]}`,
		},
		"a limit on returns allows one delivery more": {
			story: with(returns(1)).Publish(2, "q").Did(facts.Delivered, "a", 1, 2).Did(facts.Crashed, "a", 0).Handles(facts.Requeued, "b", 1),
			want:  `{"discarded": [1], "lost": [2]}`,
		},
		"deliveries that only reached a buffer": {
			story: with(returns(1)).Publish(2, "q").Did(facts.Delivered, "a", 1).Did(facts.Unanswered, "a", 1, 2).Did(facts.Crashed, "a", 0).
				Did(facts.Unanswered, "b", 1, 2).Did(facts.Crashed, "b", 0),
			want: `{"discarded": [1, 2]}`,
		},
		"requeues that the limit does not count": {
			story: with(limits{DeliveryLimit: new(int64(1)), LimitsReturns: true, FreeRequeues: true}).Publish(1, "q").Handles(facts.Requeued, "a", 1, 1, 1),
			want:  `{"lost": [1]}`,
		},
		"what consumers hold takes no room": {
			story: with(limits{MaxLength: new(int64(2)), ReadyOnly: true}).Publish(4, "q").Did(facts.Delivered, "a", 1, 2),
			want:  `{"held": [1, 2], "lost": [3, 4]}`,
		},
		"until it comes back": {
			story: with(limits{MaxLength: new(int64(2)), ReadyOnly: true}).Publish(3, "q").Did(facts.Unanswered, "a", 1).Did(facts.Crashed, "a", 0).Found("q", "", 3),
			want:  `{"discarded": [1], "lost": [2], "stored": [3]}`,
		},
		"unless that was its last delivery": {
			story: with(limits{MaxLength: new(int64(1)), ReadyOnly: true, DeliveryLimit: new(int64(0)), LimitsReturns: true}).Publish(1, "q").
				Did(facts.Delivered, "a", 1).Did(facts.Crashed, "a", 0).Publish(1, "q"),
			want: `{"discarded": [1], "lost": [2]}`,
		},
		"a TTL": {
			story: with(limits{TTL: new(time.Second)}).Publish(1, "q").Wait(time.Second).Publish(1, "q").
				PublishAs("own", facts.Detail{Limits: limits{TTL: new(time.Duration(0))}}, drivers.Confirmed, 1, "q"),
			want: `{"discarded": [1, 3], "lost": [2]}`,
		},
		"no more than overflowed": {story: with(limits{MaxLength: new(int64(3))}).Publish(5, "q"), want: `{"discarded": [1, 2], "lost": [3, 4, 5]}`},
		"the newest dropped": {
			story: with(limits{MaxLength: new(int64(2))}).Publish(4, "q").Found("q", "", 1, 2),
			want:  `{"stored": [1, 2], "discarded": [3, 4]}`,
		},
		"a queue that never filled": {
			story: with(limits{MaxLength: new(int64(2))}).Publish(2, "q").Handles(facts.Acked, "a", 1, 2).Publish(2, "q"),
			want:  `{"done": [1, 2], "lost": [3, 4]}`,
		},
		"an overflow before the message came": {
			story: with(limits{MaxLength: new(int64(2))}).Publish(3, "q").Handles(facts.Acked, "a", 1, 2, 3).Publish(1, "q"),
			want:  `{"done": [1, 2, 3], "lost": [4]}`,
		},
		"refusals fill nothing": {
			story: with(limits{MaxLength: new(int64(1))}).Publish(1, "q").PublishAs("no", facts.Detail{}, drivers.Refused, 1, "q"),
			want:  `{"lost": [1], "refused": [2]}`,
		},
		"a log fills with what was finished": {
			story: with(limits{MaxLength: new(int64(2)), KeepsFinished: true}).Publish(2, "q").Handles(facts.Acked, "a", 2).Publish(1, "q").Found("q", "", 2, 3),
			want:  `{"discarded": [1], "done": [2], "stored": [3]}`,
		},
		"a limit in bytes": {
			story: with(limits{MaxBytes: new(int64(2500))}).PublishAs("big", facts.Detail{Size: 1000}, drivers.Confirmed, 3, "q"),
			want:  `{"discarded": [1], "lost": [2, 3]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			all, err := Of(c.story.Log.History(), strings.Fields(cmp.Or(c.queues, "q"))...)
			if err != nil {
				t.Fatal(err)
			}
			if got := listsOf(all); !facts.Equal(got, parse(t, c.want)) {
				t.Errorf("got %s, want %s", facts.Format(got), c.want)
			}
		})
	}
}

func TestWhatNobodySawIsInDoubt(t *testing.T) {
	mortal := func(priority int64) facts.Detail {
		return facts.Detail{Priority: priority, Limits: drivers.Limits{TTL: new(time.Millisecond)}}
	}
	oneExpiredUnread := func(second int64) *factstest.Story {
		s := factstest.New().Queue("q", drivers.Limits{TTLAtEntry: true, ByPriority: true})
		s.PublishAs("a", mortal(0), drivers.Confirmed, 1, "q").Publish(1, "q").PublishAs("b", mortal(second), drivers.Confirmed, 1, "q").Found("q", "", 2)
		return s.Add("", facts.Event{Kind: facts.ReadBack, Queue: s.Log.Name("q"), Count: 1})
	}
	all, err := Of(oneExpiredUnread(0).Log.History(), "q")
	if want := `{"discarded": [1], "stored": [2, 3]}`; err != nil || !facts.Equal(listsOf(all), parse(t, want)) {
		t.Errorf("got %s and %v, want %s", facts.Format(listsOf(all)), err, want)
	}
	for words, story := range map[string]*factstest.Story{
		"does not say which": oneExpiredUnread(5),
		"may have had it unseen": factstest.New().Queue("q", drivers.Limits{DeliveryLimit: new(int64(0)), LimitsReturns: true}).
			Join("q", "a").Publish(1, "q").Did(facts.Disconnected, "a", 0),
	} {
		if _, err := Of(story.Log.History(), "q"); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestPhantomsLeaveOutWhatAnotherQueueRefused(t *testing.T) {
	s := factstest.New().Queue("full", drivers.Limits{RefusesNew: true}).Queue("open", drivers.Limits{})
	s.PublishAs("load", facts.Detail{}, drivers.Refused, 2, "full", "open").PublishAs("load", facts.Detail{}, drivers.Refused, 1, "open")
	s.Found("open", "", 1, 2, 3).Found("full", "", 2)
	if got := facts.Format(facts.Normalize(Phantoms(s.Log.History(), "open"))); got != "[2, 3]" {
		t.Errorf("got %s", got)
	}
}

func TestDropOnReturn(t *testing.T) {
	s := factstest.New().Queue("last", drivers.Limits{DeliveryLimit: new(int64(0)), LimitsReturns: true}).
		Queue("late", drivers.Limits{TTL: new(time.Second), TTLAtEntry: true}).Queue("safe", drivers.Limits{DeliveryLimit: new(int64(1)), LimitsReturns: true})
	var holders []facts.Name
	s.Publish(1, s.Queues...)
	for _, queue := range s.Queues {
		s.Join(queue, queue+"-worker").Did(facts.Delivered, queue+"-worker", 1)
		holders = append(holders, s.Log.Name(queue+"-worker"))
	}
	if got := strings.Join(DropOnReturn(s.Wait(time.Minute).Log.History(), holders), " "); got != "last late" {
		t.Errorf("got %q", got)
	}
}

func parse(t *testing.T, text string) facts.Value {
	t.Helper()
	value, err := facts.ParseValue([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// listsOf names the fates that some message has.
func listsOf(all Fates) facts.Value {
	named := map[string][]int{}
	for i, name := range strings.Fields("duplicated done held dead_lettered stored refused discarded unknown lost") {
		if list := all[Duplicated+Fate(i)]; len(list) > 0 {
			named[name] = list
		}
	}
	return facts.Normalize(named)
}
