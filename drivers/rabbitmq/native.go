package rabbitmq

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// shape says what a native setting may hold.
type shape struct {
	wanted string
	fits   func(value any) bool
	fields map[string]shape // of a map whose keys are known
	target string           // the only target that has it, if any
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func (s shape) on(target string) shape {
	s.target = target
	return s
}

func section(fields map[string]shape) shape {
	return shape{wanted: "a map", fits: is[map[string]any], fields: fields}
}

func upTo(most int64) shape {
	return shape{wanted: fmt.Sprintf("a whole number from 1 to %d", most), fits: func(value any) bool {
		n, _ := value.(int64)
		return n >= 1 && n <= most
	}}
}

var (
	aText   = shape{wanted: "text", fits: is[string]}
	aSwitch = shape{wanted: "true or false", fits: is[bool]}
	aTable  = section(nil)
	texts   = shape{wanted: "a list of texts", fits: func(value any) bool {
		list, ok := value.([]any)
		return ok && !slices.ContainsFunc(list, func(item any) bool { return !is[string](item) })
	}}
	aMethod   = shape{wanted: "nack or reject", fits: func(value any) bool { return value == "nack" || value == "reject" }}
	aProtocol = shape{wanted: "amqp or stream", target: streamTarget, fits: func(value any) bool {
		return value == "amqp" || value == "stream"
	}}
)

var natives = map[string]map[string]shape{
	"queue": {
		"arguments": aTable,
		"exchange":  section(map[string]shape{"name": aText, "type": aText, "arguments": aTable}),
		"binding":   section(map[string]shape{"keys": texts, "arguments": aTable}),
		"policy":    aTable.on(classicTarget),
	},
	"consumer": {
		"arguments":          aTable,
		"exclusive":          aSwitch,
		"global_qos":         aSwitch,
		"subscriptions":      upTo(100),
		"protocol":           aProtocol,
		"method":             aMethod,
		"republish_exchange": aText,
	},
	"fetch": {"method": aMethod, "republish_exchange": aText},
	"publish": {
		"exchange":       aText,
		"mandatory":      aSwitch,
		"protocol":       aProtocol,
		"producer":       aText.on(streamTarget),
		"publishing_id":  upTo(1 << 62).on(streamTarget),
		"sub_entry_size": upTo(65535).on(streamTarget),
	},
	"request": {"exchange": aText, "mandatory": aSwitch, "reply_queue": aSwitch},
}

func checkNative(target, step string, native drivers.Native) error {
	return checkFields(target, "a "+step+" step", "", natives[step], native)
}

func checkFields(target, owner, prefix string, fields map[string]shape, values map[string]any) error {
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, s shape) bool { return s.target != "" && s.target != target })
	for _, key := range slices.Sorted(maps.Keys(values)) {
		field, known := fields[key]
		switch value := values[key]; {
		case len(fields) == 0:
			return fmt.Errorf("%s has no native settings on %s", owner, target)
		case !known:
			return fmt.Errorf("no native setting %q on %s; %s takes %s",
				prefix+key, target, owner, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case value == nil:
		case !field.fits(value):
			return fmt.Errorf("native setting %q must be %s", prefix+key, field.wanted)
		case field.fields != nil:
			if err := checkFields(target, key, key+".", field.fields, value.(map[string]any)); err != nil {
				return err
			}
		}
	}
	return nil
}

// setting returns a checked native setting, or fallback where it is not set.
func setting[T any](native map[string]any, key string, fallback T) T {
	if value, ok := native[key].(T); ok {
		return value
	}
	return fallback
}
