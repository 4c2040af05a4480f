package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// Kind is the type of a native setting, in words.
type Kind string

// The types of native settings.
const (
	Section Kind = "a map"
	Flag    Kind = "true or false"
	Number  Kind = "a whole number"
	Text    Kind = "text"
)

// Shape lists the native settings that a step takes.
type Shape map[string]Kind

// Check returns an error for the first setting that is unknown or of the wrong type.
func (s Shape) Check(native drivers.Native) error {
	for _, key := range slices.Sorted(maps.Keys(native)) {
		want, known := s[key]
		switch {
		case len(s) == 0:
			return fmt.Errorf("unknown setting %q; this step has no native settings on this target", key)
		case !known:
			return fmt.Errorf("unknown setting %q; this step takes %s", key, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
		case native[key] != nil && kindOf(native[key]) != want:
			return fmt.Errorf("%s must be %s", key, want)
		}
		if _, err := json.Marshal(native[key]); err != nil {
			return fmt.Errorf("%s cannot be sent as JSON: %w", key, err)
		}
	}
	return nil
}

func kindOf(value any) Kind {
	switch value.(type) {
	case map[string]any:
		return Section
	case bool:
		return Flag
	case int64:
		return Number
	case string:
		return Text
	}
	return ""
}

// Lack is something that a plan may ask for, and the reason why it cannot be asked.
type Lack struct {
	Asked  bool
	Reason error // a [drivers.Unsupported] or a [drivers.Skipped]
}

// FirstLack returns the reason of the first that is asked for, or nil. What the protocol lacks comes before
// what only the lab does, as it would hold for any driver.
func FirstLack(lacks []Lack) (first error) {
	for _, lack := range lacks {
		if _, ofProtocol := errors.AsType[drivers.Unsupported](lack.Reason); lack.Asked && ofProtocol {
			return lack.Reason
		} else if lack.Asked && first == nil {
			first = lack.Reason
		}
	}
	return first
}
