package facts

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestNamesSelectEvents(t *testing.T) {
	packing().gives(t, map[string]string{
		`received("packers")`:                        `[1, 3, 2, 2, 4]`,
		`received("w-2", "w", "packers")`:            `[1, 3, 2, 2, 4]`,
		`received("w-2")`:                            `[2, 4]`,
		`[acked("w"), requeued("w"), rejected("w")]`: `[[1, 3], [2], [2]]`,
		`map(deliveries("w-1"), .attempt)`:           `[1, 1, 2]`,
	})
	both := newStory().queue("q", drivers.Limits{}).join("q", "q", "other").publish(2, "q").did(Delivered, "q", 1).did(Delivered, "other", 2)
	both.gives(t, map[string]string{`[received("q"), spread("q")]`: `[[1], "undetermined"]`})
}

func TestDeliveryRecord(t *testing.T) {
	s := newStory().join("dead", "c")
	s.add("c", Event{
		Kind: Delivered, Queue: s.log.Name("dead"), N: 7, Topic: s.log.Name("a.b"), Flag: true, Shard: drivers.None,
		Detail: s.log.Detail(Detail{Headers: map[string]any{"x-count": int64(2)}, DiedIn: "q", Reason: "expired"}),
	})
	s.gives(t, map[string]string{
		`deliveries("c")`: `[{"n": 7, "consumer": "c", "topic": "a.b", "attempt": 1, "redelivered": true, "offset": 0, "shard": null,
			"headers": {"x-count": 2}, "died_in": "q", "reason": "expired", "at": 2}]`,
		`deliveries("c")[0].headers["x-count"] % 2`: `0`,
	})
}

func TestSent(t *testing.T) {
	s := newStory().publish(2).publishAs("other", Detail{}, drivers.Confirmed, 1).publishAs("other", Detail{}, drivers.Refused, 1)
	s.add("load", Event{Kind: Published, N: 5, Count: 1})
	s.gives(t, map[string]string{
		`sent()`:                     `[1, 2, 3, 4, 5]`,
		`sent("confirmed")`:          `[1, 2, 3]`,
		`sent("confirmed", "other")`: `[3]`,
		`sent("refused", "load")`:    `[]`,
		`sent("unknown")`:            `[]`,
	})
}

func TestStepsRepliesAndDisconnects(t *testing.T) {
	s := newStory().join("q", "c").publish(1)
	s.scope.Labels = append(s.scope.Labels, "call", "running", "skipped")
	s.add("c", Event{Kind: GotReply, N: 1, Topic: s.log.Name("inbox"), Detail: s.log.Detail(Detail{Text: "yes"})})
	refusal := s.log.Detail(Detail{Code: "406", Text: "no", Reply: map[string]any{"a": 1}})
	s.add("call", Event{Kind: StepBegan}).add("call", Event{Kind: StepEnded, Detail: refusal}).add("running", Event{Kind: StepBegan})
	s.add("c", Event{Kind: Disconnected, Detail: refusal}).add("load", Event{Kind: Disconnected})
	s.gives(t, map[string]string{
		`replies()`:                         `[{"n": 1, "consumer": "c", "body": "yes", "inbox": "inbox", "took": 2}]`,
		`replies("call")`:                   `[]`,
		`step("call")`:                      `{"ok": false, "code": "406", "error": "no", "reply": {"a": 1}, "at": 5, "took": 1}`,
		`step("running")`:                   `{"ok": null, "code": "", "error": "", "reply": null, "at": 7, "took": null}`,
		`step("skipped").ok`:                `null`,
		`disconnects("c")`:                  `[{"client": "c", "code": "406", "error": "no", "at": 8}]`,
		`map(disconnects("load"), .client)`: `["load"]`,
	})
}

func TestCountersGiveTheLatestReading(t *testing.T) {
	s := newStory().queue("q", drivers.Limits{}).queue("gone", drivers.Limits{})
	q, gone := s.log.Name("q"), s.log.Name("gone")
	s.add("stored", Event{Kind: Counted, Queue: q, Value: 5}).add("stored", Event{Kind: Counted, Queue: q, Value: 3})
	s.add("stored", Event{Kind: Counted, Queue: gone, Value: 1}).add("stored", Event{Kind: Counted, Queue: gone, Flag: true})
	s.add("exists", Event{Kind: Counted, Queue: gone}).add("memory", Event{Kind: Counted, Value: 1 << 30})
	s.gives(t, map[string]string{`[stored("q"), stored("gone"), exists("q"), exists("gone"), memory()]`: `[3, null, null, false, 1073741824]`})
}

func TestLatencyCountsFromTheDueTime(t *testing.T) {
	s := newStory().join("q", "c", "idle").wait(time.Second)
	for n := int32(1); n <= 100; n++ {
		due := s.now + time.Millisecond
		if n == 100 {
			due -= 500 * time.Millisecond
		}
		s.add("load", Event{Kind: Published, N: n, Count: 1, Value: int64(due)}).did(Delivered, "c", n)
	}
	s.wait(time.Second).did(Delivered, "c", 1, 0).gives(t, map[string]string{
		`latency("c")`:    `{"p50": 1, "p99": 1, "p999": 501, "max": 501, "count": 100}`,
		`latency("idle")`: `{"p50": null, "p99": null, "p999": null, "max": null, "count": 0}`,
	})
}

func TestRates(t *testing.T) {
	s := newStory().publish(1).wait(96*time.Millisecond).publishAs("backlog", Detail{}, drivers.Confirmed, 2, "q").
		wait(13*time.Millisecond).join("q", "c").handles(Acked, "c", 2, 3).join("q", "idle")
	s.gives(t, map[string]string{
		`[throughput("c"), drainRate("c"), throughput("backlog"), throughput("idle")]`: `[100, 500, 1000, null]`,
	})
}

func TestOutage(t *testing.T) {
	s := newStory().join("q", "c").publish(1, "q").did(Delivered, "c", 1).wait(time.Hour).publish(1, "q").did(Delivered, "c", 2)
	both := `[outage("load"), outage("c")]`
	s.gives(t, map[string]string{both: `[null, null]`})

	s.add("kill", Event{Kind: Fault}).publish(1, "q").did(Delivered, "c", 3)
	s.publishAs("load", Detail{}, drivers.Unknown, 1).did(Disconnected, "c", 0)
	s.gives(t, map[string]string{both: `[null, null]`})

	s.wait(time.Second).publish(1, "q").wait(time.Second).did(Delivered, "c", 5)
	s.gives(t, map[string]string{both: `[1007, 2007]`})
}
