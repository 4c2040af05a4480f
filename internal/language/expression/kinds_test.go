package expression

import (
	"errors"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func ofEachKind() *factstest.Story {
	s := factstest.New()
	s.Facts = map[string]facts.Value{
		"none": []any{}, "some": []any{1, 2}, "total": 2, "code": "406", "fine": "", "codes": []any{"", "406"},
		"ok": true, "split": map[string]any{"a": 1}, "limit": "unlimited",
	}
	return s
}

func TestValuesThatCanNeverBeEqualAreNotCompared(t *testing.T) {
	fails(t, ofEachKind(), map[string]string{
		`none != 0`:                   "a list ([]) is compared with a number (0)",
		`0 == none`:                   "len(...)",
		`total == [2]`:                "a number (2) is compared with a list",
		`code == 406`:                 `text ("406") is compared with a number (406)`,
		`fine != 406`:                 "in quotes",
		`total == "2"`:                "is compared with text",
		`ok == "true"`:                "a truth value (true) is compared with text",
		`ok == 1`:                     "a truth value",
		`some == "none"`:              "a list",
		`split == []`:                 "a map",
		`codes == ["", 406]`:          `text ("406")`,
		`split == {a: "1"}`:           "a number (1)",
		`code in [404, 406]`:          "is compared with",
		`406 not in codes`:            "is compared with",
		`406 in ["no-start", code]`:   "is compared with",
		`none in [0, 1]`:              "a list",
		`any(codes, # == 406)`:        "is compared with",
		`without(some, ["1"]) == [2]`: "is compared with",
		`some > 0`:                    "list > int",
	})
	gives(t, ofEachKind(), map[string]string{
		`[code == "406", code == string(406), fine == "406", "406" in codes, 1 in none]`: `[true, true, false, true, false]`,
		`[limit == 3, limit in [0, 1], total == "unlimited", ok == "auto"]`:              `[false, false, false, false]`,
		`[none == some, [null, 1] == some, 3 in [1, "3", [3]]]`:                          `[false, false, false]`,
	})
}

func TestAWordPassesForANumberOnlyIfSomeCaseHasANumber(t *testing.T) {
	for _, source := range []string{`waiting == 1`, `waiting not in [0, 1]`, `waiting <= 1`} {
		e, err := Compile(source, Scope{Place: OverFacts, Facts: []string{"waiting"}})
		if err != nil {
			t.Fatal(err)
		}
		with := func(value facts.Value) Case { return Case{Facts: map[string]facts.Value{"waiting": value}} }
		if got := e.MismatchIn(with("about half"), with(0)); got != nil {
			t.Errorf("%s on a word and a number: %v", source, got)
		}
		if got := e.MismatchIn(with("about half"), with(nil)); got == nil || !got.Excusable {
			t.Errorf("%s on a word alone: %+v", source, got)
		}
		if got := e.MismatchIn(with(0), with([]any{})); got == nil || got.Excusable {
			t.Errorf("%s on a number and a list: %+v", source, got)
		}
	}
}

func TestTextThatACellCanNeverHaveIsAMistake(t *testing.T) {
	scope := Scope{Place: OverFacts, Facts: []string{StatusFact, "other"}, Targets: []string{"hare-log", "hare-queue", "owl"}}
	for source, words := range map[string]string{
		`target != "hare-qeueu"`:            `no target "hare-qeueu"; did you mean "hare-queue"?`,
		`"olw" == target`:                   `no target "olw"`,
		`target not in ["owl", "hare-lgo"]`: `no target "hare-lgo"`,
		`target == "hare"`:                  `write target startsWith "hare"`,
		`target startsWith "hair"`:          `no target startsWith "hair"`,
		`target not contains "stream"`:      `no target contains "stream"`,
		`target matches "^log"`:             `no target matches`,
		`status == "refuesd"`:               `did you mean "refused"?`,
		`version != "4.2"`:                  `versionIs`,

		`target in ["owl"] || target endsWith "log" || target matches "^h.*e$"`:   "",
		`status != "observed" && version == "4.2.5" && other == "x"`:              "",
		`version startsWith "4." && "owl" startsWith target && target in [other]`: "",
	} {
		_, err := Compile(source, scope)
		if mistake, found := errors.AsType[*CompileError](err); found != (words != "") || found && !strings.Contains(mistake.Message, words) {
			t.Errorf("%s: got %v, want %q", source, err, words)
		}
	}
}
