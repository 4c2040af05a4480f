package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brokerlab/brokerlab/internal/base/suggest"
)

// Errorf records a mistake at the node. Only its first is kept, since later ones follow from it.
func (n *Node) Errorf(format string, args ...any) { n.ErrorAtf(0, format, args...) }

// ErrorAtf records a mistake at a character of the node's text, counted from 0. Where the text does
// not stand in the file letter for letter, the mistake is placed at the node.
func (n *Node) ErrorAtf(offset int, format string, args ...any) {
	if n == nil || n.Failed() {
		return
	}
	at := n.at
	if offset > 0 {
		start := at
		if n.source.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
			start.column++
		}
		if rest := n.file.textFrom(start); rest != "" && strings.HasPrefix(rest, n.source.Value) {
			at.column = start.column + offset
		}
	}
	n.failed = true
	n.file.errorf(at, format, args...)
}

// Failed reports whether a mistake was recorded at the node, so that checks which rest on it can be left out.
func (n *Node) Failed() bool { return n != nil && n.failed }

// Line is where the node begins, from 1.
func (n *Node) Line() int { return n.at.line }

// Name is the text of the key that the node stands under.
func (n *Node) Name() string { return n.Key.source.Value }

// IsMap reports whether the node is a map.
func (n *Node) IsMap() bool { return n != nil && n.source.Kind == yaml.MappingNode }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.source.Kind == yaml.SequenceNode }

// IsNull reports whether the node is present and has no value.
func (n *Node) IsNull() bool {
	return n != nil && n.source.Kind == yaml.ScalarNode && n.source.ShortTag() == nullTag
}

// List returns the entries of a list. Any other value stands for a list of one.
func (n *Node) List() []*Node {
	switch {
	case n == nil:
		return nil
	case n.IsList():
		return n.children
	case n.IsNull():
		n.want("a list")
		return nil
	}
	return []*Node{n}
}

// Entries returns the values of a map in the file's order. Each has its Key and Name.
func (n *Node) Entries() []*Node {
	if !n.IsMap() {
		n.want("a map of keys and values")
		return nil
	}
	return n.children
}

// Get returns the value under a key, or nil. It records no mistake.
func (n *Node) Get(key string) *Node {
	if n.IsMap() {
		for _, value := range n.children {
			if value.Name() == key {
				return value
			}
		}
	}
	return nil
}

// Need is Get for a key that must be there.
func (n *Node) Need(key string) *Node {
	value := n.Get(key)
	if value == nil && n.IsMap() && !n.misspelt(key) {
		at := n.at
		if n.Key != nil {
			at = n.Key.at
		}
		n.file.errorf(at, "%s needs %q", n.name, key)
	}
	return value
}

// misspelt reports whether a key was already refused as a misspelling of this one.
func (n *Node) misspelt(key string) bool {
	return slices.ContainsFunc(n.children, func(value *Node) bool {
		return value.Key.failed && suggest.Closest(shorten(value.Name()), []string{key}) != ""
	})
}

// Keys checks that the node is a map with no keys but the known ones. Call it before Need.
func (n *Node) Keys(known ...string) {
	for _, value := range n.Entries() {
		if slices.Contains(known, value.Name()) {
			continue
		}
		key := shorten(value.Name())
		hint := Choices(key, known)
		switch bare := value.IsNull() && value.source.Value == "" && n.source.Style&yaml.FlowStyle != 0; {
		case bare && strings.Contains(key, ":"):
			hint = "; put a space after the colon"
		case bare && suggest.Closest(key, known) == "":
			hint = "; inside {...} a comma ends a value, so put a value that holds one in quotes"
		}
		value.Key.Errorf("unknown key %q in %s%s", key, n.name, hint)
	}
}

// Choices ends a message about a wrong word: with the nearest known word, or else with all of them.
func Choices(word string, known []string) string {
	if hint := suggest.Hint(shorten(word), known); hint != "" || len(known) == 0 {
		return hint
	}
	return "; choose from " + strings.Join(known, ", ")
}

// Format checks the format key of a file's root. When it returns false the file is not for this
// release, and any other mistake found in it would mislead.
func (n *Node) Format(newest int64) bool {
	if n.Entries(); !n.IsMap() {
		return false
	}
	format := n.Get("format")
	if format == nil {
		n.file.errorf(n.at, `the file needs "format"; begin it with "format: %d"`, newest)
	}
	if version := format.Int(1, 1<<31); version > newest {
		format.Errorf("format %d is newer than this brokerlab, which reads format %d; upgrade brokerlab", version, newest)
		return false
	}
	return true
}

// want records that the node is not what its place calls for.
func (n *Node) want(what string) {
	switch {
	case n == nil:
	case n.IsNull():
		n.Errorf("%s has no value, and must be %s%s", n.name, what, n.CommentHint())
	case n.IsMap() && len(n.children) == 1 && n.children[0].IsNull():
		n.Errorf("%s must be %s%s", n.name, what, braceHint)
	case n.IsMap():
		n.Errorf("%s must be %s, not a map", n.name, what)
	case n.IsList():
		n.Errorf("%s must be %s, not a list", n.name, what)
	default:
		n.Errorf("%s must be %s, not %q", n.name, what, shorten(n.source.Value))
	}
}
