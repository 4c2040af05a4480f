package kit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// Shape lists the native settings that a step takes, by key. A nil Shape takes none.
type Shape map[string]Kind

// Kind says what one native setting may hold.
type Kind struct {
	wanted string
	fits   func(value any) bool
	fields Shape  // of a map whose keys are known
	target string // the only target that has it, if any
	asJSON bool
}

// The plain kinds of native settings.
var (
	Text   = Kind{wanted: "text", fits: is[string]}
	Flag   = Kind{wanted: "true or false", fits: is[bool]}
	Number = Kind{wanted: "a whole number", fits: is[int64]}
	Texts  = Kind{wanted: "a list of texts", fits: func(value any) bool {
		list, ok := value.([]any)
		return ok && !slices.ContainsFunc(list, func(item any) bool { return !is[string](item) })
	}}
	// Map takes any keys, which are for the broker to judge.
	Map = Section(nil)
	// JSONMap is a Map that is sent as JSON, and so cannot hold an infinite number.
	JSONMap = Kind{wanted: "a map", fits: is[map[string]any], asJSON: true}
)

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// Section is a map with these keys and no others.
func Section(fields Shape) Kind {
	return Kind{wanted: "a map", fits: is[map[string]any], fields: fields}
}

// UpTo is a whole number from 1 to most.
func UpTo(most int64) Kind {
	return Kind{wanted: fmt.Sprintf("a whole number from 1 to %d", most), fits: func(value any) bool {
		n, _ := value.(int64)
		return n >= 1 && n <= most
	}}
}

// OneOf is one of two or more words.
func OneOf(words ...string) Kind {
	last := len(words) - 1
	return Kind{wanted: strings.Join(words[:last], ", ") + " or " + words[last], fits: func(value any) bool {
		word, ok := value.(string)
		return ok && slices.Contains(words, word)
	}}
}

// On returns the kind of a setting that only one target has.
func (k Kind) On(target string) Kind {
	k.target = target
	return k
}

// Check returns an error for the first setting that the target lacks, or that is of the wrong kind. Null fits every
// kind, since it removes a key.
func (s Shape) Check(target string, native drivers.Native) error {
	return s.check(target, "this step", "", native)
}

func (s Shape) check(target, owner, prefix string, values map[string]any) error {
	s = maps.Clone(s)
	maps.DeleteFunc(s, func(_ string, kind Kind) bool { return kind.target != "" && kind.target != target })
	for _, key := range slices.Sorted(maps.Keys(values)) {
		kind, known := s[key]
		name, value := prefix+key, values[key]
		switch {
		case len(s) == 0:
			return fmt.Errorf("unknown setting %q; %s has no native settings on this target", name, owner)
		case !known:
			return fmt.Errorf("unknown setting %q; %s takes %s", name, owner, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
		case value == nil:
		case !kind.fits(value):
			return fmt.Errorf("%s must be %s", name, kind.wanted)
		case kind.fields != nil:
			if err := kind.fields.check(target, name, name+".", value.(map[string]any)); err != nil {
				return err
			}
		case kind.asJSON:
			if _, err := json.Marshal(value); err != nil {
				return fmt.Errorf("%s cannot be sent as JSON: %w", name, err)
			}
		}
	}
	return nil
}

// Setting returns a checked native setting, or fallback where it is not set.
func Setting[T any](native map[string]any, key string, fallback T) T {
	if value, ok := native[key].(T); ok {
		return value
	}
	return fallback
}
