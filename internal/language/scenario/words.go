package scenario

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/language/judging"
)

var (
	idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)
)

const (
	idRule = "up to 100 letters, digits, hyphens and underscores, such as worker-crash"
	number = "{n}"
	key    = "{key}"
)

// identifier is an id or a tag, which must be safe as a file's name and on a command line.
var identifier = kind[string]{schema{"type": []string{"string", "integer"}, "pattern": idPattern.String()}, func(n *node) string {
	id := n.Text()
	if !idPattern.MatchString(id) {
		n.Errorf("%.60q will not do here; use %s", id, idRule)
		return ""
	}
	return id
}}

// word is a name or a topic. It reaches the broker as written, and text protocols split at spaces.
var word = then(text, func(n *node, name string) string {
	switch {
	case len(name) > maxNameBytes:
		n.Errorf("this is longer than the limit of %d bytes", maxNameBytes)
	case strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }):
		n.Errorf("%q holds a space or an invisible character; remove it, or write several as a list, [a, b]", name)
	case strings.ContainsAny(name, "“”‘’"):
		n.Errorf("%s has curly quotes, which YAML takes as part of the text; use straight ones", name)
	default:
		return name
	}
	return ""
})

// pattern is a topic that a queue or a subscriber listens on.
var pattern = then(word, func(n *node, topic string) string {
	switch {
	case slices.Contains(strings.Split(topic, "."), "#"):
		n.Errorf(`"#" is a wildcard on some brokers only; write ">", which becomes each broker's own`)
	case strings.Contains(topic, ","):
		n.Errorf("%q would be one topic; write several as a list, [a, b]", topic)
	case strings.Contains(topic, number):
		n.Errorf(`{n} is a message's number, so it serves only where one is sent; match any word with "*"`)
	}
	return topic
})

// numbered is a topic or an id of a message, in which {n} stands for its number.
func numbered(k kind[string]) kind[string] { return keyed(k, new(int)) }

// keyed is numbered, and takes {key} too once its step has keys.
func keyed(k kind[string], keys *int) kind[string] {
	return then(k, func(n *node, value string) string {
		for _, found := range judging.Placeholder.FindAllString(value, -1) {
			switch {
			case found == number, found == key && *keys > 0:
			case found == key:
				n.Errorf("{key} needs a publish that says how many keys there are, as in keys: 3")
			default:
				n.Errorf("nothing takes the place of %.60s; did you mean {n}, the message's number?", found)
			}
		}
		return value
	})
}

var version = then(text, func(n *node, version string) string {
	if _, err := semver.StrictNewVersion(version); err != nil {
		n.Errorf("%.60q is not a version; give all three numbers, such as 1.2.3", version)
	}
	return version
})

var versionRange = then(text, func(n *node, versions string) *semver.Constraints {
	constraints, err := semver.NewConstraint(versions)
	if err != nil {
		n.Errorf(`%.60q is not a range of versions; write one such as ">=4.0" or ">=2.11, <2.12"`, versions)
	}
	return constraints
})
