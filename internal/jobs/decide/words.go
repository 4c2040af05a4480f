package decide

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// sentence ends a text with a full stop, unless it has an end already.
func sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}

// capitalised is for the lab's own phrases. A user's text may begin with a name whose case matters.
func capitalised(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// andList writes "a", "a and b" and "a, b and c".
func andList(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// agreeing picks the form that goes with a number.
func agreeing(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// needsNumbered writes "need 2" and "needs 2 and 5".
func needsNumbered(numbers []int) string {
	var words []string
	for _, number := range numbers {
		words = append(words, strconv.Itoa(number))
	}
	return agreeing(len(words), "need ", "needs ") + andList(words)
}

func namesOf(options []Option) string {
	var names []string
	for _, option := range options {
		names = append(names, option.Name())
	}
	return andList(names)
}

func listValues(names []string, values map[string]facts.Value) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, name+" is "+facts.Format(values[name]))
	}
	return strings.Join(parts, ", ")
}

func valuesOf(values map[string]facts.Value) string {
	return listValues(slices.Sorted(maps.Keys(values)), values)
}
