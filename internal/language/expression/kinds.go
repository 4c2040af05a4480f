package expression

import (
	"encoding/json"
	"fmt"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Mismatch is a comparison of values that can never be equal, such as a list and a number. Its answer would
// be the same whatever the broker did, so it is a mistake in the expression.
type Mismatch struct {
	Words string
	// Excusable is set for a word against a number or a truth value. A word may stand in for one, as "unlimited" does.
	Excusable bool
}

func (m *Mismatch) Error() string { return m.Words }

// kind is the type of a value in normal form.
type kind string

const (
	aNull   kind = "null"
	aNumber kind = "a number"
	aTruth  kind = "a truth value"
	aText   kind = "text"
	aList   kind = "a list"
	aMap    kind = "a map"
)

func kindOf(value facts.Value) kind {
	switch value.(type) {
	case int, float64:
		return aNumber
	case bool:
		return aTruth
	case string:
		return aText
	case []any:
		return aList
	case map[string]any:
		return aMap
	}
	return aNull
}

func isMeasure(value any) bool { return kindOf(value) == aNumber || kindOf(value) == aTruth }

// isWord is false for text such as "406" or "true", and for the empty code of a step that went well.
func isWord(value facts.Value) bool {
	text, _ := value.(string)
	return text != "" && !json.Valid([]byte(text))
}

// mismatchOf compares the kinds of two values in normal form, and those of their items. Null goes with any kind.
func mismatchOf(a, b facts.Value) (found *Mismatch) {
	if a == nil || b == nil {
		return nil
	}
	if kindOf(a) != kindOf(b) {
		return &Mismatch{
			Words:     fmt.Sprintf("%s (%.40s) is compared with %s (%.40s), and they can never be equal%s", kindOf(a), facts.Format(a), kindOf(b), facts.Format(b), advice(a, b)),
			Excusable: isWord(a) && isMeasure(b) || isWord(b) && isMeasure(a),
		}
	}
	switch a := a.(type) {
	case []any:
		other := b.([]any)
		for i := 0; i < min(len(a), len(other)) && found == nil; i++ {
			found = mismatchOf(a[i], other[i])
		}
	case map[string]any:
		for _, key := range facts.SortedKeys(a) {
			found = graver(found, mismatchOf(a[key], b.(map[string]any)[key]))
		}
	}
	return found
}

func advice(a, b facts.Value) string {
	between := func(x, y kind) bool { return kindOf(a) == x && kindOf(b) == y || kindOf(a) == y && kindOf(b) == x }
	switch {
	case between(aList, aNumber):
		return "; count the list with len(...)"
	case between(aText, aNumber):
		return "; put the number in quotes, or pass it through string(...)"
	}
	return ""
}

// graver returns the first of two mismatches, unless only the second is beyond excuse. Either may be nil.
func graver(a, b *Mismatch) *Mismatch {
	if a == nil || a.Excusable && b != nil && !b.Excusable {
		return b
	}
	return a
}

// refuse turns a mismatch into an error, or notes it if it is excusable.
func (e *evaluation) refuse(m *Mismatch) error {
	if m != nil && !m.Excusable {
		return m
	}
	e.excused = graver(e.excused, m)
	return nil
}

// samples holds one item of each kind that a list has.
type samples []facts.Value

func (s samples) with(item facts.Value) samples {
	for _, sample := range s {
		if kindOf(sample) == kindOf(item) && isWord(sample) == isWord(item) {
			return s
		}
	}
	return append(s, item)
}

// mismatchWith is nil if the list is empty, or has an item of the value's kind.
func (s samples) mismatchWith(value facts.Value) (found *Mismatch) {
	for _, sample := range s {
		if kindOf(sample) == kindOf(value) {
			return nil
		}
	}
	for _, sample := range s {
		found = graver(found, mismatchOf(value, sample))
	}
	return found
}
