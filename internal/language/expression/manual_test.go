package expression

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestTheManualIsInStep(t *testing.T) {
	data, err := os.ReadFile("../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	for name := range functions {
		if !strings.Contains(manual, "`"+name+"(") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	opening, _, _ := strings.Cut(manual, "\n## ")
	examples := regexp.MustCompile("\\| `(.+)` \\|").FindAllStringSubmatch(opening, -1)
	if len(examples) == 0 {
		t.Fatal("found no examples")
	}
	s := factstest.New().Queue("orders", drivers.Limits{}).Join("orders", "worker").Add("load", facts.Event{Kind: facts.StepBegan})
	s.Publish(2, "orders").Handles(facts.Acked, "worker", 1)
	for _, example := range examples {
		if mustEval(t, s, example[1]) == nil {
			t.Errorf("%s is null", example[1])
		}
	}
}

// FuzzCompile looks for a source that panics, or whose mistake is placed outside it.
func FuzzCompile(f *testing.F) {
	for _, source := range []string{
		`sort(uniq(acked("w")))[1:]`, `fate("packers").lost ?? 0`, `let a = counts(sent()); keys(a) | map(int(#) in received)`,
		`deliveries("w")[0]?.headers["x"] == 1 ? {a: [nothing]} : first(1..count)`, `reduce(groupBy(replies(), .n).a, #acc + #index, 0)`,
	} {
		f.Add(source)
	}
	s := packing()
	f.Fuzz(func(t *testing.T, source string) {
		value, err := eval(t.Context(), s, source)
		if mistake := (*CompileError)(nil); errors.As(err, &mistake) {
			if mistake.Offset < 0 || mistake.Offset > utf8.RuneCountInString(source) || strings.Contains(mistake.Message, "goroutine") {
				t.Errorf("at %d: %v", mistake.Offset, mistake)
			}
		} else if !facts.Equal(value, facts.Normalize(value)) {
			t.Errorf("%#v is not in normal form", value)
		}
	})
}
