package expression

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestNamesSelectEvents(t *testing.T) {
	gives(t, packing(), map[string]string{
		`received("packers")`:                        `[1, 3, 2, 2, 4]`,
		`received("w-2", "w", "packers")`:            `[1, 3, 2, 2, 4]`,
		`received("w-2")`:                            `[2, 4]`,
		`[acked("w"), requeued("w"), rejected("w")]`: `[[1, 3], [2], [2]]`,
		`map(deliveries("w-1"), .attempt)`:           `[1, 1, 2]`,
	})
	both := factstest.New().Queue("q", drivers.Limits{}).Join("q", "q", "other").Publish(2, "q").Did(facts.Delivered, "q", 1).Did(facts.Delivered, "other", 2)
	gives(t, both, map[string]string{`[received("q"), spread("q")]`: `[[1], "undetermined"]`})
}

func TestDeliveryRecord(t *testing.T) {
	s := factstest.New().Join("dead", "c")
	s.Add("c", facts.Event{
		Kind: facts.Delivered, Queue: s.Log.Name("dead"), N: 7, Topic: s.Log.Name("a.b"), Flag: true, Shard: drivers.None,
		Detail: s.Log.Detail(facts.Detail{Headers: map[string]any{"x-count": int64(2)}, DiedIn: "q", Reason: "expired"}),
	})
	gives(t, s, map[string]string{
		`deliveries("c")`: `[{"n": 7, "consumer": "c", "topic": "a.b", "attempt": 1, "redelivered": true, "offset": 0, "shard": null,
			"headers": {"x-count": 2}, "died_in": "q", "reason": "expired", "at": 2}]`,
		`deliveries("c")[0].headers["x-count"] % 2`: `0`,
	})
}

func TestSent(t *testing.T) {
	s := factstest.New().Publish(2).PublishAs("other", facts.Detail{}, drivers.Confirmed, 1).PublishAs("other", facts.Detail{}, drivers.Refused, 1)
	s.Add("load", facts.Event{Kind: facts.Published, N: 5, Count: 1})
	gives(t, s, map[string]string{
		`sent()`:                     `[1, 2, 3, 4, 5]`,
		`sent("confirmed")`:          `[1, 2, 3]`,
		`sent("confirmed", "other")`: `[3]`,
		`sent("refused", "load")`:    `[]`,
		`sent("unknown")`:            `[]`,
	})
}

func TestStepsRepliesAndDisconnects(t *testing.T) {
	s := factstest.New().Join("q", "c").Publish(1)
	s.Labels = append(s.Labels, "call", "running", "skipped")
	s.Add("c", facts.Event{Kind: facts.GotReply, N: 1, Topic: s.Log.Name("inbox"), Detail: s.Log.Detail(facts.Detail{Text: "yes"})})
	refusal := s.Log.Detail(facts.Detail{Code: "406", Text: "no", Reply: map[string]any{"a": 1}})
	s.Add("call", facts.Event{Kind: facts.StepBegan}).Add("call", facts.Event{Kind: facts.StepEnded, Detail: refusal}).Add("running", facts.Event{Kind: facts.StepBegan})
	s.Add("c", facts.Event{Kind: facts.Disconnected, Detail: refusal}).Add("load", facts.Event{Kind: facts.Disconnected})
	gives(t, s, map[string]string{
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
	s := factstest.New().Queue("q", drivers.Limits{}).Queue("gone", drivers.Limits{})
	q, gone := s.Log.Name("q"), s.Log.Name("gone")
	s.Add("stored", facts.Event{Kind: facts.Counted, Queue: q, Value: 5}).Add("stored", facts.Event{Kind: facts.Counted, Queue: q, Value: 3})
	s.Add("stored", facts.Event{Kind: facts.Counted, Queue: gone, Value: 1}).Add("stored", facts.Event{Kind: facts.Counted, Queue: gone, Flag: true})
	s.Add("exists", facts.Event{Kind: facts.Counted, Queue: gone}).Add("memory", facts.Event{Kind: facts.Counted, Value: 1 << 30})
	gives(t, s, map[string]string{`[stored("q"), stored("gone"), exists("q"), exists("gone"), memory()]`: `[3, null, null, false, 1073741824]`})
}

func TestLatencyCountsFromTheDueTime(t *testing.T) {
	s := factstest.New().Join("q", "c", "idle").Wait(time.Second)
	for n := int32(1); n <= 100; n++ {
		due := s.Now + time.Millisecond
		if n == 100 {
			due -= 500 * time.Millisecond
		}
		s.Add("load", facts.Event{Kind: facts.Published, N: n, Count: 1, Value: int64(due)}).Did(facts.Delivered, "c", n)
	}
	gives(t, s.Wait(time.Second).Did(facts.Delivered, "c", 1, 0), map[string]string{
		`latency("c")`:    `{"p50": 1, "p99": 1, "p999": 501, "max": 501, "count": 100}`,
		`latency("idle")`: `{"p50": null, "p99": null, "p999": null, "max": null, "count": 0}`,
	})
}

func TestRates(t *testing.T) {
	s := factstest.New().Publish(1).Wait(96*time.Millisecond).PublishAs("backlog", facts.Detail{}, drivers.Confirmed, 2, "q").
		Wait(13*time.Millisecond).Join("q", "c").Handles(facts.Acked, "c", 2, 3).Join("q", "idle")
	gives(t, s, map[string]string{
		`[throughput("c"), drainRate("c"), throughput("backlog"), throughput("idle")]`: `[100, 500, 1000, null]`,
	})
}

func TestOutage(t *testing.T) {
	s := factstest.New().Join("q", "c").Publish(1, "q").Did(facts.Delivered, "c", 1).Wait(time.Hour).Publish(1, "q").Did(facts.Delivered, "c", 2)
	both := `[outage("load"), outage("c")]`
	gives(t, s, map[string]string{both: `[null, null]`})

	s.Add("kill", facts.Event{Kind: facts.Fault}).Publish(1, "q").Did(facts.Delivered, "c", 3)
	s.PublishAs("load", facts.Detail{}, drivers.Unknown, 1).Did(facts.Disconnected, "c", 0)
	gives(t, s, map[string]string{both: `[null, null]`})

	s.Wait(time.Second).Publish(1, "q").Wait(time.Second).Did(facts.Delivered, "c", 5)
	gives(t, s, map[string]string{both: `[1005, 2006]`})
}

func TestFateHasNineCounts(t *testing.T) {
	gives(t, packing(), map[string]string{
		`fate("packers")`: `{"duplicated": 0, "done": 2, "held": 1, "dead_lettered": 0, "stored": 0, "refused": 0, "discarded": 1, "unknown": 0, "lost": 0}`,
		`[fates("packers").lost, len(fates("packers").lost), fates("packers").done[0]]`: `[[], 0, 1]`,
	})
}
