package facts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// ParseValue reads JSON into normal form.
func ParseValue(data []byte) (Value, error) {
	var one json.RawMessage // unlike a decoder, Unmarshal refuses text after the value
	if err := json.Unmarshal(data, &one); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(one))
	decoder.UseNumber() // a float would round a time in nanoseconds
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return Normalize(value), nil
}

// Normalize returns a Go value in normal form, sharing nothing with it. A number that JSON cannot
// hold becomes nil, and a struct becomes a map of the fields that have an expr tag. One that is
// tagged fact:"-" is left out, so that a record can gain a field without changing stored facts.
func Normalize(value any) Value {
	switch typed := value.(type) {
	case nil, bool, int:
		return value
	case string:
		return strings.ToValidUTF8(typed, "\uFFFD")
	case float64:
		return NormalNumber(typed)
	case json.Number:
		if whole, err := strconv.Atoi(typed.String()); err == nil {
			return whole
		}
		number, _ := typed.Float64() // out of range gives an infinity, and so nil
		return NormalNumber(number)
	case []any:
		list := make([]any, len(typed))
		for i, item := range typed {
			list[i] = Normalize(item)
		}
		return list
	}
	return normalizeByKind(reflect.ValueOf(value))
}

func normalizeByKind(value reflect.Value) Value {
	switch kind := value.Kind(); {
	case value.CanInt():
		return int(value.Int())
	case value.CanUint():
		return Normalize(json.Number(strconv.FormatUint(value.Uint(), 10)))
	case value.CanFloat():
		return NormalNumber(value.Float())
	case kind == reflect.Pointer:
		if value.IsNil() {
			return nil
		}
		return Normalize(value.Elem().Interface())
	case kind == reflect.Slice, kind == reflect.Array:
		list := make([]any, value.Len())
		for i := range list {
			list[i] = Normalize(value.Index(i).Interface())
		}
		return list
	case kind == reflect.Map:
		fields := make(map[string]any, value.Len())
		for key, item := range value.Seq2() {
			fields[KeyText(key.Interface())] = Normalize(item.Interface())
		}
		return fields
	case kind == reflect.Struct && len(FieldsOf(value.Type())) > 0:
		fields := map[string]any{}
		for name, index := range FieldsOf(value.Type()) {
			if value.Type().Field(index).Tag.Get("fact") != "-" {
				fields[name] = Normalize(value.Field(index).Interface())
			}
		}
		return fields
	}
	return Normalize(fmt.Sprint(value.Interface()))
}

// NormalNumber returns a number in normal form, or nil where JSON cannot hold it.
func NormalNumber(number float64) Value {
	switch {
	case math.IsNaN(number), math.IsInf(number, 0):
		return nil
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt:
		return int(number)
	}
	return number
}

// KeyText is a value as the key of a map. Keys are text, as they are in JSON.
func KeyText(key any) string {
	normal := Normalize(key)
	if text, ok := normal.(string); ok {
		return text
	}
	return JSONText(normal)
}

// JSONText writes a value in normal form, which JSON can always hold.
func JSONText(value Value) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// Equal compares two values in normal form.
func Equal(a, b Value) bool { return reflect.DeepEqual(a, b) }

// How much of a long list Format shows.
const (
	shownItems = 12
	shownTail  = 2
)

// Format writes a value for people, on one line; long lists are shortened.
func Format(value Value) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		return "[" + formatItems(value, Format) + "]"
	case map[string]any:
		return "{" + formatItems(SortedKeys(value), func(key string) string {
			label := strconv.Quote(key)
			if key != "" && label[1:len(label)-1] == key {
				label = key
			}
			return label + ": " + Format(value[key])
		}) + "}"
	}
	return fmt.Sprint(value)
}

func formatItems[T any](items []T, format func(T) string) string {
	if hidden := len(items) - shownItems; hidden > 1 {
		head, tail := items[:shownItems-shownTail], items[len(items)-shownTail:]
		return fmt.Sprintf("%s, … %d more …, %s", formatItems(head, format), hidden, formatItems(tail, format))
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}

// SortedKeys puts whole numbers first, by value, and then the rest.
func SortedKeys(fields map[string]any) []string {
	var words []string
	var numbers []int
	for key := range fields {
		if number, err := strconv.Atoi(key); err == nil && strconv.Itoa(number) == key {
			numbers = append(numbers, number)
		} else {
			words = append(words, key)
		}
	}
	slices.Sort(numbers)
	slices.Sort(words)
	keys := make([]string, 0, len(fields))
	for _, number := range numbers {
		keys = append(keys, strconv.Itoa(number))
	}
	return append(keys, words...)
}

// Narrow goes down into two unequal values, each time to the first part in which they differ, until they have no such
// part or plain says that a reader can see the difference. In the path to those parts, keyForm formats a map's key.
func Narrow(a, b Value, keyForm string, plain func(a, b Value) bool) (path string, partOfA, partOfB Value) {
	if plain(a, b) {
		return "", a, b
	}
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	for i := range min(len(listA), len(listB)) {
		if !Equal(listA[i], listB[i]) {
			path, partOfA, partOfB = Narrow(listA[i], listB[i], keyForm, plain)
			return fmt.Sprintf("[%d]%s", i, path), partOfA, partOfB
		}
	}
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	if !isMapA || !isMapB {
		return "", a, b
	}
	for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB)))) {
		if !Equal(mapA[key], mapB[key]) {
			path, partOfA, partOfB = Narrow(mapA[key], mapB[key], keyForm, plain)
			return fmt.Sprintf(keyForm, key) + path, partOfA, partOfB
		}
	}
	return "", a, b
}
