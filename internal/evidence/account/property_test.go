package account

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestEveryMessageHasExactlyOneFate(t *testing.T) {
	queues, consumers := []string{"q", "r", "s"}, []string{"a", "b", "c"}
	queue, consumer := rapid.SampledFrom(queues), rapid.SampledFrom(consumers)
	result, limit := rapid.SampledFrom([]drivers.Result{drivers.Unknown, drivers.Confirmed, drivers.Refused, drivers.Unconfirmed}), rapid.Ptr(rapid.Int64Range(-1, 3), true)
	factstest.Check(t, func(t *rapid.T) {
		s, routedTo, limited := factstest.New(), map[string][]int{}, rapid.Bool().Draw(t, "limited")
		for i, name := range queues {
			var limits drivers.Limits
			if limited {
				limits = drivers.Limits{
					MaxLength: limit.Draw(t, "length"), MaxBytes: limit.Draw(t, "bytes"), DeliveryLimit: limit.Draw(t, "deliveries"),
					TTL: rapid.Ptr(rapid.Just(20*time.Millisecond), true).Draw(t, "ttl"),
				}
			}
			limits.DeadLetter = rapid.SampledFrom(append([]string{""}, queues...)).Draw(t, "dead letter")
			s.Queue(name, limits).JoinAs(rapid.Bool().Draw(t, "cursor"), queue.Draw(t, "queue"), consumers[i])
		}
		seen, rejects := map[int32]bool{}, false
		number := rapid.Map(rapid.Int32Range(0, 8), func(n int32) int32 {
			seen[n] = true
			return n
		})
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				to := rapid.SliceOfDistinct(queue, rapid.ID).Draw(t, "to")
				s.PublishAs("load", facts.Detail{}, result.Draw(t, "result"), 2, to...)
				for _, name := range to {
					routedTo[name] = append(routedTo[name], int(s.Last-1), int(s.Last))
				}
			},
			"act": func(t *rapid.T) {
				kind := rapid.SampledFrom([]facts.Kind{facts.Delivered, facts.Acked, facts.Requeued, facts.Rejected, facts.Crashed, facts.Disconnected, facts.Reconnected}).Draw(t, "kind")
				rejects = rejects || kind == facts.Rejected
				s.Did(kind, consumer.Draw(t, "consumer"), number.Draw(t, "n"))
			},
			"republish": func(t *rapid.T) {
				n, to := number.Draw(t, "n"), queue.Draw(t, "to")
				s.Republish(consumer.Draw(t, "consumer"), n, result.Draw(t, "result"), to)
				routedTo[to] = append(routedTo[to], int(n))
			},
			"find": func(t *rapid.T) { s.Found(queue.Draw(t, "in"), queue.Draw(t, "died in"), number.Draw(t, "n")) },
		})
		var asked []string
		var want []int
		for _, name := range rapid.SliceOfN(queue, 1, 3).Draw(t, "asked") {
			asked, want = append(asked, name), append(want, routedTo[name]...)
		}
		slices.Sort(want)
		lists, err := Of(s.Log.History(), asked...)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Sorted(slices.Values(slices.Concat(lists[:]...)))
		if len(slices.Compact(slices.Clone(got))) < len(got) {
			t.Fatalf("a message has two fates: %v", lists)
		}
		for _, n := range want {
			if !slices.Contains(got, n) {
				t.Fatalf("%d was routed, and has no fate", n)
			}
		}
		for _, n := range got {
			if !slices.Contains(want, n) && !seen[int32(n)] {
				t.Fatalf("%d has a fate, but was neither routed nor seen", n)
			}
		}
		if !limited && !rejects && len(lists[Discarded]) > 0 {
			t.Fatalf("%v are discarded for no cause", lists[Discarded])
		}
	})
}
