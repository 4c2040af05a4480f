package facts

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestFate(t *testing.T) {
	type limits = drivers.Limits
	with := func(l limits) *story { return newStory().queue("q", l).join("q", "a", "b") }
	plain := func(count int32) *story { return with(limits{}).publish(count, "q") }
	dead := func(l limits) *story { return with(limits{DeadLetter: "dead"}).queue("dead", l) }
	for name, c := range map[string]struct {
		story        *story
		queues, want string
	}{
		"each fate": {
			story: dead(limits{}).publish(6, "q").publishAs("no", Detail{}, drivers.Refused, 1, "q").publishAs("mute", Detail{}, drivers.Unknown, 2, "q").
				handles(Acked, "a", 1, 2, 9).handles(Acked, "b", 1).did(Delivered, "a", 3).found("dead", "q", 4).found("q", "", 2, 3, 4, 5),
			want: `{"duplicated": [1], "done": [2, 9], "held": [3], "dead_lettered": [4], "stored": [5], "lost": [6], "refused": [7], "unknown": [8]}`,
		},
		"only what was routed there": {story: plain(1).publish(1).handles(Acked, "a", 0, 1, 2), want: `{"done": [1]}`},
		"a crashed consumer holds nothing": {
			story: plain(3).did(Delivered, "a", 1, 2).did(Delivered, "b", 3).did(Crashed, "a", 0).found("q", "", 2),
			want:  `{"lost": [1], "stored": [2], "held": [3]}`,
		},
		"nor does it hold again by reconnecting": {
			story: plain(3).did(Delivered, "a", 1).did(Disconnected, "a", 0).did(Delivered, "a", 2).did(Reconnected, "a", 0).did(Delivered, "a", 3),
			want:  `{"lost": [1, 2], "held": [3]}`,
		},
		"a requeue lets go": {story: plain(1).handles(Requeued, "a", 1), want: `{"lost": [1]}`},
		"a reader and a subscriber beside the workers": {
			story: plain(2).joinAs(true, "q", "reader").join("tap", "tap").handles(Acked, "a", 1).
				handles(Acked, "reader", 1, 2).handles(Acked, "tap", 1, 2).found("q", "", 1, 2),
			want: `{"done": [1], "stored": [2]}`,
		},
		"readers alone": {
			story: newStory().queue("q", limits{}).joinAs(true, "q", "r-1", "r-2").publish(2, "q").
				handles(Acked, "r-1", 1).handles(Acked, "r-2", 1).did(Delivered, "r-1", 2),
			want: `{"done": [1], "held": [2]}`,
		},
		"two queues do the work twice": {
			story:  with(limits{}).queue("typo", limits{}).join("typo", "c").publish(2, "q", "typo").handles(Acked, "a", 1, 2).handles(Acked, "c", 1),
			queues: `"q", "typo", "q"`, want: `{"duplicated": [1], "done": [2]}`,
		},
		"republishing": {
			story: plain(5).queue("other", limits{}).republish("a", 1, drivers.Confirmed, "q").handles(Acked, "b", 1).
				republish("a", 2, drivers.Confirmed, "q").republish("a", 3, drivers.Confirmed, "other").
				republish("a", 4, drivers.Refused, "q").republish("a", 5, drivers.Confirmed, "q").found("q", "", 2),
			want: `{"done": [1, 3], "stored": [2], "held": [4], "lost": [5]}`,
		},
		"a retry through a delay queue": {
			story: plain(2).queue("delay", limits{DeadLetter: "q"}).republish("a", 1, drivers.Confirmed, "delay").handles(Acked, "a", 1).
				republish("a", 2, drivers.Confirmed, "delay").found("q", "delay", 2),
			want: `{"done": [1], "stored": [2]}`,
		},
		"a chain of dead letters that loops": {
			story: dead(limits{DeadLetter: "last"}).queue("last", limits{DeadLetter: "q"}).join("dead", "c").publish(3, "q").
				handles(Acked, "c", 1).found("last", "dead", 2).found("q", "last", 3),
			want: `{"dead_lettered": [1, 2], "stored": [3]}`,
		},
		"copies in the dead-letter queue": {
			story: dead(limits{}).queue("other", limits{DeadLetter: "dead"}).publish(1, "q", "dead").publish(1, "q", "other").
				found("dead", "", 1).found("dead", "other", 2),
			want: `{"lost": [1, 2]}`,
		},
		"a reject":                      {story: plain(2).handles(Rejected, "a", 1), want: `{"discarded": [1], "lost": [2]}`},
		"a dead letter that never came": {story: dead(limits{}).publish(1, "q").handles(Rejected, "a", 1), want: `{"lost": [1]}`},
		"a full dead-letter queue": {
			story: dead(limits{MaxLength: new(int64(1))}).publish(4, "q").handles(Rejected, "a", 1, 2, 3).found("dead", "q", 3),
			want:  `{"discarded": [1, 2], "dead_lettered": [3], "lost": [4]}`,
		},
		"a dead-letter queue that was never there": {
			story: with(limits{DeadLetter: "gone"}).publish(1, "q").handles(Rejected, "a", 1), want: `{"lost": [1]}`,
		},
		"a loop of dead letters": {
			story: with(limits{DeadLetter: "delay", TTL: new(time.Second)}).queue("delay", limits{DeadLetter: "q", TTL: new(time.Second)}).
				publish(2, "q").handles(Rejected, "a", 1).wait(time.Minute),
			want: `{"lost": [1], "discarded": [2]}`,
		},
		"a queue that drops what expires or overflows": {
			story: with(limits{DeadLetter: "dead", DropsExpired: true, TTL: new(time.Second), MaxLength: new(int64(2))}).queue("dead", limits{}).
				publish(2, "q").handles(Rejected, "a", 1).wait(time.Minute).publish(3, "q"),
			want: `{"lost": [1, 4, 5], "discarded": [2, 3]}`,
		},
		"a delivery limit": {
			story: with(limits{DeliveryLimit: new(int64(2))}).publish(2, "q").handles(Requeued, "a", 1, 1, 2),
			want:  `{"discarded": [1], "lost": [2]}`,
		},
		"a TTL": {
			story: with(limits{TTL: new(time.Second)}).publish(1, "q").wait(time.Second).publish(1, "q").
				publishAs("own", Detail{Limits: limits{TTL: new(time.Duration(0))}}, drivers.Confirmed, 1, "q"),
			want: `{"discarded": [1, 3], "lost": [2]}`,
		},
		"no more than overflowed": {story: with(limits{MaxLength: new(int64(3))}).publish(5, "q"), want: `{"discarded": [1, 2], "lost": [3, 4, 5]}`},
		"the newest dropped": {
			story: with(limits{MaxLength: new(int64(2))}).publish(4, "q").found("q", "", 1, 2),
			want:  `{"stored": [1, 2], "discarded": [3, 4]}`,
		},
		"a queue that never filled": {
			story: with(limits{MaxLength: new(int64(2))}).publish(2, "q").handles(Acked, "a", 1, 2).publish(2, "q"),
			want:  `{"done": [1, 2], "lost": [3, 4]}`,
		},
		"an overflow before the message came": {
			story: with(limits{MaxLength: new(int64(2))}).publish(3, "q").handles(Acked, "a", 1, 2, 3).publish(1, "q"),
			want:  `{"done": [1, 2, 3], "lost": [4]}`,
		},
		"refusals fill nothing": {
			story: with(limits{MaxLength: new(int64(1))}).publish(1, "q").publishAs("no", Detail{}, drivers.Refused, 1, "q"),
			want:  `{"lost": [1], "refused": [2]}`,
		},
		"a log fills with what was finished": {
			story: with(limits{MaxLength: new(int64(2))}).publish(2, "q").handles(Acked, "a", 2).publish(1, "q").found("q", "", 2, 3),
			want:  `{"discarded": [1], "done": [2], "stored": [3]}`,
		},
		"a limit in bytes": {
			story: with(limits{MaxBytes: new(int64(2500))}).publishAs("big", Detail{Size: 1000}, drivers.Confirmed, 3, "q"),
			want:  `{"discarded": [1], "lost": [2, 3]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.story.facts = map[string]Value{"all": mustEval(t, c.story, "fates("+cmp.Or(c.queues, `"q"`)+")")}
			c.story.gives(t, map[string]string{`fromPairs(filter(toPairs(all), #[1] != []))`: c.want})
		})
	}
}

func TestFateHasNineCounts(t *testing.T) {
	packing().gives(t, map[string]string{
		`fate("packers")`: `{"duplicated": 0, "done": 2, "held": 1, "dead_lettered": 0, "stored": 0, "refused": 0, "discarded": 1, "unknown": 0, "lost": 0}`,
		`[fates("packers").lost, len(fates("packers").lost), fates("packers").done[0]]`: `[[], 0, 1]`,
	})
}

func TestMishaps(t *testing.T) {
	s := newStory().queue("q", drivers.Limits{}).join("q", "a").publish(4, "q").handles(Acked, "a", 2, 2, 3)
	if lost, duplicated := Mishaps(s.log.History(), "q"); !slices.Equal(lost, []int{1, 4}) || !slices.Equal(duplicated, []int{2}) {
		t.Errorf("got lost %v and duplicated %v", lost, duplicated)
	}
}

func mustEval(t testing.TB, s *story, source string) Value {
	t.Helper()
	value, err := s.eval(t.Context(), source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return value
}
