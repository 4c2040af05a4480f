package scenario

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// The language is a set of tables of options. The parser reads by them and the JSON Schema is made from
// them, so the two cannot drift apart.

type node = yamlfile.Node

// kind is a type of value: how to read it, and how to describe it to an editor.
type kind[V any] struct {
	schema schema
	read   func(*node) V
}

// option is one key of a map.
type option struct {
	name, doc string
	schema    schema
	read      func(*node)
	clear     func()
	required  bool
	short     bool // a value that stands in place of the whole map is this option
	labs      bool // the lab serves it, so no driver need know of it
}

// opt makes an option that is read into a variable. An absent option leaves the variable's default.
func opt[V any](name string, k kind[V], into *V, doc string) option {
	return option{name: name, doc: doc, schema: k.schema, read: func(n *node) { *into = k.read(n) }, clear: func() { *into = *new(V) }}
}

func required(o option) option {
	o.required = true
	return o
}

// labs marks an option that the lab serves by itself, or that is inseparable from its step. Any other is a [drivers.Word].
func labs(o option) option {
	o.labs = true
	return o
}

func short(o option) option {
	o.short = true
	return required(o)
}

// options describe a map. They are read in their own order, not the file's, so each can rely on those before it.
type options []option

func (all options) names() []string {
	names := make([]string, len(all))
	for i, o := range all {
		names[i] = o.name
	}
	return names
}

// shortName names the option that may stand in place of the map, if one may.
func (all options) shortName() string {
	for _, o := range all {
		if o.short {
			return o.name
		}
	}
	return ""
}

// read reads a map, which may hold other keys too that the caller reads.
func (all options) read(n *node, others ...string) {
	if len(all) > 0 && all[0].short && !n.IsMap() {
		all[0].read(n)
		return
	}
	n.Keys(append(all.names(), others...)...)
	for _, o := range all {
		value := n.Get(o.name)
		if o.required {
			value = n.Need(o.name)
		}
		if value != nil {
			o.read(value)
		}
	}
}

// sound reports whether a map's own keys and values were read without a mistake. If not, a complaint
// about how they combine would only be an echo.
func sound(n *node) bool {
	if !n.IsMap() {
		return false
	}
	for _, value := range n.Entries() {
		if value.Failed() || value.Key.Failed() {
			return false
		}
	}
	return true
}

// refuse records a mistake at an option's key, if the option is there.
func refuse(n *node, name, format string, args ...any) {
	if value := n.Get(name); value != nil {
		value.Key.Errorf(format, args...)
	}
}

var (
	text    = kind[string]{typed("string", "number"), (*node).Text}
	prose   = kind[string]{typed("string", "number"), (*node).Prose}
	boolean = kind[bool]{typed("boolean"), (*node).Bool}
)

func whole[V int | int64](least, most V) kind[V] {
	return kind[V]{
		schema{"type": "integer", "minimum": least, "maximum": most},
		func(n *node) V { return V(n.Int(int64(least), int64(most))) },
	}
}

func byteCount[V int | int64](most V) kind[V] {
	return kind[V]{
		anyOf(whole(0, most).schema, schema{"type": "string", "pattern": `^[0-9.]+ ?([kKMG]i?)?B$`}),
		func(n *node) V { return V(n.Bytes(0, int64(most))) },
	}
}

func duration(least, most time.Duration) kind[time.Duration] {
	return kind[time.Duration]{ref("duration"), func(n *node) time.Duration { return n.Duration(least, most) }}
}

func oneOf[V ~string](values ...V) kind[V] {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return kind[V]{schema{"enum": words}, func(n *node) V { return V(n.OneOf(words...)) }}
}

// then passes what a kind reads through a check or a conversion.
func then[V, W any](k kind[V], next func(*node, V) W) kind[W] {
	return kind[W]{k.schema, func(n *node) W { return next(n, k.read(n)) }}
}

// pointer is for an option whose zero differs from its absence.
func pointer[V any](k kind[V]) kind[*V] {
	return then(k, func(_ *node, value V) *V { return &value })
}

// listOf reads a list, or one value for a list of one.
func listOf[V any](k kind[V]) kind[[]V] {
	return kind[[]V]{anyOf(schema{"type": "array", "items": k.schema}, k.schema), func(n *node) []V {
		var list []V
		for _, item := range n.List() {
			list = append(list, k.read(item))
		}
		return list
	}}
}

// filled refuses an empty list.
func filled[V any](k kind[[]V]) kind[[]V] {
	return then(k, func(n *node, list []V) []V {
		if len(list) == 0 {
			n.Errorf("the list is empty; it needs at least one entry")
		}
		return list
	})
}
