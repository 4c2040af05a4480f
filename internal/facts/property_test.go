package facts

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/drivers"
)

// check runs a property on the same cases each time, unless -rapid.seed asks for others.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func TestEveryMessageHasExactlyOneFate(t *testing.T) {
	queues, consumers := []string{"q", "r", "s"}, []string{"a", "b", "c"}
	queue, consumer := rapid.SampledFrom(queues), rapid.SampledFrom(consumers)
	result, limit := rapid.SampledFrom([]drivers.Result{drivers.Unknown, drivers.Confirmed, drivers.Refused, drivers.Unconfirmed}), rapid.Ptr(rapid.Int64Range(-1, 3), true)
	check(t, func(t *rapid.T) {
		s, routedTo, limited := newStory(), map[string][]int{}, rapid.Bool().Draw(t, "limited")
		for i, name := range queues {
			var limits drivers.Limits
			if limited {
				limits = drivers.Limits{
					MaxLength: limit.Draw(t, "length"), MaxBytes: limit.Draw(t, "bytes"), DeliveryLimit: limit.Draw(t, "deliveries"),
					TTL: rapid.Ptr(rapid.Just(20*time.Millisecond), true).Draw(t, "ttl"),
				}
			}
			limits.DeadLetter = rapid.SampledFrom(append([]string{""}, queues...)).Draw(t, "dead letter")
			s.queue(name, limits).joinAs(rapid.Bool().Draw(t, "cursor"), queue.Draw(t, "queue"), consumers[i])
		}
		number, rejects := rapid.Int32Range(0, 8), false
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				to := rapid.SliceOfDistinct(queue, rapid.ID).Draw(t, "to")
				s.publishAs("load", Detail{}, result.Draw(t, "result"), 2, to...)
				for _, name := range to {
					routedTo[name] = append(routedTo[name], int(s.last-1), int(s.last))
				}
			},
			"act": func(t *rapid.T) {
				kind := rapid.SampledFrom([]Kind{Delivered, Acked, Requeued, Rejected, Crashed, Disconnected, Reconnected}).Draw(t, "kind")
				rejects = rejects || kind == Rejected
				s.did(kind, consumer.Draw(t, "consumer"), number.Draw(t, "n"))
			},
			"republish": func(t *rapid.T) {
				n, to := number.Draw(t, "n"), queue.Draw(t, "to")
				s.republish(consumer.Draw(t, "consumer"), n, result.Draw(t, "result"), to)
				routedTo[to] = append(routedTo[to], int(n))
			},
			"find": func(t *rapid.T) { s.found(queue.Draw(t, "in"), queue.Draw(t, "died in"), number.Draw(t, "n")) },
		})
		var subjects []subject
		var want []int
		for _, name := range rapid.SliceOfN(queue, 1, 3).Draw(t, "asked") {
			subjects, want = append(subjects, subject{name, aQueue}), append(want, routedTo[name]...)
		}
		slices.Sort(want)
		lists := account(s.log.History(), subjects)
		if got := slices.Sorted(slices.Values(slices.Concat(lists[:]...))); !slices.Equal(got, slices.Compact(want)) {
			t.Fatalf("%v have a fate, but %v were routed", got, want)
		}
		if !limited && !rejects && len(lists[discarded]) > 0 {
			t.Fatalf("%v are discarded for no cause", lists[discarded])
		}
	})
}

func TestAFairPickIsAlwaysRandom(t *testing.T) {
	check(t, func(t *rapid.T) {
		members, dice := rapid.IntRange(2, 12).Draw(t, "members"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		picks := make([]int32, rapid.IntRange(1, 2000).Draw(t, "messages"))
		want := random
		if len(picks) < leastSample(members) {
			want = undetermined
		}
		for range 50 {
			for i := range picks {
				picks[i] = dice.Int32N(int32(members))
			}
			if got := classify(picks, members); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func goValues(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Uint64().AsAny(),
		rapid.Float64().AsAny(), rapid.SampledFrom([]float64{0, 2, 2.5}).AsAny(), rapid.SliceOf(rapid.IntRange(0, 3)).AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(goValues(depth-1), 0, 4).AsAny(), rapid.MapOfN(rapid.IntRange(0, 3), goValues(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestFactsReadBackGiveTheSameValues(t *testing.T) {
	var exprs []*Expr
	for _, source := range []string{
		`x`, `x % 2`, `x / 2`, `x == 2`, `x > 1`, `x[1]`, `2 in x`, `type(x)`, `string(x)`, `keys(x)`, `values(x)`,
		`sort(x)`, `uniq(x)`, `counts(x)`, `sum(x)`, `map(x, # % 2)`, `groupBy(x, #)`,
	} {
		e, err := Compile(source, Scope{Facts: []string{"x"}})
		if err != nil {
			t.Fatal(err)
		}
		exprs = append(exprs, e)
	}
	check(t, func(t *rapid.T) {
		fact := Normalize(goValues(2).Draw(t, "value"))
		data, err := json.Marshal(fact)
		if err != nil {
			t.Fatal(err)
		}
		readBack, err := ParseValue(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range exprs {
			before, errBefore := e.Eval(t.Context(), Env{Facts: map[string]Value{"x": fact}})
			after, errAfter := e.Eval(t.Context(), Env{Facts: map[string]Value{"x": readBack}})
			if !Equal(before, after) || (errBefore == nil) != (errAfter == nil) {
				t.Fatalf("%s gave %v (%v), and after JSON %v (%v)", e.Source, before, errBefore, after, errAfter)
			}
		}
	})
}
