package kit_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

func TestWhatTheProtocolLacksComesFirst(t *testing.T) {
	var lacks kit.Lacks
	check := func(want error) {
		t.Helper()
		if got := lacks.Err(); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	lacks.Unsupported(false, "not asked for")
	lacks.Skipped(false, "not asked for")
	lacks.Add(nil)
	check(nil)
	lacks.Skipped(true, "first")
	lacks.Skipped(true, "second")
	check(drivers.Skipped("first"))
	lacks.Add(fmt.Errorf("wrapped: %w", drivers.Unsupported("third")))
	lacks.Unsupported(true, "fourth")
	check(drivers.Unsupported("third"))
}

func TestNativeSettingsAreCheckedByShape(t *testing.T) {
	type m = map[string]any
	shape := kit.Shape{
		"table": kit.Map, "body": kit.JSONMap, "size": kit.UpTo(9).On("big"), "how": kit.OneOf("a", "b", "c"),
		"part": kit.Section(kit.Shape{"keys": kit.Texts, "on": kit.Flag, "n": kit.Number, "name": kit.Text}),
	}
	for _, c := range []struct {
		target string
		native m
		want   string
	}{
		{"big", m{"size": int64(9), "how": "c", "body": nil, "table": m{"x": math.Inf(1)}}, "<nil>"},
		{"big", m{"part": m{"keys": []any{"a"}, "on": true, "n": int64(-1), "name": ""}}, "<nil>"},
		{"big", m{"size": int64(10)}, "size must be a whole number from 1 to 9"},
		{"small", m{"size": nil}, `unknown setting "size"; this step takes body, how, part, table`},
		{"big", m{"how": m{}}, "how must be a, b or c"},
		{"big", m{"part": "x"}, "part must be a map"},
		{"big", m{"part": m{"key": "x"}}, `unknown setting "part.key"; part takes keys, n, name, on`},
		{"big", m{"part": m{"keys": []any{"a", true}}}, "part.keys must be a list of texts"},
		{"big", m{"part": m{"n": 1.5}}, "part.n must be a whole number"},
		{"big", m{"body": m{"x": math.Inf(1)}}, "body cannot be sent as JSON"},
	} {
		if got := fmt.Sprint(shape.Check(c.target, c.native)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%v on %s: got %s, want %s", c.native, c.target, got, c.want)
		}
	}
	if err := kit.Shape(nil).Check("big", m{"x": nil}); !strings.Contains(fmt.Sprint(err), "this step has no native settings") {
		t.Errorf("with no shape, got %v", err)
	}
	if native := (m{"on": false, "off": nil}); kit.Setting(native, "on", true) || !kit.Setting(native, "off", true) {
		t.Error("a setting does not beat its fallback, or null does")
	}
}
