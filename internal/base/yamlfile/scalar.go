package yamlfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"go.yaml.in/yaml/v4"
)

// Text returns a value as it was written, so 4.10 stays "4.10". It must not be empty.
func (n *Node) Text() string {
	switch {
	case n == nil:
	case n.source.Kind != yaml.ScalarNode || n.IsNull():
		n.want("text")
	case strings.TrimSpace(n.source.Value) != "":
		return n.source.Value
	case n.source.Style&yaml.FoldedStyle != 0:
		n.Errorf("%s is empty%s", n.name, angleHint)
	default:
		n.Errorf("%s is empty", n.name)
	}
	return ""
}

// Prose returns words for people, on one line and free of control characters.
func (n *Node) Prose() string {
	text := strings.Join(strings.FieldsFunc(n.Text(), func(r rune) bool { return strings.ContainsRune(" \t\n", r) }), " ")
	switch {
	case text == "":
	case strings.ContainsFunc(text, isControl):
		n.Errorf("%s holds a control character; remove it", n.name)
		return ""
	case cutShort.MatchString(n.afterValue()):
		n.Errorf("%s ends at %q%s", n.name, shorten(text), commentHint)
	}
	return text
}

// OneOf returns text that is one of the words.
func (n *Node) OneOf(words ...string) string {
	word := n.Text()
	if word != "" && !slices.Contains(words, word) {
		n.Errorf("%s cannot be %q%s", n.name, shorten(word), Choices(word, words))
		return ""
	}
	return word
}

// Bool returns true or false.
func (n *Node) Bool() bool {
	value, ok := n.Value().(bool)
	if !ok {
		n.wantBare("true or false")
	}
	return value
}

// Int returns a whole number from least to most.
func (n *Node) Int(least, most int64) int64 {
	value, ok := n.Value().(int64)
	if number, isFloat := n.Value().(float64); isFloat && number == math.Trunc(number) {
		value, ok = int64(number), true // 1e6
		if math.Abs(number) >= math.MaxInt64 {
			n.outOfRange(least, most)
			return 0
		}
	}
	switch {
	case !ok:
		n.wantBare("a whole number")
	case value < least || value > most:
		n.outOfRange(least, most)
	default:
		return value
	}
	return 0
}

// Number returns a number from least to most.
func (n *Node) Number(least, most float64) float64 {
	value, ok := n.Value().(float64)
	if whole, isInt := n.Value().(int64); isInt {
		value, ok = float64(whole), true
	}
	switch {
	case !ok:
		n.wantBare("a number")
	case value < least || value > most:
		n.outOfRange(strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
	default:
		return value
	}
	return 0
}

var byteSize = regexp.MustCompile(`^[0-9.]+ ?([kKMG]i?)?B$`)

// Bytes returns a number of bytes from least to most. It may have a unit: 2KB is 2,000 and 2KiB is 2,048.
func (n *Node) Bytes(least, most int64) int64 {
	text, isText := n.Value().(string)
	if !isText {
		return n.Int(least, most)
	}
	parse := units.FromHumanSize
	if strings.HasSuffix(text, "iB") {
		parse = units.RAMInBytes
	}
	switch value, err := parse(text); {
	case err != nil || !byteSize.MatchString(text):
		n.want("a number of bytes, such as 100, 500KB or 2MiB")
	case value < least || value > most:
		n.outOfRange(least, most)
	default:
		return value
	}
	return 0
}

// Duration returns a time with its unit, from least to most.
func (n *Node) Duration(least, most time.Duration) time.Duration {
	if n == nil {
		return 0
	}
	text := n.source.Value
	value, err := time.ParseDuration(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && notNumber == nil:
		n.Errorf("%s needs a unit; write %[2]sms or %[2]ss", n.name, shorten(text))
	case err != nil:
		n.want("a time such as 500ms, 2s, 5m or 1h")
	case value < least || value > most:
		n.outOfRange(least, strings.Replace(most.String(), "h0m0s", "h", 1))
	default:
		return value
	}
	return 0
}

func (n *Node) outOfRange(least, most any) {
	n.Errorf("%s must be from %v to %v, not %s", n.name, least, most, shorten(n.source.Value))
}

// wantBare is want for a type that quotes turn into text.
func (n *Node) wantBare(what string) {
	if n != nil && n.source.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		what += " without quotes"
	}
	n.want(what)
}

// Value returns free-form data as JSON values, with int64 for whole numbers. What JSON has no type for,
// such as a date, stays text. It records no mistake.
func (n *Node) Value() any {
	switch {
	case n == nil || n.IsNull():
		return nil
	case n.IsList():
		list := make([]any, len(n.children))
		for i, item := range n.children {
			list[i] = item.Value()
		}
		return list
	case n.IsMap():
		entries := make(map[string]any, len(n.children))
		for _, value := range n.children {
			entries[value.Name()] = value.Value()
		}
		return entries
	}
	return scalarValue(n.source)
}

func scalarValue(source *yaml.Node) any {
	tag := source.ShortTag()
	if tag != boolTag && tag != intTag && tag != floatTag {
		return source.Value
	}
	// As in YAML 1.2, and unlike in the library, 010 is ten.
	if whole, err := strconv.ParseInt(source.Value, 10, 64); err == nil {
		return whole
	}
	var value any
	if source.Load(&value) == nil {
		switch value := value.(type) {
		case bool, int64:
			return value
		case int:
			return int64(value)
		case uint64:
			return float64(value)
		case float64:
			if !math.IsInf(value, 0) && !math.IsNaN(value) {
				return value
			}
		}
	}
	return source.Value
}
