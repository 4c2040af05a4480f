package jsonfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Spec is the spec of a Kubernetes resource, or an object in one. Each key is taken once, so that those which nobody
// took can be named. Like Kubernetes, it minds the case of a key.
type Spec struct {
	fields map[string]json.RawMessage
	prefix string
	whole  *wholeSpec
}

type wholeSpec struct {
	topology.Resource
	parts []Spec
	err   error
}

// SpecOf opens a resource.
func SpecOf(r topology.Resource) Spec { return (&wholeSpec{Resource: r}).open(r.Spec, "spec") }

func (w *wholeSpec) open(text []byte, name string) Spec {
	s := Spec{prefix: name + ".", whole: w}
	if json.Unmarshal(text, &s.fields) != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("%s: %s must be an object", w.Place(), name))
	}
	w.parts = append(w.parts, s)
	return s
}

// Has reports whether a key is there, and has not been taken.
func (s Spec) Has(key string) bool { return s.fields[key] != nil && string(s.fields[key]) != "null" }

// Skip takes keys that play no part.
func (s Spec) Skip(keys ...string) {
	for _, key := range keys {
		delete(s.fields, key)
	}
}

// Fail notes a mistake in a key's value, which the words must not quote.
func (s Spec) Fail(key, words string) {
	s.whole.err = cmp.Or(s.whole.err, fmt.Errorf("%s: %s%s %s", s.whole.Place(), s.prefix, key, words))
}

// Take returns a key's value, or the fallback if it has none.
func Take[T any](s Spec, key string, fallback T) T {
	defer s.Skip(key)
	if !s.Has(key) {
		return fallback
	}
	text := s.fields[key]
	var value T
	if json.Unmarshal(text, &value) == nil {
		return value
	}
	var written string
	_ = json.Unmarshal(text, &written) // only text can be a placeholder
	if filled, open := Open(written); open {
		if text, _ = json.Marshal(filled); filled != nil && json.Unmarshal(text, &value) == nil {
			return value
		}
		s.Fail(key, "is a placeholder with no default; fill it in first")
	}
	s.Fail(key, "must be "+describe(reflect.TypeFor[T]()))
	return fallback
}

// Need takes a text that must be there.
func (s Spec) Need(key string) string {
	text := Take(s, key, "")
	if text == "" {
		s.Fail(key, "is missing")
	}
	return text
}

// Object takes an object, which is empty if the key has none.
func (s Spec) Object(key string) Spec {
	return s.whole.open(Take(s, key, json.RawMessage("{}")), s.prefix+key)
}

// Objects takes a list of objects.
func (s Spec) Objects(key string) (all []Spec) {
	for _, item := range Take[[]json.RawMessage](s, key, nil) {
		all = append(all, s.whole.open(item, s.prefix+key))
	}
	return all
}

// Close returns the first mistake in the resource, and words each key that was not taken as something left out.
func (s Spec) Close() (leftOut []string, err error) {
	for _, part := range s.whole.parts {
		for _, key := range slices.Sorted(maps.Keys(part.fields)) {
			leftOut = append(leftOut, fmt.Sprintf("%s%s of the %s %s, as the lab knows no such key", part.prefix, key, s.whole.Kind, s.whole.Name))
		}
	}
	return leftOut, s.whole.err
}
