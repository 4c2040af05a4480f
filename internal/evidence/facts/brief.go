package facts

import (
	"maps"
	"slices"
)

// fateClasses are the fields of what fate and fates give, in order.
var fateClasses = []string{"dead_lettered", "discarded", "done", "duplicated", "held", "lost", "refused", "stored", "unknown"}

// Brief is [Format] for an answer: of a whole fate, it leaves out the classes that no message is in.
func Brief(value Value) string {
	classes, ok := value.(map[string]any)
	if !ok || !slices.Equal(SortedKeys(classes), fateClasses) {
		return Format(value)
	}
	classes = maps.Clone(classes)
	maps.DeleteFunc(classes, func(_ string, members Value) bool { return Equal(members, 0) || Equal(members, []any{}) })
	if len(classes) == 0 {
		return "no message"
	}
	return Format(classes)
}

// Number returns a value that is a number.
func Number(value Value) (float64, bool) {
	if whole, ok := value.(int); ok {
		return float64(whole), true
	}
	number, ok := value.(float64)
	return number, ok
}
