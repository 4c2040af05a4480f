// Package jsonfile reads the JSON files in which teams keep their topologies, placeholders and all.
package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// placeholder is ${NAME}, ${NAME:-DEFAULT} or ${NAME:DEFAULT}.
const placeholder = `\$\{[^{}"\\\n:]*(?::[-=]?([^{}"\\\n]*))?\}`

var (
	// Placeholder matches what a deployment tool fills in. Its group is the default, if there is one.
	Placeholder = regexp.MustCompile(placeholder)

	leadingPlaceholder = regexp.MustCompile(`^` + placeholder)
	// A user's name is no secret, and may be all that tells two queues apart. Only these schemes take a token in its place.
	token           = regexp.MustCompile(`(?i)(\b(?:nats|tls|wss?|https?):(?:\\?/){2})(?:[^/]*:.*|[^/]*)@`)
	password        = regexp.MustCompile(`(:(?:\\?/){2}[^:/]*):.*@`)
	embedded        = regexp.MustCompile(`\b[A-Z]\w*\.`) // a Go type, among the keys that lead to a value
	secretParameter = regexp.MustCompile(`(?i)((?:[?&;]|\\u0026)[\w-]*(?:pass|secret|token|key)[\w-]*=)[^"&;\\]*`)
)

// Decode reads a file into a value. A bare placeholder is read as text, and credentials are taken out of URIs.
func Decode(file topology.File, into any) error { return unmarshal(file, cleaned(file.Text), into) }

// cleaned quotes bare placeholders, and takes credentials out of URIs.
func cleaned(text []byte) []byte {
	var out []byte
	copied := 0
	replace := func(from, to int, with []byte) { out, copied = append(append(out, text[copied:from]...), with...), to }
	for i := 0; i < len(text); {
		end := i + 1
		switch text[i] {
		case '"':
			end = endOfString(text, i)
			if found := text[i:end]; bytes.Contains(found, []byte(":/")) || bytes.Contains(found, []byte(`:\/`)) {
				found = password.ReplaceAll(token.ReplaceAll(found, []byte("$1")), []byte("$1@"))
				replace(i, end, secretParameter.ReplaceAll(found, []byte("$1")))
			}
		case '$':
			if found := leadingPlaceholder.Find(text[i:]); found != nil {
				end = i + len(found)
				replace(i, end, []byte(`"`+string(found)+`"`))
			}
		}
		i = end
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// endOfString returns the place after the string that begins at start.
func endOfString(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func unmarshal(file topology.File, text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: this is not JSON: %w", place(file, text, syntax.Offset-1), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(embedded.ReplaceAllString(wrong.Field, ""), "the file")
		found, _, _ := strings.Cut(wrong.Value, " ") // the rest is the value
		return fmt.Errorf("%s: %s must be %s, not a JSON %s", place(file, text, wrong.Offset-1), field, describe(wrong.Type), found)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

func place(file topology.File, text []byte, offset int64) string {
	before := text[:max(0, min(offset, int64(len(text))))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("%s:%d:%d", file.Path, file.LinesBefore+bytes.Count(before, []byte("\n"))+1, len(bytes.Runes(line))+1)
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	}
	return "a whole number"
}

// Table is a set of a broker's own settings. Its whole numbers are int64, at any depth.
type Table map[string]any

// UnmarshalJSON also takes the empty list that some exports have for an empty table.
func (t *Table) UnmarshalJSON(data []byte) error {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	fields, isTable := withNumbers(value).(map[string]any)
	if list, isList := value.([]any); !isTable && value != nil && (!isList || len(list) > 0) {
		return fmt.Errorf("arguments, definitions and configurations must be objects, as in {\"key\": 1}, and one is %s", describe(reflect.TypeOf(value)))
	}
	*t = fields
	return nil
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		number, _ := value.Float64() // one that is out of range is for the broker to refuse
		return number
	case []any:
		for i := range value {
			value[i] = withNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withNumbers(value[key])
		}
	}
	return value
}

// Open reports whether a value is a placeholder and nothing else, and gives its default, if it has one.
func Open(value any) (fallback any, open bool) {
	text, _ := value.(string)
	found := Placeholder.FindStringSubmatch(text)
	if found == nil || found[0] != text {
		return nil, false
	}
	var typed Table
	if found[1] == "" {
		return nil, true
	} else if json.Unmarshal([]byte(`{"value": `+found[1]+`}`), &typed) != nil {
		return found[1], true
	}
	return typed["value"], true
}

// Encode writes a file that a person can read.
func Encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// HasKey reports whether a file is an object with one of some keys, or a list that begins with one.
func HasKey(file topology.File, keys ...string) (bool, error) {
	text := cleaned(file.Text)
	if err := unmarshal(file, text, new(skipped)); err != nil {
		return false, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, _ := decoder.Token() // the text is sound JSON, so the decoder cannot fail
	if opening == json.Delim('[') {
		opening, _ = decoder.Token()
	}
	for opening == json.Delim('{') && decoder.More() {
		next, _ := decoder.Token()
		if key, _ := next.(string); slices.Contains(keys, key) {
			return true, nil
		}
		_ = decoder.Decode(new(skipped))
	}
	return false, nil
}

// skipped is a value that is passed over, and takes no memory.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
