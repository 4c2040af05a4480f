package facts

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNormalize(t *testing.T) {
	got := Normalize(map[any]any{1: []int64{2}, nil: float32(3), "nan": math.NaN(), "big": 1e30, "text": "a\xffb", "none": []int(nil), "u": uint8(4)})
	want := map[string]any{"1": []any{2}, "null": 3, "nan": nil, "big": 1e30, "text": "a\uFFFDb", "none": []any{}, "u": 4}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseValue(t *testing.T) {
	got, err := ParseValue([]byte(`[1766000000123456789, 2.0, 1e3, 0.5]`))
	if want := []any{1766000000123456789, 2, 1000, 0.5}; err != nil || !Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{``, `{`, `1 2`, `404 not found`} {
		if _, err := ParseValue([]byte(bad)); err == nil {
			t.Errorf("%q was taken for JSON", bad)
		}
	}
}
