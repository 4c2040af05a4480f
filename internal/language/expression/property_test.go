package expression

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestAFairPickIsAlwaysRandom(t *testing.T) {
	factstest.Check(t, func(t *rapid.T) {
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
	factstest.Check(t, func(t *rapid.T) {
		fact := facts.Normalize(goValues(2).Draw(t, "value"))
		data, err := json.Marshal(fact)
		if err != nil {
			t.Fatal(err)
		}
		readBack, err := facts.ParseValue(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range exprs {
			before, errBefore := e.Eval(t.Context(), Env{Facts: map[string]facts.Value{"x": fact}})
			after, errAfter := e.Eval(t.Context(), Env{Facts: map[string]facts.Value{"x": readBack}})
			if !facts.Equal(before, after) || (errBefore == nil) != (errAfter == nil) {
				t.Fatalf("%s gave %v (%v), and after JSON %v (%v)", e.Source, before, errBefore, after, errAfter)
			}
		}
	})
}
