package expression

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func packing() *factstest.Story {
	s := factstest.New().Queue("packers", drivers.Limits{}).Join("packers", "w-1", "w-2").Publish(4, "packers")
	s.Facts = map[string]facts.Value{"count": 2, "nothing": nil, "split": map[string]any{"a": 1}, "received": []any{1, 2}}
	return s.Handles(facts.Acked, "w-1", 1, 3).Handles(facts.Requeued, "w-2", 2).Handles(facts.Rejected, "w-1", 2).Did(facts.Delivered, "w-2", 4)
}

func TestLanguage(t *testing.T) {
	gives(t, packing(), map[string]string{
		`count(received("w"), # > count)`:                   `2`,
		`received == sort(uniq(received("w")))[:2]`:         `true`,
		`let sent = sent(); len(sent)`:                      `4`,
		`[target, version, versionIs(">=3.9 <4")]`:          `["a-target", "3.10.8", true]`,
		`received("w") | filter(# > 2) | map(# * 2)`:        `[6, 8]`,
		`map(["w-1", "w-2"], len(received(#)))`:             `[3, 2]`,
		`received("w")[9]`:                                  `null`,
		`received("w")[-1]`:                                 `4`,
		`[first(acked("w")), last(acked("w-2"))]`:           `[1, null]`,
		`deliveries("w")[9].headers.kind`:                   `null`,
		`deliveries("w")[0]?.headers["x"] ?? 7`:             `7`,
		`deliveries("w")[0].headers["x-count"] == 2`:        `false`,
		`received("w")[9] == 1`:                             `false`,
		`count(deliveries("w"), .reason == "expired")`:      `0`,
		`[nothing == null, nothing != nil, count != null]`:  `[true, false, true]`,
		`4 / 2 == 2 && [4 / 2] == [2] && {a: 1.0} == split`: `true`,
		`acked("w") == [1, 3] && 1..2 == received`:          `true`,
		`[1 / 0, mean([]), median([]), max([]), 1 / 4]`:     `[null, null, null, null, 0.25]`,
		`[mean(acked("w")), median(1..3), sum(acked("w"))]`: `[2, 2, 4]`,
		`sort(acked("w"), "desc")`:                          `[3, 1]`,
		`sort(uniq(map(deliveries("w"), .consumer)))`:       `["w-1", "w-2"]`,
		`uniq([1, 1.0, "1", [1], [1.0], "[1]", null])`:      `[1, "1", [1], "[1]", null]`,
		`counts(received("w"))`:                             `{"1": 1, "2": 2, "3": 1, "4": 1}`,
		`[counts(received("w"))[2], 2 in counts([2])]`:      `[2, true]`,
		`keys(counts([10, "b", 9, "a"]))`:                   `["9", "10", "a", "b"]`,
		`counts(["a"]) == {a: 1}`:                           `true`,
		`0 < len(groupBy(acked("w"), # + count)) < 3 < 4`:   `true`,
		`1 < (let a = count; a) < 2`:                        `false`,
		`values({b: 1, a: 2})`:                              `[2, 1]`,
		`toPairs({b: 1, a: 2})`:                             `[["a", 2], ["b", 1]]`,
		`fromPairs([[1, 2]])[1]`:                            `2`,
		`without(sent(), acked("w"))`:                       `[2, 4]`,
		`filter(sent(), # not in acked("w"))`:               `[2, 4]`,
		`[increasing([]), increasing([1, 1])]`:              `[true, false]`,
		`string(4 / 2) + "x" + string([1])`:                 `"2x[1]"`,
		`concat(acked("w"), [5])`:                           `[1, 3, 5]`,
		`reduce(acked("w"), #acc + #, 0)`:                   `4`,
		`if count > 1 { "many" } else { "few" }`:            `"many"`,
		`sortBy(deliveries("w"), .n, "desc")[0].consumer`:   `"w-2"`,

		`map(values(groupBy(deliveries("w"), .consumer)), increasing(map(#, .n)))`: `[false, true]`,
	})
}

func TestNullNeverBecomesAFact(t *testing.T) {
	fails(t, packing(), map[string]string{
		`stored("packers") != 0`:      "null was compared",
		`exists("packers") == false`:  "null was compared",
		`nothing not in [0, 1]`:       "null was compared",
		`split.typo != 0`:             "null was compared",
		`0 / 0 > 1`:                   "null > int",
		`!nothing`:                    "null, not bool",
		`sort(nothing)`:               "sort was given null",
		`sort(count)`:                 "found 2 where a list is needed",
		`len(nothing)`:                "len was given null",
		`all(nothing, # > 1)`:         "all was given null",
		`1 in nothing`:                "found null where a list is needed",
		`increasing(nothing)`:         "found null where a list is needed",
		`received.n`:                  "the index of an item",
		`map(["x"], received(#))`:     `no consumer or queue "x"`,
		`uniq(deliveries("w"))[0].nn`: `no field "nn"`,
		`groupBy([1, "1"], #)`:        `two keys are both written "1"`,
	})
}

func TestMistakesArePlaced(t *testing.T) {
	scope := Scope{Consumers: []string{"doomed"}, Queues: []string{"packers"}, Labels: []string{"load"}, Facts: []string{"lost"}}
	for _, c := range []struct {
		place         Place
		source, words string
		at            string // the rest of the source, from the mistake
	}{
		{AtEnd, `"é" + receive("doomed")`, `did you mean "received"?`, `receive("doomed")`},
		{AtEnd, `acked("domed")`, `no consumer or queue "domed"; did you mean "doomed"?`, `"domed")`},
		{AtEnd, `acked(doomed)`, `put it in quotes`, `doomed)`},
		{AtEnd, `1 + lots`, `did you mean "lost"?`, `lots`},
		{AtEnd, `fate("packers").lots`, `no field "lots"; did you mean "lost"?`, `lots`},
		{AtEnd, `map(deliveries("doomed"), .atempt)`, `did you mean "attempt"?`, `atempt)`},
		{AtEnd, `sent("ok")`, `choose from confirmed, refused`, `"ok")`},
		{AtEnd, `sent("refused", "lod")`, `no step label "lod"`, `"lod")`},
		{AtEnd, `stored("pack" + "ers")`, `a name in quotes`, `+ "ers")`},
		{AtEnd, `stored("other")`, `no queue "other"`, `"other")`},
		{AtEnd, `step("load").code == 406`, `mismatched types string and int`, `== 406`},
		{AtEnd, `received()`, `write received("NAME", ...)`, `received()`},
		{AtEnd, `memory`, `is a function`, `memory`},
		{AtEnd, `now()`, `not available`, `now()`},
		{AtEnd, `$env`, `unknown name`, `$env`},
		{AtEnd, `$fact("x")`, `unknown function`, `$fact("x")`},
		{AtEnd, `let lost = 1; lost`, `already has a value`, `lost = 1; lost`},
		{AtEnd, `version >= "4.0"`, `versionIs`, `>= "4.0"`},
		{AtEnd, `versionIs("new")`, `constraint`, `"new")`},
		{AtEnd, `len(1..999999999)`, `the range has more than`, `..999999999)`},
		{AtEnd, ` `, `empty`, ` `},
		{MidRun, `fate("packers").lost`, `only in observe and measure`, `fate("packers").lost`},
		{OverFacts, `acked("doomed") == []`, `reads the history`, `acked("doomed") == []`},
		{OverFacts, `reply`, `unknown name "reply"`, `reply`},
		{OnMessage, `n + 1`, `true or false`, `n + 1`},
		{OnMessage, `atempt > 1`, `did you mean "attempt"?`, `atempt > 1`},
	} {
		scope.Place = c.place
		_, err := Compile(c.source, scope)
		var mistake *CompileError
		if !errors.As(err, &mistake) || !strings.Contains(mistake.Message, c.words) {
			t.Errorf("%s: got %v, want an error with %q", c.source, err, c.words)
		} else if at := string([]rune(c.source)[mistake.Offset:]); at != c.at {
			t.Errorf("%s: the mistake is placed at %s, want %s", c.source, at, c.at)
		}
	}
}

func TestAnExpressionListsWhatItNeeds(t *testing.T) {
	e, err := Compile(`[stored("a"), stored("a"), exists("made"), memory(), fates("a", "b"), fate("a"), x, x]`,
		Scope{Queues: []string{"a", "b"}, Facts: []string{"x", "y"}, HasAPI: true})
	if err != nil {
		t.Fatal(err)
	}
	counters := []facts.CounterOf{{Counter: facts.StoredCounter, Queue: "a"}, {Counter: facts.ExistsCounter, Queue: "made"}, {Counter: facts.MemoryCounter}}
	if !slices.Equal(e.Counters, counters) || !slices.Equal(e.Fates, []string{"a", "b"}) || !slices.Equal(e.Reads, []string{"x"}) {
		t.Errorf("got counters %v, fates %v and facts %v", e.Counters, e.Fates, e.Reads)
	}
}

func TestConditionsReadTheirPlace(t *testing.T) {
	env := Env{Reply: map[string]any{"state": map[string]any{"messages": 3}}, Delivery: &Delivery{N: 4, Attempt: 2}}
	for source, place := range map[string]Place{
		`reply.state.messages == 3 && reply.error.code == null`:                OnReply,
		`n % 2 == 0 && attempt < 3 && headers["x-count"] != 1 && !redelivered`: OnMessage,
	} {
		e, err := Compile(source, Scope{Place: place})
		if err != nil {
			t.Fatal(err)
		}
		if holds, err := e.Holds(t.Context(), env); !holds || err != nil {
			t.Errorf("%s: got %v, %v", source, holds, err)
		}
	}
}

func TestJudge(t *testing.T) {
	taken := map[string]facts.Value{"lost": 4.0, "nothing": nil, "list": []any{}}
	for source, want := range map[string]facts.Value{
		`lost % 2 == 0`:             true,
		`lost == 0`:                 false,
		`lost > 0 || nothing == 1`:  true,
		`nothing != "x"`:            nil,
		`nothing == null`:           nil,
		`absent != 0`:               nil,
		`list[0] > 1`:               nil,
		`lost`:                      nil,
		`versionIs(">=4.0")`:        true,
		`target startsWith "other"`: false,
	} {
		e, err := Compile(source, Scope{Place: OverFacts, Facts: []string{"lost", "nothing", "list", "absent"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := facts.Normalize(e.Judge(taken, "a-target", "4.0.0-rc.1")); got != want {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

func TestCostIsBounded(t *testing.T) {
	fails(t, factstest.New(), map[string]string{
		strings.Repeat("1+", maxCharacters) + "1":                       "longer than",
		strings.Repeat("1+", maxNodes) + "1":                            "nodes",
		strings.Repeat("1 < (", 60) + "1" + strings.Repeat(") < 2", 60): "nodes",
		`len(1..(1000 * 1000 * 1000))`:                                  "builds more than",
		`let a = 1..100000; reduce(1..60, [#acc, #acc], a)`:             "steps",
		`reduce(1..60, #acc + #acc, "x")`:                               "steps",
		`reduce(1..200, [#acc], 0)`:                                     "nested",
	})
}

func TestEvaluationEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := eval(ctx, factstest.New(), `let a = 1..9000; count(a, any(a, # < 0))`); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Done the library's way, each of these would pass a budget.
func TestLongListsFitTheBudget(t *testing.T) {
	gives(t, factstest.New().Publish(100_000), map[string]string{
		`len(sort(1..1100000))`:                        `1100000`,
		`len(uniq(sent()))`:                            `100000`,
		`count(sent(), # in sent() && # in [1, 2, 3])`: `3`,
	})
}

func TestCheckName(t *testing.T) {
	for name, ok := range map[string]bool{"count": true, "größe": true, "p_99": true, "a-b": false, "in": false, "null": false, "9": false, "": false} {
		if err := CheckName(name); (err == nil) != ok {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestFormat(t *testing.T) {
	for source, want := range map[string]string{
		`[null, true, 0.5, "a\nb"]`:   `[null, true, 0.5, "a\nb"]`,
		`{b: [], a: {}, "\u001b": 1}`: `{"\x1b": 1, a: {}, b: []}`,
		`1..13`:                       `[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]`,
		`1..100`:                      `[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, … 88 more …, 99, 100]`,
	} {
		if got := facts.Format(mustEval(t, factstest.New(), source)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
